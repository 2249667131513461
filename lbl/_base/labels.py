"""The names of a matrix's rows."""

from __future__ import annotations

import re
from typing import Any, NoReturn
from urllib.parse import quote

from lbl._base.errors import UsageTypeError

_UNSAFE_IN_KEY = re.compile("[\\s%\x00-\x1f\x7f-\x9f]")


def escape(label: str) -> str:
    """For word2vec's files, where a space would end it."""
    return _UNSAFE_IN_KEY.sub(lambda unsafe: quote(unsafe[0]), label)


class Labels(list[str]):
    """The names of a matrix's rows. Sorting them in place would mislabel the rows."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise UsageTypeError("the order of this list has a meaning; change a copy, from list()")

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[type[Labels], tuple[list[str]]]:
        return Labels, (list(self),)
