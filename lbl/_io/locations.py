"""Names of files and URLs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import IO, NamedTuple, cast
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
_S3_SCHEMES = ("s3", "s3a", "s3n", "s3u")
_SHORTEST_SECRET = 4  # characters, for a part of a password to be hidden on its own
_HTTP_MISSING = (404, 410)
_OLDEST_URLLIB3 = 2  # its major version

Transport = Mapping[str, object] | None
_transport: ContextVar[Transport] = ContextVar("transport_params", default=None)


def is_url(name: str) -> bool:
    """Returns whether the name is a URL. A `file://` address counts as a local path."""
    return re.match(r"(?!file:)[A-Za-z][\w+.-]*://", name) is not None


def local_path(name: str) -> str:
    """Returns the path that a local name stands for. A file that has this very name comes before
    the expansion of `~` or the decoding of `%`."""
    if name.startswith("file://"):
        path = name.removeprefix("file://")
        return path if os.path.lexists(path) else unquote(path)
    return name if os.path.lexists(name) else os.path.expanduser(name)


class _Secrets(NamedTuple):
    """The parts of a URL that no message may show. Either may be empty."""

    login: str  # what stands before the host, with its `@`
    query: str  # with its `?`


def _has_password(scheme: str, rest: str) -> bool:
    """Returns whether a colon early in `rest`, which follows `://`, begins a password."""
    is_port = re.match(r"[^/@?]*:\d+([/?]|$)", rest) is not None
    if is_port and scheme.lower() not in _S3_SCHEMES:
        return False
    return re.match(r"[^/@?\[]*:", rest) is not None


def _secrets(address: str) -> _Secrets:
    scheme, _, rest = address.partition("://")
    # A password may hold `/`, `?` and `@`.
    login_pattern = r".*@" if _has_password(scheme, rest) else r"[^/?]*@"
    found = re.match(login_pattern, rest, re.DOTALL)
    login = found[0] if found else ""
    _, question_mark, query = rest.removeprefix(login).partition("?")
    return _Secrets(login, question_mark + query)


def shown(name: str) -> str:
    """Returns the name for messages and document ids: a URL loses its login and its query."""
    if not is_url(name):
        return name
    login, query = _secrets(name)
    return name.removesuffix(query).replace(f"://{login}", "://", 1)


def with_urls_shown(text: str) -> str:
    """Returns the text with each URL as `shown` gives it, for a message that repeats what the user
    typed."""
    return re.sub(r"[A-Za-z][\w+.-]*://[^\s'\"]+", lambda found: shown(found[0]), text)


def _without_secrets(text: str, address: str) -> str:
    """Returns a library's message without the secrets of the address. The library may have quoted
    the address anew, or been sent on to a signed one."""
    login, query = _secrets(address)
    text = text.replace(address, shown(address))
    text = re.sub(r"\?[^\s'\")]*=[^\s'\")]*", "", text)  # any other address's query
    text = re.sub(r"(?<=://)[^\s/'\"]*@", "", text)  # and its login
    _, _, password = login.removesuffix("@").partition(":")
    parts = [part for part in re.split("[/@?]", password) if len(part) >= _SHORTEST_SECRET]
    hidden = [secret for secret in (query.removeprefix("?"), password, *parts) if secret]
    spellings = {spell(part) for part in hidden for spell in (str, quote, quote_plus, unquote)}
    for secret in sorted(spellings, key=len, reverse=True):
        text = text.replace(secret, "...")
    return text


def suffix(name: str) -> str:
    """Returns the name's suffix in lower case, passing over one that names a compression."""
    stem, last = os.path.splitext(shown(name).lower())
    return os.path.splitext(stem)[1] if last in COMPRESSION_SUFFIXES else last


@contextmanager
def url_errors(address: str, doing: str) -> Iterator[None]:
    """Turns any error within the block into the library's own, as "cannot <doing> <address>:
    <reason>". A transport's errors are not chained, as they may hold secrets."""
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
        response = getattr(error, "response", None)
        if getattr(response, "status_code", None) in _HTTP_MISSING:
            raise MissingFileError(None, message) from None
        raise FileError(None, message) from None


@contextmanager
def transport(params: Transport) -> Iterator[None]:
    """Sets smart_open's `transport_params` for the URLs that this thread names within the block.
    None keeps those in force."""
    if params is not None and not isinstance(params, Mapping):
        raise UsageTypeError(f"transport_params must be a mapping, not {type(params).__name__}")
    token = _transport.set(transport_params() if params is None else params)
    try:
        yield
    finally:
        _transport.reset(token)


def transport_params() -> Transport:
    """Returns the parameters that `transport` has set for this thread, or None."""
    return _transport.get()


def is_http(address: str) -> bool:
    """Returns whether a URL's scheme is HTTP or HTTPS."""
    return address.lower().startswith("http")


def open_url(address: str, mode: str, params: Transport) -> IO[bytes]:
    """Opens an address in a binary mode, and returns the file. Nothing is decompressed."""
    import smart_open  # slow to import, and most runs never need it

    options = dict(params or {})
    if is_http(address):
        options.setdefault("timeout", _NETWORK_PATIENCE)
        major_version, _, _ = import_extra("urllib3", "http").__version__.partition(".")
        if int(major_version) < _OLDEST_URLLIB3:
            raise ImportError("urllib3 1 misses a body that ends early; install urllib3>=2")
    file = smart_open.open(address, mode, compression="disable", transport_params=options)
    return cast(IO[bytes], file)
