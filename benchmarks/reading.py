"""Reading and counting: one text in each format, and raw prose with each tokenizer.

Each figure comes from a fresh process. The time covers all that comes before training (the token
cache in its final form, and the vocabulary), and leaves out imports.
"""

from __future__ import annotations

import bz2
import csv
import gzip
import json
import statistics
import sys
import time
from pathlib import Path


def read_with_lbl(file: str, threads: int, **options: object) -> float:
    from lbl import Corpus
    from lbl._corpus.cache import TokenCache
    from lbl._corpus.corpus import text_of
    from lbl._corpus.reader import read_corpus
    from lbl._corpus.stream import encode
    from lbl._corpus.vocabulary import VocabularyRule, choose_vocabulary

    began, text = time.perf_counter(), text_of(Corpus(file, **options)).settled()
    corpus = read_corpus(text, cache := TokenCache(None, threads), threads, False, False)
    choice = choose_vocabulary(corpus.counts, VocabularyRule(5, None))
    encode(corpus, choice.places, cache, threads)
    return time.perf_counter() - began


def write_formats(corpus: Path, folder: Path) -> dict[str, Path]:
    import pyarrow
    from pyarrow.parquet import write_table

    from lbl import Corpus

    names = ("corpus", "jsonl", "csv", "parquet", "txt.gz", "txt.bz2")
    files = {name: folder / f"{corpus.stem}.{name}" for name in names}
    if not files["corpus"].exists():
        lines = corpus.read_text().splitlines()
        with files["jsonl"].open("w") as one, files["csv"].open("w") as other:
            csv.writer(other).writerows([("id", "text"), *enumerate(lines)])
            one.writelines(json.dumps({"id": n, "text": t}) + "\n" for n, t in enumerate(lines))
        write_table(pyarrow.table({"text": lines}), files["parquet"])
        files["txt.gz"].write_bytes(gzip.compress(corpus.read_bytes(), 3))
        files["txt.bz2"].write_bytes(bz2.compress(corpus.read_bytes()))
        Corpus(corpus).prepare().save(files["corpus"])
    return files


def reading(corpora, seeds: range) -> list[list[object]]:
    from measure import run

    text, result = corpora.part_of(corpora.wiki, 2), corpora.work / "seconds"
    files = write_formats(text, corpora.work)
    cases = {"a plain file": (text, {}), "a prepared corpus": (files.pop("corpus"), {})}
    cases |= {f"`.{name}`": (file, {}) for name, file in files.items()}
    cases["the novels, by `whitespace`"] = corpora.novels, {}
    cases["the novels, by `words` in lower case"] = (
        corpora.novels,
        {"tokenizer": "words", "lowercase": True},
    )

    def measure(file: Path, options: dict) -> list[float]:
        found = []
        for threads in (1, 2):
            cost = run([sys.executable, __file__, result, file, threads, json.dumps(options)])
            found.append(float(result.read_text()))
        return [*found, cost.anonymous_mb]

    rounds = [[measure(*case) for case in cases.values()] for _ in seeds]
    table = [["input", "seconds on one thread", "on two", "peak MB on two"]]
    for name, runs in zip(cases, zip(*rounds, strict=True), strict=True):
        one, two, memory = map(statistics.median, zip(*runs, strict=True))
        table.append([name, f"{one:.2f}", f"{two:.2f}", round(memory)])
    return table


if __name__ == "__main__":
    result, file, threads, options = sys.argv[1:]
    Path(result).write_text(str(read_with_lbl(file, int(threads), **json.loads(options))))
