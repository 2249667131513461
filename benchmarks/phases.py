"""Each phase of a whole command: its time, the threads that it can use, and its serial part.

The command is planned for 64 threads, but their tasks run one after another, and are timed. It
trains one epoch, whose time is counted five times.
"""

from __future__ import annotations

import functools
import importlib
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

PLANNED = 64
EPOCHS = 5
_OTHER = "starting, and all else"
_PHASES = {
    "reading": "_fit.team:Team.prepare",
    "choosing the vocabulary": "_fit.beginning:choose_vocabulary",
    "numbering the words": "_fit.beginning:encode",
    "starting values": "_fit.fresh:Fresh.start",
    "five epochs": "_fit.fit:Fit._train_until_pause",
    "refining": "_fit.refine:refine",
    "subwords": "_trained.trained_model:TrainedModel.with_subwords",
    "topics": "_fit.topics:learn_topics",
    "writing the model": "_trained.model_file:save",
    "writing the vectors": "_serving.word2vec:write_vectors",
}


class Clock:
    """Books each stretch of time under the phase that is running, and the threads it could use."""

    def __init__(self) -> None:
        self.seconds: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self._running, self._since = [(_OTHER, 1)], time.perf_counter()

    def _book(self) -> None:
        (phase, threads), now = self._running[-1], time.perf_counter()
        self.seconds[phase][threads] += now - self._since
        self._since = now

    def timed(self, function: Callable, phase: str | None = None, threads: int = 1) -> Callable:
        @functools.wraps(function)
        def call(*args, **options):
            self._book()
            outer, width = self._running[-1]
            self._running.append((phase or outer, max(threads, width)))
            try:
                return function(*args, **options)
            finally:
                self._book()
                self._running.pop()

        return call


def _measure(result: str, *line: str) -> None:
    from lbl._base import threads

    def each(function, items, count):
        return map(clock.timed(function, threads=min(count, len(items))), items)

    def at_once(work, count, *, meanwhile=lambda: None, **_):
        meanwhile()
        for number in range(count):
            clock.timed(work, threads=count)(number)

    clock = Clock()
    threads.each_on_threads, threads.run_threads = each, at_once  # before anyone imports them
    # The last steps are listed when they are imported, so they go first.
    for phase, place in sorted(_PHASES.items(), key=lambda item: "_fit.beginning" in item[1]
                               or "_fit.fit" in item[1]):  # fmt: skip
        module, _, path = place.partition(":")
        *outer, name = path.split(".")
        owner = functools.reduce(getattr, outer, importlib.import_module(f"lbl.{module}"))
        setattr(owner, name, clock.timed(getattr(owner, name), phase))
    if importlib.import_module("lbl._commands.train").main([*line, f"--threads={PLANNED}"]):
        raise SystemExit(1)
    Path(result).write_text(json.dumps(clock.seconds))


def phases(corpora, seeds: range) -> list[list[object]]:
    from measure import run

    result, model = corpora.work / "phases.json", corpora.work / "model.lbl"
    outputs = ["-o", corpora.output, "--save-model", model, "--subwords", "--epochs=1", "--quiet"]
    command = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, __file__, result, corpora.tenfold]
    total, found = run([*command, *outputs]).seconds, json.loads(result.read_text())
    found[_OTHER] = {"1": 0}
    found[_OTHER]["1"] = total - sum(sum(parts.values()) for parts in found.values())
    model.unlink()
    total += (EPOCHS - 1) * sum(found["five epochs"].values())
    found["five epochs"] = {width: EPOCHS * s for width, s in found["five epochs"].items()}
    table: list[list[object]] = [["phase", "seconds", "threads it can use", "serial seconds"]]
    for phase in (*_PHASES, _OTHER):
        parts = found[phase]
        widest = int(max(parts, key=parts.get))
        table.append([phase, f"{sum(parts.values()):.2f}", widest, f"{parts.get('1', 0):.2f}"])
    serial = sum(parts.get("1", 0) for parts in found.values())
    table.append(["all", f"{total:.2f}", "", f"{serial:.2f} ({serial / total:.1%})"])
    for cores in (16, PLANNED):
        least = sum(s / min(int(w), cores) for parts in found.values() for w, s in parts.items())
        table.append([f"the bound on {cores} cores", f"{least:.2f}", "", ""])
    return table


if __name__ == "__main__":
    _measure(*sys.argv[1:])
