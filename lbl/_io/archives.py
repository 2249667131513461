"""Opens compressed files and archives, to any sensible depth, down to the files inside."""

from __future__ import annotations

import io
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, Any

from lbl._base.errors import DataError, LBLError
from lbl._io.blocks import BLOCK, BlockFile, Blocks, Damaged, peek
from lbl._io.compression import compression_of, decompress
from lbl._io.locations import shown
from lbl._io.parallel import decompress_on_threads, is_worth_threads
from lbl._io.reading import damage_as_error, open_seekable, read_bytes, spool
from lbl._io.sources import is_hidden, split_member

Members = Iterator[tuple[str, Blocks | None]]  # a link has no bytes
_DEEPEST = 8


def _is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_tar(head: bytes) -> bool:
    if b"\0" not in head[: tarfile.BLOCKSIZE]:
        return False
    try:
        tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return head[257:265] in (b"ustar\x0000", b"ustar  \0")  # its first header is damaged
    return True


def is_packed(head: bytes) -> bool:
    return compression_of(head) is not None or _is_zip(head) or _is_tar(head)


def _is_hidden(member: str) -> bool:
    return any(map(is_hidden, set(member.split("/")) - {".", ".."}))


def _has_other_bytes(archive: zipfile.ZipFile) -> bool:
    """zipfile passes over whatever stands before the last archive in a file, or after it."""
    assert archive.fp is not None
    archive.fp.seek(-22 - len(archive.comment), io.SEEK_END)
    first = min((member.header_offset for member in archive.infolist()), default=0)
    return first > 0 or archive.fp.read(4) != b"PK\x05\x06"


class _StrictTarInfo(tarfile.TarInfo):
    """`tarfile` takes a missing or broken header for the archive's end. Only zeros are."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Any:
        try:
            member = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            kind, ended = type(error).__name__, getattr(archive, "after_zeros", False)
            if kind == "EOFHeaderError" or (kind == "EmptyHeaderError" and ended):
                archive.after_zeros = True
                raise
            fault = "has bad trailing bytes" if ended else "is cut off or damaged"
            raise Damaged(f"the tar archive {fault} ({error})") from error
        archive.after_zeros = False
        return member


def one_file(name: str, is_wanted: Callable[[bytes], bool]) -> Blocks:
    """A file's bytes, or those of the only file in a zip archive. If there are several,
    `archive.zip/member` names one. An archive that `is_wanted` as it begins is left packed."""
    archive, member = split_member(name)
    head, data = peek(read_bytes(archive), 64)
    if not _is_zip(head) or is_wanted(head):
        yield from data
        return
    with open_seekable(archive, _is_zip, data=data) as file, damage_as_error(shown(archive)):
        names = [n for n, _ in _zip(file) if not re.search(r"(?i)readme|licen[cs]e|meta\.json", n)]
        if member not in names and (member or len(names) != 1):
            raise DataError(
                f"{shown(archive)} holds {', '.join(names[:10]) or 'no file'}; name one, as in "
                f"{shown(archive)}/{names[0] if names else 'FILE'}"
            )
        for found, content in _zip(file):
            yield from content or () if found == (member or names[0]) else ()


def _failing(what: str) -> Blocks:
    raise Damaged(what)
    yield


def unpack(
    name: str, blocks: Blocks, path: str | None, work_dir: str, threads: int, depth: int = 0
) -> Members:
    """Each file must be read before the next is asked for. Damage to an archive comes as a file
    that cannot be read. `path` says where the same bytes lie on disk."""
    head, blocks = peek(blocks, tarfile.BLOCKSIZE)
    if not is_packed(head):
        yield name, blocks
    elif depth == _DEEPEST:
        yield name, _failing(f"archives are nested over {_DEEPEST} deep")
    elif compression := compression_of(head):
        if path and threads > 1 and is_worth_threads(compression, path):
            blocks = decompress_on_threads(compression, path, threads)
        else:
            blocks = decompress(compression, blocks)
        yield from unpack(name, blocks, None, work_dir, 1, depth + 1)
    else:
        place = name
        try:
            with ExitStack() as stack:
                members = _tar(blocks)
                if _is_zip(head):  # its table of contents is at the end, so a stream is kept first
                    file = path or stack.enter_context(spool(blocks, "a zip archive", work_dir))
                    members = _zip(file)
                for member, content in members:
                    inner = f"{name}/{member}"
                    files = content and unpack(inner, content, None, work_dir, 1, depth + 1)
                    yield from files or [(inner, None)]
                    place = f"{name}, after the last line of {member}"
        except Damaged as damage:
            yield place, _failing(str(damage))


def _tar(blocks: Blocks) -> Members:
    broken = False

    def content(file: Any) -> Blocks:
        nonlocal broken
        try:
            yield from iter(lambda: file.read1(1 << 16), b"")
        except (tarfile.TarError, Damaged) as error:
            broken = True  # whoever reads this member reports it
            raise Damaged(f"the tar archive is cut off or damaged ({error})") from error

    source = io.BufferedReader(BlockFile(blocks))
    try:
        with tarfile.open(None, "r|", source, tarinfo=_StrictTarInfo, ignore_zeros=True) as archive:
            while not broken and (member := archive.next()):
                archive.members.clear()  # type: ignore[attr-defined]
                is_link = member.islnk() or member.issym()
                if (member.isfile() or is_link) and not _is_hidden(member.name):
                    file = None if is_link else content(archive.extractfile(member))
                    yield member.name.removeprefix("./"), file
    except tarfile.TarError as error:
        raise Damaged(f"the tar archive is cut off or damaged ({error})") from error


def _zip(source: str | IO[bytes]) -> Members:
    def content(member: zipfile.ZipInfo) -> Blocks:
        try:
            with archive.open(member) as file:
                yield from iter(lambda: file.read(BLOCK), b"")
        except (LBLError, MemoryError):
            raise
        except Exception as error:  # each compression method has its own
            reason = "it needs a password" if member.flag_bits & 1 else error
            raise Damaged(f"this member of the zip archive cannot be read ({reason})") from error

    try:
        archive = zipfile.ZipFile(source)
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
        raise Damaged(f"the zip archive is cut off or damaged ({error})") from error
    with archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise Damaged("this is an office document, not text; save it as text or CSV")
        for member in sorted(archive.infolist(), key=lambda item: item.filename.split("/")):
            if not (member.is_dir() or _is_hidden(member.filename)):
                is_link = stat.S_ISLNK(member.external_attr >> 16)
                yield member.filename, None if is_link else content(member)
        if _has_other_bytes(archive):
            raise Damaged("the zip archive has bad trailing bytes, or is several joined")
