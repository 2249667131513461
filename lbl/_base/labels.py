"""The names of a matrix's rows."""

from __future__ import annotations

import re
from typing import NoReturn
from urllib.parse import quote

from lbl._base.errors import UsageTypeError

_UNSAFE_IN_KEY = re.compile("[\\s%\x00-\x1f\x7f-\x9f]")


def escape(label: str) -> str:
    """Returns the label with whitespace, controls and `%` percent-encoded. In word2vec's files a
    space would end the label."""
    return _UNSAFE_IN_KEY.sub(lambda unsafe: quote(unsafe[0]), label)


class Labels(list[str]):
    """The names of a matrix's rows. Sorting them in place would mislabel the rows."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise UsageTypeError("the order of this list has a meaning; change a copy, from list()")

    append = _refuse
    extend = _refuse
    insert = _refuse
    remove = _refuse
    pop = _refuse
    clear = _refuse
    sort = _refuse
    reverse = _refuse
    __setitem__ = _refuse
    __delitem__ = _refuse
    __iadd__ = _refuse
    __imul__ = _refuse

    def __reduce__(self) -> tuple[type[Labels], tuple[list[str]]]:
        return Labels, (list(self),)
