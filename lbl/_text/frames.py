"""Reads DataFrames of pandas and polars, and Arrow tables, without importing those libraries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sized
from typing import Any, NamedTuple

import numpy as np

from lbl._base.errors import UsageTypeError
from lbl._text.fields import choose_columns, find_field
from lbl._text.labels import RankedLabel, label
from lbl._text.options import CorpusOptions

Foreign = Any  # a table, column or type of one of those libraries, or what a user gave in its place

_LIBRARIES = ("pandas", "polars", "pyarrow")
_ROWS_AT_ONCE = 1 << 12
# By the names that numpy, pandas, polars and Arrow have for them.
_NARROW_FLOATS = {"float16": "f2", "halffloat": "f2", "float32": "f4", "float": "f4"}


class _NamedColumn(NamedTuple):
    name: str
    values: Foreign


def _library(source: object) -> str:
    """Returns the one of `_LIBRARIES` that the source's class or a base of it is from, or ""."""
    packages = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    return next((package for package in packages if package in _LIBRARIES), "")


def is_table(source: object) -> bool:
    """Whether `source` is a table of pandas, polars or Arrow."""
    return bool(_library(source)) and hasattr(type(source), "columns")


def _type_name(column: Foreign) -> str:
    """Returns the name of the values' type in lower case, or "" if the column does not say."""
    dtype: Foreign = getattr(column, "dtype", getattr(column, "type", ""))
    if str(dtype) == "category":
        dtype = dtype.categories.dtype
    return str(dtype).lower().removesuffix("[pyarrow]")


def values_of(column: Foreign) -> list[object]:
    """Returns the values of an array, a column or any iterable as Python's own objects. Narrow
    floats stay numpy's, since their type says how many digits they hold."""
    narrow_float = _NARROW_FLOATS.get(_type_name(column))
    if narrow_float and getattr(column, "ndim", 1) == 1:
        if _library(column) == "pandas":
            return list(column.to_numpy(narrow_float, na_value=np.nan))
        return list(np.asarray(column))
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":  # durations and times
        return list(column)  # tolist gives integers for nanoseconds
    if hasattr(column, "tolist"):
        return list(column.tolist())
    for method in ("to_list", "to_pylist"):
        if hasattr(column, method) and _library(column):
            return list(getattr(column, method)())
    return list(column)


def cells(column: Foreign) -> Iterator[object]:
    """Yields a column's values as Python's own objects. Anything else is iterated as it is."""
    if not _library(column) or not isinstance(column, Sized) or is_table(column):
        yield from column
        return
    by_place: Foreign = getattr(column, "iloc", column)
    for start in range(0, len(column), _ROWS_AT_ONCE):
        yield from values_of(by_place[start : start + _ROWS_AT_ONCE])


def _ordered_categories(column: Foreign) -> list[object]:
    """Returns the categories of an ordered categorical or of polars' Enum, and otherwise none."""
    if _library(column) == "pyarrow":
        if not getattr(column.type, "ordered", False):
            return []
        chunks = getattr(column, "chunks", [column])
        return [value for chunk in chunks for value in values_of(chunk.dictionary)]
    dtype: Foreign = getattr(column, "dtype", None)
    if getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum":
        return values_of(dtype.categories)
    return []


def group_cells(column: Foreign) -> Iterator[object]:
    """Yields what `cells` does, but a `RankedLabel` for each value of an ordered categorical."""
    categories = dict.fromkeys(_ordered_categories(column))
    ranked = {value: RankedLabel.of(label(value), rank) for rank, value in enumerate(categories)}
    return map(ranked.get, cells(column)) if ranked else cells(column)


def _is_mapping_of_columns(source: Foreign, options: CorpusOptions) -> bool:
    """Whether `source` maps the text's field, and any others, to columns of one length."""
    if not isinstance(source, Mapping):
        return False
    if not find_field(options.text_field or "text", list(map(str, source))):
        return False
    if not all(isinstance(each, Sized) and not isinstance(each, str) for each in source.values()):
        return False
    return len(set(map(len, source.values()))) == 1


def _named_columns(source: Foreign, options: CorpusOptions) -> list[_NamedColumn] | None:
    """Returns all the columns of a table, or None if `source` is no table."""
    library = _library(source)
    if library == "pyarrow" and hasattr(source, "column_names"):
        pairs = zip(source.column_names, source.columns, strict=True)
        return [_NamedColumn(name, column) for name, column in pairs]
    if library == "polars" and hasattr(source, "get_columns"):
        return [_NamedColumn(column.name, column) for column in source.get_columns()]
    if library == "pandas" and is_table(source):
        return [_NamedColumn(str(name), column) for name, column in source.items()]
    if library in ("pandas", "polars") and hasattr(type(source), "to_frame"):  # a Series
        keeps_name = source.name not in (None, "") and options.text_field
        return [_NamedColumn(str(source.name) if keeps_name else "text", source)]
    if _is_mapping_of_columns(source, options):
        return [_NamedColumn(str(name), column) for name, column in source.items()]
    if hasattr(type(source), "columns"):
        raise UsageTypeError(
            f"this {type(source).__name__} would train on its column names; pass one column, or a "
            "DataFrame of pandas or polars, which collect() or toPandas() may give"
        )
    return None


def _index_columns(index: Foreign) -> list[_NamedColumn]:
    """Returns the levels of a pandas index. An index of one level is also called "index"."""
    levels = [
        _NamedColumn(str(name), index.get_level_values(level))
        for level, name in enumerate(index.names)
    ]
    if len(levels) == 1:
        levels.append(_NamedColumn("index", index))
    return levels


def columns_of(source: Foreign, options: CorpusOptions) -> list[Foreign]:
    """Returns a table's column of texts, and then one for each of `options.other_fields`. Returns
    no columns if `source` is no table."""
    columns = _named_columns(source, options)
    if columns is None:
        return []
    names = [column.name for column in columns]
    if _library(source) == "pandas" and hasattr(source, "index"):
        for level in _index_columns(source.index):
            if find_field(level.name, options.other_fields) and not find_field(level.name, names):
                columns.append(level)
                names.append(level.name)
    return [columns[place].values for place in choose_columns(names, options, "it")]
