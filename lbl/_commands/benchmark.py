"""lbl-train --benchmark: how whole runs on this machine gain from more threads."""

from __future__ import annotations

import os
import platform
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lbl._base.arrays import Bytes
from lbl._base.errors import file_errors
from lbl._base.system import cpu_name, default_work_dir, usable_cpus
from lbl._corpus.corpus import Corpus, text_of
from lbl._engine.plan import instruction_set
from lbl._engine.settings import check_settings
from lbl._fit import training
from lbl._fit.request import Request
from lbl._version import VERSION

WORDS = 60_000_000
_EPOCHS = 2
_DISTINCT = 300_000  # words, of which about two thirds pass min_count
_TAIL_POWER = 1.6  # above 1, the rare words are rarer than by Zipf's law, as in real text
_DOCUMENT = 500  # words
_TOPICAL_FROM = 100  # the rank from which a document prefers some words to their like
_DOCUMENTS_AT_ONCE = 2000
_LONGEST_WORD = 11  # letters
_PHASES = ("reading", "starting", "training", "last steps", "writing")


def _spellings(rng: np.random.Generator) -> Bytes:
    """Returns a row for each word: its letters, zeros, and a space. Frequent words are short."""
    letters = rng.integers(ord("a"), ord("z") + 1, (_DISTINCT, _LONGEST_WORD + 1), np.uint8)
    lengths = 2 + np.log10(np.arange(1, _DISTINCT + 1)) + 4 * rng.random(_DISTINCT)
    letters[np.arange(_LONGEST_WORD + 1) >= lengths.astype(int)[:, None]] = 0
    letters[:, -1] = ord(" ")
    return letters


def write_text(path: str, n_words: int) -> None:
    """Writes made-up documents, one on a line, whose words are about as frequent as real ones."""
    rng = np.random.default_rng(0)
    spellings = _spellings(rng)
    n_documents = n_words // _DOCUMENT
    with file_errors(f"cannot write {path}", "set --work-dir"), open(path, "wb") as file:
        for first in range(0, n_documents, _DOCUMENTS_AT_ONCE):
            shape = min(_DOCUMENTS_AT_ONCE, n_documents - first), _DOCUMENT
            quantiles = 1 - (1 - rng.random(shape, np.float32)) ** (1 / _TAIL_POWER)
            ranks = np.minimum(_DISTINCT**quantiles, _DISTINCT - 1).astype(np.int32) - 1
            topics = rng.integers(16, size=(shape[0], 1), dtype=np.int32)
            ranks = np.where(ranks < _TOPICAL_FROM, ranks, ranks // 16 * 16 + topics)
            text = spellings[ranks]
            text[:, -1, -1] = ord("\n")
            file.write(text[text != 0].data)


def _timed_run(text: str, threads: int, folder: str) -> tuple[list[float], int]:
    """Returns the seconds of each phase, and the size of the vocabulary."""
    last_steps = 0.0

    @contextmanager
    def timing_step(_: object) -> Iterator[None]:
        nonlocal last_steps
        began = time.perf_counter()
        yield
        last_steps += time.perf_counter() - began

    settings = check_settings({"epochs": _EPOCHS, "threads": threads, "work_dir": folder})
    began = time.perf_counter()
    prepared = Corpus(text).prepare(threads=threads, work_dir=folder, progress=False)
    was_read = time.perf_counter()
    model = training.train(
        Request(settings=settings, text=text_of(prepared), step_guard=timing_step)
    ).model
    was_trained = time.perf_counter()
    model.save_word2vec_format(os.path.join(folder, "vectors.bin"))
    writing = time.perf_counter() - was_trained
    epochs = sum(report.seconds for report in model.history)
    starting = was_trained - was_read - epochs - last_steps
    return [was_read - began, starting, epochs, last_steps, writing], len(model)


def thread_counts(most: int) -> list[int]:
    """Returns 1, 2, 4 and so on, and `most`."""
    return sorted({most, *(2**power for power in range(most.bit_length()))})


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(f'{cell:>10}' for cell in cells)} |"


def report(most_threads: int | None, work_dir: str | None) -> Iterator[str]:
    """Runs the benchmark, and yields the lines of a Markdown report as they become known."""
    yield f"lbl {VERSION}, Python {platform.python_version()}, {platform.system()}"
    yield f"{cpu_name()}, {usable_cpus()} usable CPU(s), {instruction_set()}"
    yield ""
    header = ["threads", *_PHASES, "all", "speed-up"]
    yield _row(header)
    yield _row(["-" * 9 + ":"] * len(header))
    with file_errors("cannot make a folder for the text", "set --work-dir"):
        scratch = tempfile.TemporaryDirectory(dir=work_dir or default_work_dir())
    with scratch as folder:
        text = os.path.join(folder, "text.txt")
        write_text(text, WORDS)
        alone = 0.0
        for threads in thread_counts(most_threads or usable_cpus()):
            phases, n_distinct = _timed_run(text, threads, folder)
            total = sum(phases)
            alone = alone or total
            speeds = [f"{WORDS / seconds / 1e6:,.1f}" for seconds in (*phases, total)]
            yield _row([str(threads), *speeds, f"{alone / total:.2f}"])
    yield ""
    yield (
        f"Million words of text a second, for cbow-lbl and {_EPOCHS} epochs on {WORDS:,} made-up "
        f"words, {n_distinct:,} of them distinct."
    )
