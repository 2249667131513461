"""Names of files and URLs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast
from urllib.parse import unquote

from lbl._base.errors import FileError, LBLError, MissingExtraError, MissingFileError, UsageError

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_NETWORK_PATIENCE = 60  # seconds without a byte


def is_url(name: str) -> bool:
    return re.match(r"(?!file:)[A-Za-z][\w+.-]*://", name) is not None


def local_path(name: str) -> str:
    if name.startswith("file://"):
        path = name.removeprefix("file://")
        return path if os.path.lexists(path) else unquote(path)
    return name if os.path.lexists(name) else os.path.expanduser(name)


def shown(name: str) -> str:
    """A name for messages and document ids: a URL loses its password and its query."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", name) if is_url(name) else name


def suffix(name: str) -> str:
    """The suffix in lower case, before any that names a compression."""
    stem, last = os.path.splitext(shown(name).lower())
    return os.path.splitext(stem)[1] if last in COMPRESSION_SUFFIXES else last


@contextmanager
def url_errors(address: str, doing: str) -> Iterator[None]:
    """Each transport has errors of its own."""
    try:
        yield
    except LBLError:
        raise
    except ImportError as error:
        raise MissingExtraError(f"cannot {doing} {shown(address)}: {error}") from error
    except Exception as error:
        reason = " ".join(str(error).split()).replace(address, shown(address))
        if query := address.partition("?")[2]:
            reason = reason.replace(query, "...")
        message = f"cannot {doing} {shown(address)}: {reason}"
        if isinstance(error, NotImplementedError):
            raise UsageError(message) from error
        missing = getattr(getattr(error, "response", None), "status_code", None) in (404, 410)
        raise (MissingFileError if missing else FileError)(None, message) from error


def open_url(address: str, mode: str) -> IO[bytes]:
    import smart_open  # slow to import, and most runs never need it

    options = {"timeout": _NETWORK_PATIENCE} if address.lower().startswith("http") else {}
    return cast(
        IO[bytes], smart_open.open(address, mode, compression="disable", transport_params=options)
    )
