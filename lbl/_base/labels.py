"""A list that cannot be changed."""

from __future__ import annotations

from typing import Any, NoReturn

from lbl._base.errors import UsageTypeError


class Labels(list[str]):
    """The names of a matrix's rows. Sorting them in place would mislabel the rows."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise UsageTypeError("the order of this list has a meaning; change a copy, from list()")

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[type[Labels], tuple[list[str]]]:
        return Labels, (list(self),)
