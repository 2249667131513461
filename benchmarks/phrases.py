"""Phrases, beside gensim's `Phrases`: one pass's time and memory, and two passes' analogies.

A pass is a whole command, from the text to the text with its phrases joined. Both sides have
word2phrase's score with the same threshold, and train with the reference run's settings. gensim is
slow, so it runs once, between lbl's rounds, and its files are kept.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
from pathlib import Path


def gensims_pass(source: str, target: str, threshold: str) -> None:
    from gensim.models.phrases import Phrases

    def documents():
        with open(source, encoding="utf-8") as file:
            yield from map(str.split, file)

    phrases = Phrases(documents(), min_count=5)
    # gensim's score has the number of distinct words and pairs where word2phrase's has all words.
    phrases.threshold = float(threshold) * len(phrases.vocab) / phrases.corpus_word_count
    frozen = phrases.freeze()
    with open(target, "w", encoding="utf-8") as file:
        file.writelines(" ".join(frozen[words]) + "\n" for words in documents())


def main() -> None:
    from corpora import parse_with_corpora
    from measure import REFERENCE, TRAIN, flags, print_header, print_row, run

    from lbl import evaluate

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threshold", default="100")
    parser.add_argument("--tasks", nargs="+", default=["speed", "analogies"])
    args, corpora = parse_with_corpora(parser)
    once, twice, ours = (corpora.work / f"phrases-{n}-{args.threshold}.txt" for n in (1, 2, "lbl"))
    options = ["--threads", 2, "--phrase-threshold", args.threshold, "--phrases"]

    def theirs(source: Path, target: Path) -> list[float]:
        cost = target.with_suffix(".json")
        if not cost.exists():
            cost.write_text(
                json.dumps(run([sys.executable, __file__, "-", source, target, args.threshold]))
            )
        return json.loads(cost.read_text())

    if "speed" in args.tasks:
        line = [
            TRAIN[0].with_name("lbl-prepare"),
            corpora.wiki,
            "--quiet",
            "--tokens",
            ours,
            *options,
            1,
        ]
        costs, peer = [run(line), run(line)], theirs(corpora.wiki, once)
        seconds, memory = map(statistics.median, zip(*costs, run(line), run(line), strict=True))
        print_header(["one pass", "seconds", "anonymous MB"])
        print_row(["lbl-prepare", seconds, memory]), print_row(["gensim", *peer])
    if "analogies" in args.tasks:
        theirs(corpora.wiki, once), theirs(once, twice)
        vectors = {"gensim CBOW": corpora.peer_vectors(twice, "gensim-cbow")}
        vectors["cbow-lbl"] = corpora.work / "phrases.bin"
        run(
            [
                *TRAIN,
                corpora.wiki,
                "-o",
                vectors["cbow-lbl"],
                "--epochs",
                1,
                *flags(REFERENCE),
                *options,
                2,
            ]
        )
        print_header(["two passes", "right", "asked", "of"])
        for name, file in vectors.items():
            result = evaluate.analogies(
                file, corpora.data / "eval" / "phrase-analogies.txt", restrict=0
            )
            print_row([name, *(result["overall"][key] for key in ("correct", "asked", "total"))])


if __name__ == "__main__":
    gensims_pass(*sys.argv[2:]) if sys.argv[1:2] == ["-"] else main()
