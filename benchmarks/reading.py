"""Reading and counting: against gensim's build_vocab, with each tokenizer, and at scale.

Each figure comes from a fresh process. The time covers all that comes before training (the token
cache in its final form, and the vocabulary) and leaves out imports, on both sides.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import TRAIN, print_header, print_row, run


def read_with_lbl(files: list[str], min_count: int, threads: int, **options: object) -> float:
    from lbl import Corpus
    from lbl._corpus.cache import TokenCache
    from lbl._corpus.corpus import text_of
    from lbl._corpus.reader import read_corpus
    from lbl._corpus.stream import encode
    from lbl._corpus.vocabulary import VocabularyRule, choose_vocabulary

    began, text = time.perf_counter(), text_of(Corpus(*files, **options)).settled()
    corpus = read_corpus(text, cache := TokenCache(None, threads), threads, False, False)
    choice = choose_vocabulary(corpus.counts, VocabularyRule(min_count, None))
    encode(corpus, choice.places, cache, threads)
    return time.perf_counter() - began


def read_with_gensim(files: list[str], min_count: int, threads: int) -> float:
    from gensim.models import Word2Vec

    began = time.perf_counter()
    Word2Vec(min_count=min_count, workers=threads).build_vocab(corpus_file=files[0])
    return time.perf_counter() - began


def in_fresh_process(folder: Path, call: str) -> list[float]:
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import reading\n"
    code += f"open({str(folder / 'seconds')!r}, 'w').write(str(reading.{call}))"
    cost = run([sys.executable, "-W", "ignore", "-c", code])
    return [float((folder / "seconds").read_text()), cost.anonymous_mb]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="one uncompressed file of tokenised text")
    parser.add_argument("raw", help="one uncompressed file of raw prose")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        made = {name: str(folder / name) for name in ("tiny", "distinct", "short", "prepared")}
        run([TRAIN[0].with_name("lbl-prepare"), args.corpus, "-o", made["prepared"], "--quiet"])
        Path(made["tiny"]).write_text("a " * 5)
        with open(made["distinct"], "w") as file:
            file.write("a " * 5)
            file.writelines(f"{n:08}\n" for n in range(20_000_000))
        with open(made["short"], "w") as file:
            file.writelines(f"a{n % 9973} b{n % 997} c{n % 97}\n" for n in range(10_000_000))

        def ours(files: list[str], min_count: int = 5, options: str = "") -> str:
            return f"read_with_lbl({files!r}, {min_count}, {args.threads}, {options})"

        calls = {
            "lbl": ours([args.corpus]),
            "prepared": ours([made["prepared"]]),
            "gensim": f"read_with_gensim({[args.corpus]!r}, 5, {args.threads})",
            "ten times over": ours([args.corpus] * 10, 50),
            "raw, whitespace": ours([args.raw]),
            "raw, words and lowercase": ours([args.raw], 5, "tokenizer='words', lowercase=True"),
            "ten million three-word lines": ours([made["short"]]),
            "20 million distinct tokens": ours([made["distinct"]]),
            "one token": ours([made["tiny"]]),
        }
        rounds = [
            {name: in_fresh_process(folder, call) for name, call in calls.items()}
            for _ in range(args.rounds)
        ]

    print_header(["median", "seconds", "anonymous MB"])
    for name in calls:
        seconds, memory = (statistics.median(r[name][column] for r in rounds) for column in (0, 1))
        print_row([name, f"{seconds:.2f}", f"{memory:.0f}"])
    print_header(["ratio within a round", "median", "all rounds"])
    for top, bottom, column in [
        ("gensim", "lbl", 0),
        ("prepared", "lbl", 0),
        ("raw, words and lowercase", "raw, whitespace", 0),
        ("ten times over", "lbl", 0),
        ("ten times over", "lbl", 1),
    ]:
        ratios = [r[top][column] / r[bottom][column] for r in rounds]
        title = f"{('time', 'memory')[column]}: {top} / {bottom}"
        print_row([title, f"{statistics.median(ratios):.2f}", " ".join(f"{x:.2f}" for x in ratios)])
    extra = [r["20 million distinct tokens"][1] - r["one token"][1] for r in rounds]
    print(f"\nA distinct token of 8 bytes costs {statistics.median(extra) / 20:.0f} bytes.")


if __name__ == "__main__":
    main()
