"""Parquet, through pyarrow: only the columns that are needed, a few megabytes at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np

from lbl._base.errors import DataError, import_extra
from lbl._io.locations import suffix
from lbl._text.batches import RecordBatch, batch_of
from lbl._text.fields import Broken, EmptyField, Record, choose_columns
from lbl._text.list_cells import are_lists, parse_list
from lbl._text.notes import Notes
from lbl._text.options import CorpusOptions
from lbl._text.values import label, list_text
from lbl._tokens.tokenizer import GAP

_BATCH, _MOST_ROWS = 2 << 20, 1 << 16  # bytes, and rows
_CONTROL = r"[\x00-\x08\n-\x1f\x7f-\x9f\x{feff}]"  # tokenizer.CONTROL, as RE2 writes it


def is_one(name: str, head: bytes, options: CorpusOptions) -> bool:
    """The fifth byte begins a Thrift structure, and is in no text."""
    if options.format != "auto":
        return options.format == "parquet"
    return head.startswith(b"PAR1\x15") or suffix(name) in (".parquet", ".parq")


def is_marker(name: str) -> bool:
    """Spark and Dask leave these beside the parts of a table."""
    return os.path.basename(name) in ("_SUCCESS", "_metadata", "_common_metadata")


class _Table:
    def __init__(self, name: str, file: Any, options: CorpusOptions, notes: Notes) -> None:
        self._arrow = import_extra("pyarrow", "parquet")
        self._name, self._file, self._options, self._notes = name, file, options, notes
        schema = file.schema_arrow
        names = schema.names
        if "index" not in names:  # as pandas stores one without a name
            names = [
                "index" if name == "__index_level_0__" and options.id_field == "index" else name
                for name in names
            ]
        self.fields = [schema.names[column] for column in choose_columns(names, options)]
        types, kind = self._arrow.types, schema.field(self.fields[0]).type
        self.has_lists = hasattr(kind, "value_field") and not options.events
        kind = kind.value_type if self.has_lists else kind
        kind = kind.value_type if types.is_dictionary(kind) else kind
        is_text = "string" in str(kind) or "binary" in str(kind) or types.is_null(kind)
        is_number = types.is_integer(kind) or (options.events and types.is_floating(kind))
        if types.is_nested(kind) or not (is_text or is_number):
            raise Broken(f"the field {self.fields[0]!r} holds {kind}, and not text or tokens")
        self._parses = "string" in str(kind) and not self.has_lists and self._has_written_lists()

    def _has_written_lists(self) -> bool:
        rows = next(self._file.iter_batches(60, columns=self.fields[:1]), None)
        return rows is not None and are_lists(rows.column(0).to_pylist())

    def _rows_at_once(self) -> int:
        metadata, sizes = self._file.metadata, [1.0]
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            for column in map(group.column, range(group.num_columns)):
                if f"{column.path_in_schema}.".startswith(f"{self.fields[0]}."):
                    sizes.append(column.total_uncompressed_size / max(group.num_rows, 1))
        return min(max(int(_BATCH / max(sizes)), 1), _MOST_ROWS)

    def _at_once(self, columns: list[Any], first: int) -> RecordBatch | None:
        if self._parses:
            return None
        arrow, text = self._arrow, columns[0]
        is_split = self.has_lists and self._options.rules.keeps_spaces
        if self.has_lists:
            compute = import_extra("pyarrow.compute", "parquet")
            text = text.cast(arrow.list_(arrow.string()))
            if is_split and compute.match_substring_regex(text.flatten(), _CONTROL).true_count:
                return None
            text = compute.binary_join(text, GAP)
        elif text.type != arrow.string():
            if arrow.types.is_floating(text.type):
                return None
            text = text.cast(arrow.string())
        ids, times, *_ = *columns[1:], None, None
        if ids is not None and not (arrow.types.is_integer(ids.type) or "string" in str(ids.type)):
            return None
        if not (batch := batch_of(text, ids, first + np.arange(len(text)))):
            return None
        if times is not None:
            is_plain = arrow.types.is_primitive(times.type) and not times.null_count
            times = times.to_numpy(zero_copy_only=False) if is_plain else times.to_pylist()
        return batch._replace(is_split=is_split, times=times)

    def _record(self, row: int, text: Any, *others: Any) -> Record:
        def spelled(value: Any) -> str:
            try:
                return value.decode() if isinstance(value, bytes) else value or ""
            except UnicodeError:
                raise Broken("the text is not UTF-8") from None

        is_split = False
        if self._parses and text and (parsed := parse_list(text)) is not None:
            text = parsed
        if isinstance(text, list):
            tokens = [str(t) if isinstance(t, int) else spelled(t) for t in text]
            text, is_split = list_text(tokens, self._options.rules.keeps_spaces)
        else:
            text = label(text, "the text") if isinstance(text, int | float) else spelled(text)
        id = label(others[0], "the id") if others else None
        return Record(text, id, row, is_split, others[1] if others[1:] else None)

    def records(self) -> Iterator[Record | RecordBatch]:
        wanted, first, empty = list(dict.fromkeys(self.fields)), 1, EmptyField(self._options)
        for rows in self._file.iter_batches(
            self._rows_at_once(), columns=wanted, use_threads=False
        ):
            columns = [rows.column(field) for field in self.fields]
            try:
                batch = self._at_once(columns, first)
            except self._arrow.ArrowException:
                batch = None
            if batch:
                empty.see(batch.offsets[-1] > batch.offsets[0], ())
                yield batch
            cells = zip(*(column.to_pylist() for column in columns if not batch), strict=True)
            for row, values in enumerate(cells, first):
                try:
                    yield (record := self._record(row, *values))
                    empty.see(bool(record.text), ())
                except Broken as fault:
                    self._notes.problem(f"{self._name}, row {row}", str(fault))
            first += rows.num_rows
        if empty.is_empty and first > 1:
            for row in next(self._file.iter_batches(100)).to_pylist():
                empty.see(False, row.items())
            self._notes.empty_fields += empty.messages(self._name, self.fields[0])


def read_parquet(
    name: str, source: IO[bytes], options: CorpusOptions, notes: Notes, chose: Callable[[str], None]
) -> Iterator[Record | RecordBatch]:
    arrow, library = (import_extra(module, "parquet") for module in ("pyarrow", "pyarrow.parquet"))
    try:
        file = library.ParquetFile(source, buffer_size=_BATCH, pre_buffer=False)
        table = _Table(name, file, options, notes)
        what = "lists of tokens" if table.has_lists else "the text"
        chose(f"Parquet, with {what} in {table.fields[0]!r}")
        yield from table.records()
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, MemoryError):
            raise
        reason = " ".join(str(error).split())[:200]
        notes.problem(name, f"this is not Parquet, or is cut off or damaged ({reason})", "file")
    except LookupError as error:
        raise DataError(f"{name}: {error}") from None
    except Broken as fault:
        notes.problem(name, str(fault).replace("the header", "the table"), "file")
