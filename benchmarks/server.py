"""What would hold back many cores: the GIL, a long text, and writes to one cache line.

The time under the GIL is sampled by py-spy, which must be installed.
"""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from corpora import Corpora
from formats import in_formats
from measure import THREADS, TRAIN, Table, train
from workbench import Epoch, Workbench

WORKERS = 64
_SAMPLES_A_SECOND = 500
_ROUNDS = 250  # in each of which every worker takes a block


def gil_seconds(command: Sequence[object], work: Path) -> float:
    """How long any thread held the GIL."""
    samples = work / "samples.txt"
    spy = [Path(sys.executable).with_name("py-spy"), "record", "--gil", "--nonblocking"]
    spy += ["--rate", _SAMPLES_A_SECOND, "--format", "raw", "--output", samples, "--"]
    samples.unlink(missing_ok=True)
    subprocess.run(list(map(str, [*spy, *command])), stdout=subprocess.DEVNULL)
    # A name that was read while it changed may hold any byte, so not every line is a whole stack.
    counts = re.findall(rb" (\d+)$", samples.read_bytes(), re.MULTILINE)
    return sum(map(int, counts)) / _SAMPLES_A_SECOND


def gil(corpora: Corpora, seeds: range) -> Table:
    files = {f"`.{suffix}`": file for suffix, file in in_formats(corpora, "wiki").items()}
    options = ["-o", corpora.output, "--epochs=1", f"--threads={THREADS}"]
    rounds = [
        [gil_seconds([*TRAIN, file, *options], corpora.work) for file in files.values()]
        for _ in seeds
    ]
    medians = [f"{statistics.median(times):.2f}" for times in zip(*rounds, strict=True)]
    return [["", *files], ["seconds under the GIL", *medians]]


def tenfold(corpora: Corpora, seeds: range) -> Table:
    log = corpora.work / "log.jsonl"

    def measure(text: Path) -> list[float]:
        cost = train(text, corpora.output, epochs=1, log=log)
        speed = json.loads(log.read_text())["words_per_second"]
        return [cost.seconds, cost.anonymous_mb, speed / 1e6]

    texts = {"Wikipedia": corpora.wiki, "tenfold": corpora.tenfold}
    rounds = [list(map(measure, texts.values())) for _ in seeds]
    table: Table = [["text", "seconds", "peak MB", "training, million words a second"]]
    for name, runs in zip(texts, zip(*rounds, strict=True), strict=True):
        seconds, memory, speed = map(statistics.median, zip(*runs, strict=True))
        table.append([name, seconds, round(memory), speed])
    return table


def collisions(corpora: Corpora, seeds: range) -> Table:
    """Workers take turns block by block. A block's writes are taken to be spread evenly over its
    time, which gives the chance that another worker wrote the same row within a microsecond."""
    bench = Workbench(corpora.wiki, THREADS)
    alone = Epoch(bench, "cbow-lbl", 1)
    block_seconds = alone.advance(100) / alone.trained_words * alone.plan.block
    epoch = Epoch(bench, "cbow-lbl", WORKERS)
    plan, n_words = epoch.plan, len(bench.counts)
    chunks = iter(range(plan.n_chunks))
    words = []
    for worker in epoch.workers:
        worker.open(0, next(chunks))
        words.append(np.array(worker.words()))

    def writes_of(number: int) -> np.ndarray:
        """A centre's row is written as a target and as a context."""
        worker = epoch.workers[number]
        while not worker.step():
            worker.close()
            worker.open(0, next(chunks))
            words[number] = np.array(worker.words())
        pairs, noise, _ = worker.last_block()
        centres = words[number][[centre for _, centre, _, _ in pairs]]
        return np.concatenate([centres, centres, noise])

    merges_in_block = 1 / np.ceil(plan.merge_every / plan.block)
    n_writes = n_meetings = 0.0
    for _ in range(_ROUNDS):
        totals, squares = np.zeros(n_words), np.zeros(n_words)
        for number in range(WORKERS):
            rows, writes = np.unique(writes_of(number), return_counts=True)
            writes = np.where(rows < plan.private_rows, merges_in_block, writes)
            totals[rows] += writes
            squares[rows] += writes**2
        n_writes += totals.sum()
        n_meetings += (totals**2 - squares).sum()
    per_word = n_writes / (_ROUNDS * WORKERS * plan.block)
    share = n_meetings / n_writes * 2e-6 / block_seconds
    header = ["workers", "writes to shared rows for a word", "within 1 µs of another worker's, %"]
    return [header, [WORKERS, per_word, 100 * share]]
