"""Reads Parquet through pyarrow: only the columns that are needed, a few megabytes at a time."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from types import ModuleType
from typing import IO, Any
from urllib.parse import unquote

from lbl._base.errors import import_extra
from lbl._io.blocks import Damaged
from lbl._text import arrow_values, frames
from lbl._text.columns import Layout, Parsed
from lbl._text.faults import Broken
from lbl._text.fields import choose_columns, chosen, find_field
from lbl._text.options import CorpusOptions

ParquetFile = Any  # pyarrow has no types
RecordBatch = Any
_Unstored = range | str | None  # a value for each row, or one value for all rows

_BATCH_BYTES = 1 << 20
_MOST_ROWS = 1 << 16  # in a batch
_ROWS_TO_MEASURE = 16
_LONGEST_REASON = 200  # characters of Arrow's own message
_PARTITION = re.compile(r"(?:^|/)([^/=]+)=([^/]*)(?=/)")  # a folder called key=value
_UNNAMED_INDEX = "__index_level_0__"  # as pandas stores one


def _field_values(
    arrow: ModuleType, rows: RecordBatch, field: str, options: CorpusOptions
) -> Sequence[object]:
    column = rows[field]
    metadata = rows.schema.field(field).metadata or {}
    extension = metadata.get(b"ARROW:extension:name", b"").decode()
    if getattr(column.type, "extension_name", extension).startswith("pandas."):
        import_extra("pandas", "pandas")  # only it knows what the stored numbers stand for
        table = arrow.Table.from_batches([rows]).select([field])
        return frames.values_of(table.to_pandas().reset_index()[field])
    if find_field(field, [options._group_field or ""]) and getattr(column.type, "ordered", False):
        return list(frames.group_cells(column))
    is_time = not options.time_format and find_field(field, [options.time_field or ""]) is not None
    return arrow_values.values_of(arrow, column, is_time)


def _unstored_columns(name: str, file: ParquetFile) -> dict[str, _Unstored]:
    """Returns the columns that take no room in the file: each `key=value` among the folders in its
    `name`, and a pandas index that is a range."""
    columns: dict[str, _Unstored] = {}
    for key, value in _PARTITION.findall(name):
        columns[key] = None if "HIVE_DEFAULT" in value else unquote(value)
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict):
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == file.metadata.num_rows:
                columns[str(index["name"] or "index")] = values
    return columns


def _unstored_values(column: _Unstored, start: int, stop: int) -> Sequence[object]:
    if isinstance(column, range):
        return column[start:stop]
    return [column] * (stop - start)


def _rows_at_once(file: ParquetFile, fields: Sequence[str]) -> int:
    """Returns how many rows make a batch. The stored size says little where texts repeat, so the
    first rows are measured too."""
    first = itertools.islice(file.iter_batches(_ROWS_TO_MEASURE, columns=fields), 1)
    row_sizes = [rows.nbytes / len(rows) for rows in first]
    for group in map(file.metadata.row_group, range(file.metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            if column.path_in_schema.partition(".")[0] in fields:
                row_sizes.append(column.total_uncompressed_size / max(group.num_rows, 1))
    largest_row = max([1, *row_sizes])
    return min(int(_BATCH_BYTES / largest_row) + 1, _MOST_ROWS)


def _read_file(arrow: ModuleType, name: str, file: ParquetFile, options: CorpusOptions) -> Parsed:
    stored = file.schema_arrow.names
    unstored = _unstored_columns(name, file)
    named = {(field or "").casefold() for field in (options.text_field, *options.other_fields)}
    # An unstored column counts only if the options name it, so it is never a rival for the text.
    fields = stored + [key for key in unstored if key.casefold() in named and key not in stored]
    names = fields  # as the user knows them
    if "index" in named and "index" not in fields:
        names = ["index" if field == _UNNAMED_INDEX else field for field in fields]
    wanted = [fields[column] for column in choose_columns(names, options, "the table")]
    yield chosen(wanted[0], names, "Parquet, with the text")

    layout = Layout.of(options)
    to_read = [field for field in dict.fromkeys(wanted) if field in stored]
    start = 0
    for rows in file.iter_batches(_rows_at_once(file, to_read), columns=to_read, use_threads=False):
        stop = start + len(rows)
        values = {field: _field_values(arrow, rows, field, options) for field in to_read}
        for field in set(wanted) - set(to_read):
            values[field] = _unstored_values(unstored[field], start, stop)
        yield layout.columns(range(start + 1, stop + 1), [values[field] for field in wanted])
        start = stop


def read_parquet(name: str, source: IO[bytes], options: CorpusOptions) -> Parsed:
    """Takes a Parquet file that is open and seekable. Yields a remark on the text's field, and then
    batches of records, whose rows count from 1."""
    arrow = import_extra("pyarrow", "parquet")
    arrow_parquet = import_extra("pyarrow.parquet", "parquet")
    try:
        has_path = isinstance(source.name, str) and source.name != "" and source.name.isprintable()
        file = arrow_parquet.ParquetFile(
            arrow.OSFile(source.name) if has_path else source,  # Arrow's own needs no GIL
            buffer_size=_BATCH_BYTES,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # nanoseconds reach only from 1677 to 2262
            page_checksum_verification=True,
        )
        yield from _read_file(arrow, name, file, options)
    except MemoryError:  # Arrow's own is an ArrowException too, but no fault of the file
        raise
    except Broken as fault:
        raise Damaged(str(fault)) from None
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        reason = " ".join(str(error).split())[:_LONGEST_REASON]
        raise Damaged(f"this is not Parquet, or is cut off or damaged ({reason})") from error
