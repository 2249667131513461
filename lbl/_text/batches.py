"""Parses megabytes of JSON Lines or CSV at once with pyarrow, which does not hold the GIL.

pyarrow is more lenient than lbl's own readers, and its errors do not name a line. So it only gets
stretches that are plainly regular. Any other is left to those readers, which have the last word:

- a lone CR, which ends a line there, and a NUL in a table, which becomes a space;
- a text that is missing, blank or the header again, which may be no document;
- an id that is blank, which is an error, or begins with a space, which a table drops;
- a lone surrogate, which is repaired with a warning;
- one field that is both the text and the id.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lbl._base.arrays import Bytes, Counts
from lbl._io.blocks import Blocks
from lbl._text._bytes import is_utf8, places_of

WORTH_LOADING = 4 << 20  # bytes of a file; pyarrow takes a fifth of a second to load
_LONGEST_STRETCH = 16 << 20
_LF, _CR, _QUOTE = b'\n\r"'


class RecordBatch(NamedTuple):
    text: Bytes
    offsets: Any  # record i is the text between offsets i and i + 1
    ids: list[str] | None
    lines: Counts
    is_split: bool = False
    times: Any = None  # a list, or an array of numbers or dates


@functools.cache
def _arrow() -> Any:
    try:
        import pyarrow
        import pyarrow.csv
        import pyarrow.json
    except ImportError:
        return None
    return pyarrow


class Stretches:
    """Cuts blocks into stretches of whole lines. With `quoted`, a line end between quotes is no
    place to cut. Iteration stops where no cut is in sight, and `rest` has all that is left."""

    def __init__(self, blocks: Blocks, quoted: bool) -> None:
        self._blocks, self._quoted, self._held = blocks, quoted, b""

    def __iter__(self) -> Iterator[bytes]:
        while len(self._held) < _LONGEST_STRETCH and (block := next(self._blocks, None)):
            data = self._held + block
            ends = _row_ends(data)[0] if self._quoted else [data.rfind(b"\n")]
            cut = ends[-1] + 1 if len(ends) else 0
            self._held = data[cut:]
            if cut:
                yield data[:cut]

    def rest(self, *unread: bytes) -> Blocks:
        yield from filter(None, (*unread, self._held))
        yield from self._blocks


def _row_ends(data: bytes) -> tuple[Counts, Counts, Counts]:
    """The line feeds outside quotes, their numbers among all, and the quotes."""
    feeds, quotes = places_of(data, _LF), places_of(data, _QUOTE)
    numbers = np.flatnonzero(np.searchsorted(quotes, feeds) % 2 == 0)
    return feeds[numbers], numbers, quotes


def _has_lone_cr(data: bytes) -> bool:
    return bool((np.frombuffer(data, np.uint8)[places_of(data, _CR) + 1] != _LF).any())


def batch_of(text: Any, ids: Any, lines: Counts) -> RecordBatch | None:
    """From pyarrow's columns, unless a value needs a closer look."""
    if len(text) != len(lines) or text.null_count or (ids is not None and ids.null_count):
        return None
    text = text.combine_chunks() if hasattr(text, "chunks") else text
    _, offsets, data = text.buffers()
    characters = np.frombuffer(data or b"", np.uint8)
    offsets = np.frombuffer(offsets, np.int32, len(lines) + 1, 4 * text.offset)
    try:
        names = None if ids is None else list(map(str, ids.to_pylist()))
    except UnicodeError:
        return None
    if not is_utf8(characters[: offsets[-1]]) or not all(
        n and n[0] != " " and n.strip() for n in names or ()
    ):
        return None
    return RecordBatch(characters, offsets, names, lines)


def parse_json(
    data: bytes, first_line: int, fields: Sequence[str], no_others: bool
) -> RecordBatch | None:
    """`fields` are the text's and perhaps the id's. None unless each line is one object with a
    string for its text, and with `no_others` nothing else but an id."""
    field, id_field = fields[0], fields[1] if fields[1:] else None
    if (arrow := _arrow()) is None or field == id_field or _has_lone_cr(data):
        return None
    view, ends = np.frombuffer(data, np.uint8), places_of(data, _LF)
    starts, lasts = np.append(0, ends[:-1] + 1), ends - 1 - (view[ends - 1] == _CR)
    if (view[starts] != ord("{")).any() or (view[lasts] != ord("}")).any():
        return None
    # Ids are strings or whole numbers, going by the first line. A wrong guess is a parse error.
    numbered = id_field and f'"{id_field}":"'.encode() not in data[: ends[0]].replace(b" ", b"")
    columns = {field: arrow.string()}
    if id_field:
        columns[id_field] = arrow.uint64() if numbered else arrow.string()
    try:
        table = arrow.json.read_json(
            arrow.BufferReader(data),
            arrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow.json.ParseOptions(
                arrow.schema(columns), unexpected_field_behavior="infer" if no_others else "ignore"
            ),
        )
    except arrow.ArrowException:
        return None
    if set(table.column_names) - {"id", *columns}:
        return None
    return batch_of(table[field], id_field and table[id_field], first_line + np.arange(len(ends)))


def has_regular_quotes(data: bytes, separator: str) -> bool:
    """Whether every quote opens a field, closes one or is doubled, so that all agree where rows
    end. In a TSV file, a quote that spans lines may be no quote at all."""
    view, (_, numbers, quotes) = np.frombuffer(data, np.uint8), _row_ends(data)
    if len(separator.encode()) > 1 or (separator == "\t" and numbers[-1] >= len(numbers)):
        return False
    neighbours = np.concatenate([view[quotes[::2] - 1], view[quotes[1::2] + 1]])
    return bool(np.isin(neighbours, [ord(separator), _LF, _CR, _QUOTE]).all()) and not _has_lone_cr(
        data
    )


def parse_table(
    data: bytes, first_line: int, separator: str, names: Sequence[str], columns: Sequence[int]
) -> RecordBatch | None:
    """None unless each row has all its fields, and a text. The quotes must be regular."""
    if (arrow := _arrow()) is None or len(set(columns)) < len(columns) or b"\0" in data:
        return None
    wanted = list(map(str, columns))
    try:
        table = arrow.csv.read_csv(
            arrow.BufferReader(data),
            arrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 1,
                column_names=list(map(str, range(len(names)))),
            ),
            arrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(wanted, arrow.string()),
                include_columns=wanted,
                # A row that is empty, or the header again, is not a document.
                null_values=["", names[columns[0]], f" {names[columns[0]]}"],
                strings_can_be_null=True,
            ),
        )
    except arrow.ArrowException:
        return None
    lines = first_line + np.append(0, _row_ends(data)[1][:-1] + 1)
    batch = batch_of(table[wanted[0]], table[wanted[1]] if wanted[1:] else None, lines)
    if batch is None or data.startswith(b"\xef\xbb\xbf"):  # which pyarrow would drop
        return None
    firsts = batch.text[batch.offsets[:-1]]
    for row in np.flatnonzero((firsts <= ord(" ")) | (firsts >= 0x80)).tolist():
        text = batch.text[batch.offsets[row] : batch.offsets[row + 1]]
        if bytes(text).decode().strip() in ("", names[columns[0]]):
            return None
    return batch._replace(times=table[wanted[2]].fill_null("").to_pylist()) if wanted[2:] else batch
