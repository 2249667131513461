"""Reading and counting: three texts in each format.

Each figure comes from a fresh process. The time covers all that comes before training (the token
cache in its final form, and the vocabulary), and leaves out imports.
"""

from __future__ import annotations

import statistics
import sys
import time
from pathlib import Path

TEXTS = {"wiki": "Wikipedia", "three": "5M records of three words", "prose": "raw novels"}


def read_with_lbl(file: str, threads: int) -> float:
    import pyarrow.parquet  # noqa: F401

    from lbl import Corpus
    from lbl._corpus.cache import TokenCache
    from lbl._corpus.corpus import text_of
    from lbl._corpus.reader import read_corpus
    from lbl._corpus.stream import encode
    from lbl._corpus.vocabulary import VocabularyRule, choose_vocabulary

    began, text = time.perf_counter(), text_of(Corpus(file)).settled()
    corpus = read_corpus(text, cache := TokenCache(None, threads), threads, False, False)
    choice = choose_vocabulary(corpus.counts, VocabularyRule(5, None))
    encode(corpus, choice.places, cache, threads)
    return time.perf_counter() - began


def reading(corpora, seeds: range) -> list[list[object]]:
    from formats import in_formats
    from measure import THREADS, run

    result = corpora.work / "seconds"

    def seconds(file: Path) -> float:
        run([sys.executable, __file__, result, file, THREADS])
        return float(result.read_text())

    suffixes = ("csv", "jsonl", "parquet", "jsonl.gz")
    table = [["text", "plain, seconds", *(f"`.{suffix}`, times that" for suffix in suffixes)]]
    for name, title in TEXTS.items():
        files = in_formats(corpora, name)
        rounds = [{suffix: seconds(file) for suffix, file in files.items()} for _ in seeds]
        plain = statistics.median(times["txt"] for times in rounds)
        ratios = [statistics.median(t[suffix] / t["txt"] for t in rounds) for suffix in suffixes]
        table.append([title, *(f"{number:.2f}" for number in (plain, *ratios))])
    return table


if __name__ == "__main__":
    result, file, threads = sys.argv[1:]
    Path(result).write_text(str(read_with_lbl(file, int(threads))))
