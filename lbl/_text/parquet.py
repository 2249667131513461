"""Parquet, through pyarrow: only the columns that are needed, a few megabytes at a time."""

from __future__ import annotations

import itertools
import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any
from urllib.parse import unquote

import numpy as np

from lbl._base.arrays import Bytes
from lbl._base.errors import import_extra
from lbl._io.blocks import Damaged
from lbl._text import frames
from lbl._text._bytes import utf8_length
from lbl._text._cells import with_ends
from lbl._text.columns import Columns, Parsed
from lbl._text.faults import Broken
from lbl._text.fields import choose_columns, chosen, find_field
from lbl._text.options import CorpusOptions
from lbl._text.packed import Packed, unpacked

_BATCH, _MOST_ROWS = 1 << 20, 1 << 16  # bytes, and rows


def _values(arrow: Any, column: Any, is_time: bool = False) -> Sequence[Any]:
    """Python's own objects, by quicker ways than `to_pylist` where there are any."""
    types, kind = arrow.types, column.type
    if types.is_dictionary(kind):
        return _values(arrow, column.dictionary_decode(), is_time)
    if hasattr(kind, "value_field") and not types.is_map(kind):
        items = iter(unpacked(_values(arrow, column.flatten())))
        return [list(itertools.islice(items, n or 0)) for n in column.value_lengths().to_pylist()]
    if types.is_nested(kind):
        raise Broken(f"a field holds {kind}, and not text or tokens")
    if is_time and types.is_timestamp(kind):
        column = column.cast(arrow.timestamp(kind.unit, kind.tz and "UTC")).cast(arrow.string())
    elif kind == arrow.binary(16):
        return [value and uuid.UUID(bytes=value) for value in column.to_pylist()]
    elif types.is_integer(kind) or "binary" in str(kind):
        with suppress(arrow.ArrowInvalid):  # bytes that are no text may still be ids
            column = column.cast(arrow.large_string())
    if "string" in str(column.type) and not column.null_count:
        return _packed(arrow, column)
    return frames.values_of(column)


def _are_whole(text: Bytes, offsets: Any) -> bool:
    """Whether no string begins within a character."""
    return not len(text) or not (text.take(offsets[offsets < len(text)]) >> 6 == 0b10).any()


def _packed(arrow: Any, strings: Any) -> Packed:
    if strings.type not in (arrow.string(), arrow.large_string()):
        strings = strings.cast(arrow.large_string())
    _, offsets, data = strings.buffers()
    offset_type = np.int32 if strings.type == arrow.string() else np.int64
    own = np.frombuffer(offsets, offset_type)[strings.offset : strings.offset + len(strings) + 1]
    text = np.frombuffer(data or b"", np.uint8)
    if utf8_length(text[own[0] : own[-1]]) < own[-1] - own[0] or not _are_whole(text, own):
        raise Broken("a string is not UTF-8, so the file is damaged")
    return Packed(*with_ends(text, own))


def _field_values(arrow: Any, rows: Any, field: str, options: CorpusOptions) -> Sequence[Any]:
    column = rows[field]
    extension = (rows.schema.field(field).metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if getattr(column.type, "extension_name", extension).startswith("pandas."):
        import_extra("pandas", "pandas")  # only it knows what the stored numbers stand for
        table = arrow.Table.from_batches([rows]).select([field])
        return frames.values_of(table.to_pandas().reset_index()[field])
    if find_field(field, [options._group_field or ""]) and getattr(column.type, "ordered", False):
        return list(frames.group_cells(column))
    is_time = not options.time_format and find_field(field, [options.time_field or ""]) is not None
    return _values(arrow, column, is_time)


def _unstored(name: str, file: Any) -> dict[str, Any]:
    """Columns that take no room: a folder's `key=value`, and a pandas index that is a range."""
    folders = re.findall(r"(?:^|/)([^/=]+)=([^/]*)(?=/)", name)
    found: dict[str, Any] = {k: None if "HIVE_DEFAULT" in v else unquote(v) for k, v in folders}
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict):
            rows = range(index["start"], index["stop"], index["step"])
            if len(rows) == file.metadata.num_rows:
                found[str(index["name"] or "index")] = rows
    return found


def _rows_at_once(file: Any, fields: Sequence[str]) -> int:
    """The stored size says little where texts repeat, so the first rows are measured too."""
    first = itertools.islice(file.iter_batches(16, columns=fields), 1)
    sizes = [rows.nbytes / len(rows) for rows in first]
    for group in map(file.metadata.row_group, range(file.metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            if column.path_in_schema.partition(".")[0] in fields:
                sizes.append(column.total_uncompressed_size / max(group.num_rows, 1))
    return min(int(_BATCH / max([1, *sizes])) + 1, _MOST_ROWS)


def read_parquet(name: str, source: IO[bytes], options: CorpusOptions) -> Parsed:
    arrow, library = (import_extra(module, "parquet") for module in ("pyarrow", "pyarrow.parquet"))
    try:
        path = source.name if isinstance(source.name, str) and source.name.isprintable() else None
        file = library.ParquetFile(
            arrow.OSFile(path) if path else source,  # Arrow's own needs no GIL
            buffer_size=_BATCH,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # nanoseconds reach only from 1677 to 2262
            page_checksum_verification=True,
        )
        stored, unstored = file.schema_arrow.names, _unstored(name, file)
        named = {(n or "").casefold() for n in (options.text_field, *options.other_fields)}
        fields = stored + [n for n in unstored if n.casefold() in named and n not in stored]
        is_index = "index" in named and "index" not in fields  # as pandas stores one without a name
        names = ["index" if is_index and n == "__index_level_0__" else n for n in fields]
        fields = [fields[column] for column in choose_columns(names, options, "the table")]
        yield chosen(fields[0], names, "Parquet, with the text")
        wanted, at = [field for field in dict.fromkeys(fields) if field in stored], 0
        for rows in file.iter_batches(
            _rows_at_once(file, wanted), columns=wanted, use_threads=False
        ):
            start, at = at, at + len(rows)
            columns: dict[str, Any] = {
                field: _field_values(arrow, rows, field, options) for field in wanted
            }
            for field in set(fields) - set(wanted):
                cell = unstored[field]
                columns[field] = cell[start:at] if isinstance(cell, range) else [cell] * len(rows)
            yield Columns(range(start + 1, at + 1), *map(columns.__getitem__, fields))
    except MemoryError:
        raise
    except Broken as fault:
        raise Damaged(str(fault)) from None
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise Damaged(f"this is not Parquet, or is cut off or damaged ({reason})") from error
