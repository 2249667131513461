"""Users' histories as rows of the vocabulary, in batches that bound the memory of scoring."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import NamedTuple

import numpy as np

from lbl._base.errors import UsageTypeError, quoted
from lbl._serving.lookup import Lookup
from lbl._serving.recommend_tuning import TUNING

_HISTORIES_AT_ONCE = 1 << 13
_RECENT_AT_ONCE = 1 << 14  # distinct items, in those histories' recent parts
_OWNED_AT_ONCE = 1 << 20  # items, in those histories as a whole


class History(NamedTuple):
    """What scoring needs of one history."""

    recent: list[int]  # the rows of the items that count, newest first
    owned: list[int]  # the distinct rows of all its items
    is_unknown: bool  # whether it has items, but none of the vocabulary


def _is_sequence(given: object) -> bool:
    """Returns whether going through `given` yields what it holds, in an order of its own."""
    is_table = hasattr(given, "columns")
    return isinstance(given, Iterable) and not (
        is_table or isinstance(given, str | bytes | Set | Mapping)
    )


def _items_of(history: object) -> list[object]:
    if type(history) is list:
        return history
    if not (isinstance(history, Iterable) and _is_sequence(history)):
        raise UsageTypeError(
            f"each history must be a list of items, oldest first, not {quoted(history)}; for one "
            "history, pass [history]"
        )
    if isinstance(history, np.ndarray) and history.dtype.kind in "iuU":
        return list(history.tolist())
    return list(history)


def _history(given: object, lookup: Lookup, has_vector: bytes) -> History:
    items = _items_of(given)
    try:
        distinct = set(items)  # so each is looked up once, however long the history is
    except TypeError:
        raise UsageTypeError(
            f"a history holds items, and not lists: {quoted(items)}; after pandas' groupby, call "
            ".agg(list)"
        ) from None
    rows = lookup.row_of_each("recommend", distinct)
    owned = [row for row in rows.values() if row is not None]
    newest_first = map(rows.__getitem__, reversed(items))
    telling = (row for row in newest_first if row is not None and has_vector[row])
    recent = list(itertools.islice(telling, TUNING.recent))
    return History(recent, owned, is_unknown=bool(items) and not owned)


def batches_of(histories: object, lookup: Lookup, has_vector: bytes) -> Iterator[list[History]]:
    """Takes a user's lists of items, and yields them in batches. `has_vector` has a flag for each
    row. An item without a vector says nothing about a history."""
    if not (isinstance(histories, Iterable) and _is_sequence(histories)):
        raise UsageTypeError(
            f"recommend takes a list of histories, not {quoted(histories)}; for those in a file or "
            "a table, pass Corpus(...).prepare()"
        )
    batch: list[History] = []
    recent: set[int] = set()
    n_owned = 0
    for given in histories:
        history = _history(given, lookup, has_vector)
        batch.append(history)
        recent.update(history.recent)
        n_owned += len(history.owned)
        is_long = len(batch) == _HISTORIES_AT_ONCE or n_owned > _OWNED_AT_ONCE
        if is_long or len(recent) > _RECENT_AT_ONCE:
            yield batch
            batch = []
            recent.clear()
            n_owned = 0
    if batch:
        yield batch
