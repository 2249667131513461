"""One text as a plain file, JSON Lines, CSV, Parquet and compressed; and many small files.

The serial share is what one thread must do alone however many there are: the time to unpack and
parse the file, over the time to read it on one thread.
"""

from __future__ import annotations

import argparse
import csv
import gzip
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import pyarrow
from measure import TRAIN, print_header, print_row, run
from pyarrow.parquet import write_table
from reading import in_fresh_process

from lbl._io.reading import read_bytes
from lbl._text.decoding import Decoder
from lbl._text.formats import RECORD_READERS
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions
from lbl._text.parquet import read_parquet


def write_formats(corpus: Path, folder: Path) -> dict[str, Path]:
    files = {name: folder / f"text.{name}" for name in ("jsonl", "csv", "txt.gz", "parquet")}
    with corpus.open() as lines, files["jsonl"].open("w") as one, files["csv"].open("w") as other:
        (table := csv.writer(other, quoting=csv.QUOTE_NONNUMERIC)).writerow(["id", "text"])
        for number, line in enumerate(lines):
            print(json.dumps({"id": number, "text": line.strip()}), file=one)
            table.writerow([number, line.strip()])
    with corpus.open("rb") as plain, gzip.open(files["txt.gz"], "wb", 3) as packed:
        shutil.copyfileobj(plain, packed)
    write_table(pyarrow.table({"text": corpus.read_text().splitlines()}), files["parquet"])
    return {"txt": corpus, **files}


def parsing_seconds(kind: str, file: Path) -> float:
    began, notes = time.perf_counter(), Notes("repair")
    items = kind != "parquet" and Decoder(kind, notes).whole(read_bytes(str(file)), None)
    if kind == "parquet":
        items = read_parquet(
            kind, pyarrow.OSFile(str(file)), CorpusOptions(), notes, lambda _: None
        )
    elif kind in RECORD_READERS:
        items = RECORD_READERS[kind](kind, items, CorpusOptions(), notes, lambda _: None)
    for _ in items:
        pass
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="one uncompressed file of tokenised text")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        files = write_formats(args.corpus, folder := Path(name))

        def seconds(file: Path, threads: int) -> float:
            return in_fresh_process(folder, f"read_with_lbl({[str(file)]!r}, 5, {threads})")[0]

        rounds = [{kind: seconds(f, 2) for kind, f in files.items()} for _ in range(args.rounds)]
        print_header(["format", "seconds", "times the plain file", "serial share"])
        for kind, file in files.items():
            ratio = statistics.median(times[kind] / times["txt"] for times in rounds)
            share = "" if kind == "txt" else f"{parsing_seconds(kind, file) / seconds(file, 1):.0%}"
            print_row([kind, statistics.median(r[kind] for r in rounds), f"{ratio:.2f}", share])

        (small := folder / "small").mkdir()
        for number in range(100_000):
            (small / f"{number}.txt").write_text(f"a{number % 997} b{number % 97} c\n" * 5)
        cost = run([*TRAIN, small, "-o", folder / "v", "--epochs=1", "--threads=2"])
        print(f"\n100,000 small files: {cost.seconds:.1f} seconds, {cost.anonymous_mb:.0f} MB")


if __name__ == "__main__":
    main()
