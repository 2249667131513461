"""Names of files and URLs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import IO, Any, cast
from urllib.parse import quote, quote_plus, unquote

from lbl._base.errors import (
    FileError,
    LBLError,
    MissingExtraError,
    MissingFileError,
    UsageError,
    UsageTypeError,
    import_extra,
)

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_NETWORK_PATIENCE = 60  # seconds without a byte
Transport = Mapping[str, Any] | None
_transport: ContextVar[Transport] = ContextVar("transport_params", default=None)


def is_url(name: str) -> bool:
    return re.match(r"(?!file:)[A-Za-z][\w+.-]*://", name) is not None


def local_path(name: str) -> str:
    if name.startswith("file://"):
        path = name.removeprefix("file://")
        return path if os.path.lexists(path) else unquote(path)
    return name if os.path.lexists(name) else os.path.expanduser(name)


def _secrets(address: str) -> tuple[str, str]:
    """What stands before the host, and the query. A password may hold `/`, `?` and `@`."""
    scheme, _, rest = address.partition("://")
    is_s3 = scheme.lower() in ("s3", "s3a", "s3n", "s3u")
    has_port = not is_s3 and re.match(r"[^/@?]*:\d+([/?]|$)", rest)
    has_password = re.match(r"[^/@?\[]*:", rest) and not has_port
    login = re.match(r".*@" if has_password else r"[^/?]*@", rest, re.DOTALL)
    after = rest[login.end() :] if login else rest
    return login[0] if login else "", "".join(after.partition("?")[1:])


def shown(name: str) -> str:
    """A name for messages and document ids: a URL loses its password and its query."""
    if not is_url(name):
        return name
    login, query = _secrets(name)
    return name.removesuffix(query).replace(f"://{login}", "://", 1)


def with_urls_shown(text: str) -> str:
    """For a message that repeats what the user typed."""
    return re.sub(r"[A-Za-z][\w+.-]*://[^\s'\"]+", lambda found: shown(found[0]), text)


def _without_secrets(text: str, address: str) -> str:
    """A library may have quoted the address again, or been sent on to a signed one."""
    login, query = _secrets(address)
    text = re.sub(r"\?[^\s'\")]*=[^\s'\")]*", "", text.replace(address, shown(address)))
    text = re.sub(r"(?<=://)[^\s/'\"]*@", "", text)
    password = login[:-1].partition(":")[2]
    parts = (part for part in re.split("[/@?]", password) if len(part) > 3)
    hidden = filter(None, (query[1:], password, *parts))
    spellings = {spell(part) for part in hidden for spell in (str, quote, quote_plus, unquote)}
    for secret in sorted(spellings, key=len, reverse=True):
        text = text.replace(secret, "...")
    return text


def suffix(name: str) -> str:
    """The suffix in lower case, before any that names a compression."""
    stem, last = os.path.splitext(shown(name).lower())
    return os.path.splitext(stem)[1] if last in COMPRESSION_SUFFIXES else last


@contextmanager
def url_errors(address: str, doing: str) -> Iterator[None]:
    """Each transport has errors of its own. They are not chained, as they may hold secrets."""
    try:
        yield
    except LBLError:
        raise
    except ImportError as error:
        raise MissingExtraError(f"cannot {doing} {shown(address)}: {error}") from error
    except Exception as error:
        reason = _without_secrets(" ".join(str(error).split()), address)
        message = f"cannot {doing} {shown(address)}: {reason}"
        if isinstance(error, NotImplementedError):
            raise UsageError(message) from None
        missing = getattr(getattr(error, "response", None), "status_code", None) in (404, 410)
        raise (MissingFileError if missing else FileError)(None, message) from None


@contextmanager
def transport(params: Transport) -> Iterator[None]:
    """smart_open's `transport_params` for the URLs that this thread names meanwhile."""
    if params is not None and not isinstance(params, Mapping):
        raise UsageTypeError(f"transport_params must be a mapping, not {type(params).__name__}")
    token = _transport.set(transport_params() if params is None else params)
    try:
        yield
    finally:
        _transport.reset(token)


def transport_params() -> Transport:
    return _transport.get()


def is_http(address: str) -> bool:
    return address.lower().startswith("http")


def open_url(address: str, mode: str, params: Transport) -> IO[bytes]:
    import smart_open  # slow to import, and most runs never need it

    options = dict(params or {})
    if is_http(address):
        options.setdefault("timeout", _NETWORK_PATIENCE)
        if int(import_extra("urllib3", "http").__version__.partition(".")[0]) < 2:
            raise ImportError("urllib3 1 misses a body that ends early; install urllib3>=2")
    file = smart_open.open(address, mode, compression="disable", transport_params=options)
    return cast(IO[bytes], file)
