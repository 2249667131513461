"""What the benchmarks share: running a whole command, scoring its output, printing a table."""

from __future__ import annotations

import re
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lbl import Model, evaluate
from lbl._evaluation.subject import open_subject

REFERENCE = {"window": 5, "noise": 10, "sample": 1e-4, "min_count": 5}
PEER = [sys.executable, Path(__file__).with_name("peers.py")]
TRAIN = [Path(sys.executable).with_name("lbl-train"), "--quiet"]


class Cost(NamedTuple):
    seconds: float
    anonymous_mb: float  # the peak, sampled every 20 ms; 0 where there is no /proc


def flags(settings: dict[str, object]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


def seconds(model: Model) -> float:
    return sum(report.seconds for report in model.history)


def run(command: Sequence[object]) -> Cost:
    began, anonymous = time.perf_counter(), 0
    process = subprocess.Popen(list(map(str, command)))
    while process.poll() is None:
        with suppress(OSError, TypeError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            anonymous = max(anonymous, int(re.search(r"RssAnon:\s*(\d+)", status)[1]))
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - began, anonymous * 1024 / 1e6)


SCORES = ["Google", "semantic", "syntactic", "MSR", "WS-353", "SimLex-999"]


def scores(vectors: object, data: Path, kind: str | None = None) -> list[float]:
    """In the order of SCORES, with correlations times 100."""
    subject, tests = open_subject(vectors, kind), data / "eval"
    google = evaluate.analogies(subject, tests / "google-analogies.txt")
    return [
        *(google[part]["accuracy"] for part in ("overall", "semantic", "syntactic")),
        evaluate.analogies(subject, tests / "msr-analogies.txt")["overall"]["accuracy"],
        *(
            100 * evaluate.similarity(subject, tests / name)["spearman"]
            for name in ("ws353.txt", "simlex999.txt")
        ),
    ]


def print_row(cells: Iterable[object]) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(names: Sequence[str]) -> None:
    print()
    print_row(names)
    print_row(["---"] * len(names))
