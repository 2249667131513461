"""Time and peak memory of `lbl-prepare` on a large log of events, in no order."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from measure import TRAIN, run

from lbl import PreparedCorpus


def write_log(path: Path, events: int) -> None:
    """Twenty events for each user, a million items, and dates in one year."""
    rng, step = np.random.default_rng(0), 1_000_000
    schema = pa.schema({"user": pa.int64(), "item": pa.int64(), "time": pa.timestamp("s")})
    with pyarrow.csv.CSVWriter(path, schema) as writer:
        for size in np.diff([*range(0, events, step), events]):
            users, items = rng.integers(events // 20, size=size), rng.zipf(1.2, size) % 10**6
            writer.write(
                pa.table([users, items, rng.integers(1.70e9, 1.73e9, size)], schema=schema)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_log(log := Path(folder, "log.csv"), args.events)
        fields = ["--events", "--id-field", "user", "--time-field", "time", "--quiet"]
        cost = run([TRAIN[0].with_name("lbl-prepare"), log, "-o", log.with_name("c"), *fields])
        prepared = PreparedCorpus.load(log.with_name("c"))
        print(
            f"{prepared}: {cost.seconds:.0f} s, and {cost.anonymous_mb:,.0f} MB of anonymous memory"
        )


if __name__ == "__main__":
    main()
