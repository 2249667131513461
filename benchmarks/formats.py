"""One text in each format that `lbl` reads."""

from __future__ import annotations

import csv
import gzip
import itertools
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import pyarrow
from corpora import Corpora
from pyarrow.parquet import write_table

_SHORT_RECORDS = 5_000_000


def _three_words(corpora: Corpora) -> Iterator[str]:
    with corpora.wiki.open() as lines:
        words = (word for line in lines for word in line.split())
        threes = map(" ".join, zip(words, words, words, strict=False))
        yield from itertools.islice(threes, _SHORT_RECORDS)


def _texts(corpora: Corpora, name: str) -> list[str]:
    if name == "wiki":
        return corpora.wiki.read_text().splitlines()
    if name == "three":
        return list(_three_words(corpora))
    novels = corpora.novels.read_text().splitlines()
    return [novel[at : at + 2000] for novel in novels for at in range(0, len(novel), 2000)]


def in_formats(corpora: Corpora, name: str) -> dict[str, Path]:
    """Returns the files by their suffixes. `name` is "wiki"; "three", for records of three words;
    or "prose", for raw novels with their quotes."""
    suffixes = ("txt", "csv", "jsonl", "parquet", "jsonl.gz")
    files = {suffix: corpora.work / f"{name}-records.{suffix}" for suffix in suffixes}
    if files["jsonl.gz"].exists():
        return files
    texts = _texts(corpora, name)
    with files["txt"].open("w") as file:
        file.writelines(f"{text}\n" for text in texts)
    with files["csv"].open("w") as file:
        csv.writer(file).writerows(itertools.chain([("id", "text")], enumerate(texts)))
    with files["jsonl"].open("w") as file:
        file.writelines(f'{{"id": {n}, "text": {json.dumps(t)}}}\n' for n, t in enumerate(texts))
    write_table(pyarrow.table({"text": texts}), files["parquet"], compression="none")
    with files["jsonl"].open("rb") as plain, gzip.open(files["jsonl.gz"], "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    return files
