"""What the benchmarks share: running a whole command, scoring its output, and kept results."""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lbl import Model, evaluate
from lbl._model.opening import vectors_of

THREADS = 2
REFERENCE = {"window": 5, "noise": 10, "sample": 1e-4, "min_count": 5, "epochs": 1}
TRAIN = [Path(sys.executable).with_name("lbl-train"), "--quiet"]
_KEPT = Path(__file__).with_name("peers.json")

Table = list[list[object]]  # a header, then the rows


class Cost(NamedTuple):
    seconds: float
    anonymous_mb: float  # the peak, sampled every 20 ms; 0 where there is no /proc


def flags(settings: Mapping[str, object]) -> list[str]:
    def flag(name: str, value: object) -> str:
        return f"--{'no-' * (not value)}{name}" if isinstance(value, bool) else f"--{name}={value}"

    return [flag(name.replace("_", "-"), value) for name, value in settings.items()]


def seconds(model: Model) -> float:
    return sum(report.seconds for report in model.history)


def timed(work: Callable[[], object]) -> tuple[float, object]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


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


def train(corpus: Path, output: Path, **settings: object) -> Cost:
    return run([*TRAIN, corpus, "-o", output, *flags({"threads": THREADS} | settings)])


SCORES = ["Google", "semantic", "syntactic", "MSR", "WS-353", "SimLex-999"]


def scores(vectors: object, data: Path, kind: str | None = None) -> list[float]:
    """In the order of SCORES, with correlations times 100."""
    subject, tests = vectors_of(vectors, kind), data / "eval"
    google = evaluate.analogies(subject, tests / "google-analogies.txt")
    return [
        *(google[part]["accuracy"] for part in ("overall", "semantic", "syntactic")),
        evaluate.analogies(subject, tests / "msr-analogies.txt")["overall"]["accuracy"],
        *(
            100 * evaluate.similarity(subject, tests / name)["spearman"]
            for name in ("ws353.txt", "simlex999.txt")
        ),
    ]


def accuracy(vectors: object, data: Path, restrict: int = 30_000) -> float:
    questions = data / "eval" / "google-analogies.txt"
    return evaluate.analogies(vectors, questions, restrict=restrict)["overall"]["accuracy"]


def means(rows: Iterable[Sequence[float]]) -> list[float]:
    return [float(statistics.mean(column)) for column in zip(*rows, strict=True)]


def kept(name: str, measure: Callable[[], dict]) -> dict:
    """A slow peer's result, which does not change with lbl. Delete its entry to measure again."""
    results = json.loads(_KEPT.read_text())
    if name not in results:
        result = json.loads(json.dumps(measure()), parse_float=lambda text: round(float(text), 2))
        results = json.loads(_KEPT.read_text()) | {name: result}
        lines = (f"  {json.dumps(key)}: {json.dumps(results[key])}" for key in sorted(results))
        _KEPT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return results[name]
