"""lbl-train --benchmark: how whole runs on this machine gain from more threads."""

from __future__ import annotations

import os
import platform
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lbl._base.arrays import Bytes, Int32s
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
_TOPICS = 16
_DOCUMENTS_AT_ONCE = 2000
_SHORTEST_WORD = 2  # letters
_SPREAD_OF_LENGTHS = 4  # letters, among words of one frequency
_LONGEST_WORD = 11  # letters
_CELL_WIDTH = 10  # characters
_PHASES = ("reading", "starting", "training", "last steps", "writing")


def _spellings(rng: np.random.Generator) -> Bytes:
    """Returns a row for each word: its letters, zeros, and a space. Frequent words are short."""
    letters = rng.integers(ord("a"), ord("z") + 1, (_DISTINCT, _LONGEST_WORD + 1), np.uint8)
    ranks = np.arange(1, _DISTINCT + 1)
    lengths = _SHORTEST_WORD + np.log10(ranks) + _SPREAD_OF_LENGTHS * rng.random(_DISTINCT)
    letters[np.arange(_LONGEST_WORD + 1) >= lengths.astype(int)[:, None]] = 0
    letters[:, -1] = ord(" ")
    return letters


def _drawn_ranks(rng: np.random.Generator, n_documents: int) -> Int32s:
    """Returns a row for each document, with the ranks of its words by frequency."""
    uniform = rng.random((n_documents, _DOCUMENT), np.float32)
    quantiles = 1 - (1 - uniform) ** (1 / _TAIL_POWER)
    ranks = np.minimum(_DISTINCT**quantiles, _DISTINCT - 1).astype(np.int32) - 1
    # Of every `_TOPICS` words in a row, a document uses the one that belongs to its topic.
    topics = rng.integers(_TOPICS, size=(n_documents, 1), dtype=np.int32)
    topical_ranks = ranks // _TOPICS * _TOPICS + topics
    drawn: Int32s = np.where(ranks < _TOPICAL_FROM, ranks, topical_ranks)
    return drawn


def write_text(path: str, n_words: int) -> None:
    """Writes made-up documents, one on a line, whose words are about as frequent as real ones."""
    rng = np.random.default_rng(0)
    spellings = _spellings(rng)
    n_documents = n_words // _DOCUMENT
    with file_errors(f"cannot write {path}", "set --work-dir"), open(path, "wb") as file:
        for first in range(0, n_documents, _DOCUMENTS_AT_ONCE):
            ranks = _drawn_ranks(rng, min(_DOCUMENTS_AT_ONCE, n_documents - first))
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
    request = Request(settings=settings, text=text_of(prepared), step_guard=timing_step)
    model = training.train(request).model
    was_trained = time.perf_counter()
    model.save_word2vec_format(os.path.join(folder, "vectors.bin"))
    writing = time.perf_counter() - was_trained
    reading = was_read - began
    epochs = sum(report.seconds for report in model.history)
    starting = was_trained - was_read - epochs - last_steps
    return [reading, starting, epochs, last_steps, writing], len(model)


def thread_counts(most: int) -> list[int]:
    """Returns 1, 2, 4 and so on, and `most`."""
    return sorted({most, *(2**power for power in range(most.bit_length()))})


def _row(cells: list[str]) -> str:
    padded = " | ".join(cell.rjust(_CELL_WIDTH) for cell in cells)
    return f"| {padded} |"


def report(most_threads: int | None, work_dir: str | None) -> Iterator[str]:
    """Runs the benchmark, and yields the lines of a Markdown report as they become known."""
    yield f"lbl {VERSION}, Python {platform.python_version()}, {platform.system()}"
    yield f"{cpu_name()}, {usable_cpus()} usable CPU(s), {instruction_set()}"
    yield ""
    header = ["threads", *_PHASES, "all", "speed-up"]
    yield _row(header)
    yield _row([":".rjust(_CELL_WIDTH, "-")] * len(header))
    with file_errors("cannot make a folder for the text", "set --work-dir"):
        scratch = tempfile.TemporaryDirectory(dir=work_dir or default_work_dir())
    with scratch as folder:
        text = os.path.join(folder, "text.txt")
        write_text(text, WORDS)
        total_on_one_thread = 0.0
        for threads in thread_counts(most_threads or usable_cpus()):
            phases, n_distinct = _timed_run(text, threads, folder)
            total = sum(phases)
            if threads == 1:
                total_on_one_thread = total
            speeds = [f"{WORDS / seconds / 1e6:,.1f}" for seconds in (*phases, total)]
            yield _row([str(threads), *speeds, f"{total_on_one_thread / total:.2f}"])
    yield ""
    yield (
        f"Million words of text a second, for cbow-lbl and {_EPOCHS} epochs on {WORDS:,} made-up "
        f"words, {n_distinct:,} of them distinct."
    )
