"""DataFrames of pandas and polars, and Arrow tables. None of those libraries is imported."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sized
from typing import Any

import numpy as np

from lbl._base.errors import UsageTypeError
from lbl._text.fields import choose_columns, find_field
from lbl._text.labels import RankedLabel, label
from lbl._text.options import CorpusOptions

_ROWS_AT_ONCE = 1 << 12
# By the names that numpy, pandas, polars and Arrow have for them.
_NARROW_FLOATS = {"float16": "f2", "halffloat": "f2", "float32": "f4", "float": "f4"}


def _library(source: Any) -> str:
    libraries = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    return next((name for name in libraries if name in ("pandas", "polars", "pyarrow")), "")


def is_table(source: Any) -> bool:
    return bool(_library(source)) and hasattr(type(source), "columns")


def values_of(column: Any) -> list[Any]:
    """Returns the values of an array, a column or any iterable as Python's own objects. Narrow
    floats stay numpy's, since their type says how many digits they hold."""
    dtype = getattr(column, "dtype", getattr(column, "type", ""))
    if str(dtype) == "category":
        dtype = dtype.categories.dtype  # type: ignore[union-attr]
    kind = str(dtype).lower().removesuffix("[pyarrow]")
    if kind in _NARROW_FLOATS and getattr(column, "ndim", 1) == 1:
        if _library(column) == "pandas":
            return list(column.to_numpy(_NARROW_FLOATS[kind], na_value=np.nan))
        return list(np.asarray(column))
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        return list(column)  # tolist gives integers for nanoseconds
    for convert in ("tolist", "to_list", "to_pylist"):
        if hasattr(column, convert) and (_library(column) or convert == "tolist"):
            return list(getattr(column, convert)())
    return list(column)


def cells(column: Any) -> Iterator[Any]:
    """Yields a column's values as Python's own objects. Anything else is iterated as it is."""
    if not _library(column) or not isinstance(column, Sized) or is_table(column):
        yield from column
        return
    rows: Any = getattr(column, "iloc", column)
    for at in range(0, len(column), _ROWS_AT_ONCE):
        yield from values_of(rows[at : at + _ROWS_AT_ONCE])


def _ordered_categories(column: Any) -> list[Any]:
    """Empty unless it is an ordered categorical, or polars' Enum."""
    if _library(column) == "pyarrow":
        if not getattr(column.type, "ordered", False):
            return []
        chunks = getattr(column, "chunks", [column])
        return [value for chunk in chunks for value in values_of(chunk.dictionary)]
    kind = getattr(column, "dtype", None)
    if getattr(kind, "ordered", False) or type(kind).__name__ == "Enum":
        return values_of(kind.categories)  # type: ignore[union-attr]
    return []


def group_cells(column: Any) -> Iterator[Any]:
    """As `cells`, but the values of an ordered categorical bring their places in its order."""
    categories = dict.fromkeys(_ordered_categories(column))
    ranked = {value: RankedLabel.of(label(value), rank) for rank, value in enumerate(categories)}
    return map(ranked.get, cells(column)) if ranked else cells(column)


def _named_columns(source: Any, options: CorpusOptions) -> list[tuple[str, Any]] | None:
    library = _library(source)
    if library == "pyarrow" and hasattr(source, "column_names"):
        return list(zip(source.column_names, source.columns, strict=True))
    if library == "polars" and hasattr(source, "get_columns"):
        return [(column.name, column) for column in source.get_columns()]
    if library == "pandas" and is_table(source):
        return [(str(name), column) for name, column in source.items()]
    if library in ("pandas", "polars") and hasattr(type(source), "to_frame"):  # a Series
        name = source.name
        return [("text" if name in (None, "") or not options.text_field else str(name), source)]
    if isinstance(source, Mapping) and find_field(
        options.text_field or "text", [*map(str, source)]
    ):
        are_columns = all(isinstance(c, Sized) and not isinstance(c, str) for c in source.values())
        if are_columns and len(set(map(len, source.values()))) == 1:
            return [(str(name), column) for name, column in source.items()]
    if hasattr(type(source), "columns"):
        raise UsageTypeError(
            f"this {type(source).__name__} would train on its column names; pass one column, or a "
            "DataFrame of pandas or polars, which collect() or toPandas() may give"
        )
    return None


def columns_of(source: Any, options: CorpusOptions) -> list[Any]:
    """The text, and the id and the time if they are wanted. None of them if it is no table."""
    if (columns := _named_columns(source, options)) is None:
        return []
    if _library(source) == "pandas" and hasattr(source, "index"):
        index, wanted = source.index, options.other_fields
        levels = [(str(level), index.get_level_values(n)) for n, level in enumerate(index.names)]
        for level, values in [*levels, *[("index", index)] * (len(levels) == 1)]:
            if find_field(level, wanted) and not find_field(level, [name for name, _ in columns]):
                columns.append((level, values))
    return [columns[n][1] for n in choose_columns([name for name, _ in columns], options, "it")]
