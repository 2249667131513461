"""Writes the word2vec text and binary formats."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator

from lbl._base.arrays import Counts, Floats
from lbl._base.labels import escape
from lbl._base.options import switch
from lbl._base.threads import each_on_threads, slices
from lbl._io.locations import suffix
from lbl._io.output import write
from lbl._serving._rows import format_rows
from lbl._tokens.rules import Rules

_NUMBERS_AT_ONCE = 1 << 18


def _key_lines(keys: Iterator[str], count: int) -> bytes:
    """Returns the next `count` keys, with a line feed after each."""
    return "\n".join([*itertools.islice(keys, count), ""]).encode()


def write_vectors(
    name: str,
    keys: Iterable[str],
    count: int,
    rows: Callable[[slice], Floats],
    binary: bool | None,
    threads: int,
) -> None:
    """Writes `count` keys and their vectors to the file `name`. `rows` gives the vectors a block at
    a time, so that no matrix is ever copied whole. If `binary` is None, the suffix decides."""
    if binary is None:
        binary = suffix(name) == ".bin"
    is_binary = switch("binary", binary)
    dim = rows(slice(0)).shape[1]
    blocks = slices(count, _NUMBERS_AT_ONCE // dim)
    waiting = iter(keys)
    block_keys = [_key_lines(waiting, block.stop - block.start) for block in blocks]

    def formatted(number: int) -> memoryview:
        return format_rows(block_keys[number], rows(blocks[number]), is_binary)

    with write(name) as file:
        file.write(f"{count} {dim}\n".encode())
        for lines in each_on_threads(formatted, range(len(blocks)), threads):
            file.write(lines)


def write_documents(
    name: str, ids: Iterable[str], vectors: Floats, binary: bool | None, threads: int
) -> None:
    """Writes documents' vectors as `write_vectors` does, with the spaces in their ids escaped."""
    write_vectors(name, map(escape, ids), len(vectors), vectors.__getitem__, binary, threads)


def write_counts(name: str, words: Iterable[str], counts: Counts, rules: Rules) -> None:
    """Writes a `word count` line for each word."""
    with write(name) as file:
        for word, count in zip(rules.exported(words), counts.tolist(), strict=True):
            file.write(f"{word} {count}\n".encode())
