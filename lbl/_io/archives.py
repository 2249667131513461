"""Opens compressed files and archives, to any sensible depth, down to the files inside."""

from __future__ import annotations

import io
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Generator
from contextlib import closing
from typing import IO, Any, Self

from lbl._base.errors import DataError, LBLError
from lbl._io import zip_format
from lbl._io.blocks import BLOCK, BlockFile, Blocks, Damaged, peek
from lbl._io.compression import compression_of, decompress
from lbl._io.locations import shown
from lbl._io.parallel import decompress_on_threads, is_worth_threads
from lbl._io.reading import HEAD_SIZE, damage_as_error, open_seekable, read_bytes, spool
from lbl._io.sources import is_hidden, split_member

Member = tuple[str, Blocks | None]  # a name and the content; a link has none
Members = Generator[Member, None, None]
OpenTar = Any  # a `TarFile`, with attributes that its declared type lacks

_DEEPEST = 8  # levels of archives and compression
_MOST_NAMES_SHOWN = 10
_ABOUT_THE_ARCHIVE = re.compile(r"(?i)readme|licen[cs]e|meta\.json")
_OFFICE_MEMBERS = frozenset({"[Content_Types].xml", "mimetype"})
_ZIP_ENCRYPTED = 1  # a bit of a member's flags
_ZIP_MODE_SHIFT = 16  # a member's Unix mode is the upper half of its attributes
_TAR_MAGICS = (b"ustar\x0000", b"ustar  \0")
_TAR_MAGIC_PLACE = slice(257, 265)  # in a header
_TAR_BLOCK = 1 << 16  # bytes read from a member at a time


def _is_zip(head: bytes) -> bool:
    return head.startswith((zip_format.MEMBER_MAGIC, zip_format.END_MAGIC))


def _is_tar(head: bytes) -> bool:
    header = head[: tarfile.BLOCKSIZE]
    if b"\0" not in header:
        return False
    try:
        tarfile.TarInfo.frombuf(header, "utf-8", "replace")
    except tarfile.HeaderError:
        return header[_TAR_MAGIC_PLACE] in _TAR_MAGICS  # its first header is damaged
    return True


def is_packed(head: bytes) -> bool:
    """Returns whether these first bytes are those of a compressed file or an archive."""
    return compression_of(head) is not None or _is_zip(head) or _is_tar(head)


def _is_hidden(member: str) -> bool:
    return any(map(is_hidden, set(member.split("/")) - {".", ".."}))


def _has_other_bytes(archive: zipfile.ZipFile) -> bool:
    """zipfile passes over whatever stands before the last archive in a file, or after it."""
    assert archive.fp is not None
    archive.fp.seek(-zip_format.END_RECORD_SIZE - len(archive.comment), io.SEEK_END)
    first_offset = min((member.header_offset for member in archive.infolist()), default=0)
    return first_offset > 0 or archive.fp.read(len(zip_format.END_MAGIC)) != zip_format.END_MAGIC


class _StrictTarInfo(tarfile.TarInfo):
    """`tarfile` takes a missing or broken header for the archive's end. Only zeros are."""

    @classmethod
    def fromtarfile(cls, archive: OpenTar) -> Self:
        try:
            member = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            kind = type(error).__name__  # tarfile does not export these classes
            after_zeros = getattr(archive, "after_zeros", False)
            if kind == "EOFHeaderError" or (kind == "EmptyHeaderError" and after_zeros):
                archive.after_zeros = True
                raise
            fault = "has bad trailing bytes" if after_zeros else "is cut off or damaged"
            raise Damaged(f"the tar archive {fault} ({error})") from error
        archive.after_zeros = False
        return member


def _chosen_member(file: IO[bytes], archive: str, member: str) -> str:
    """Returns the name of the file to read from a zip archive: `member`, or else its only one."""
    names = [
        name for name, _ in _zip(file) if name == member or not _ABOUT_THE_ARCHIVE.search(name)
    ]
    if names.count(member) > 1:
        raise DataError(f"{shown(archive)} holds several files called {member}; unpack one")
    if member in names or (not member and len(names) == 1):
        return member or names[0]
    listing = ", ".join(names[:_MOST_NAMES_SHOWN]) or "no file"
    example = names[0] if names else "FILE"
    raise DataError(f"{shown(archive)} holds {listing}; name one, as in {shown(archive)}/{example}")


def one_file(name: str, is_wanted: Callable[[bytes], bool]) -> Blocks:
    """Yields a file's bytes, or those of the only file in a zip archive. If the archive has
    several, `archive.zip/member` names one. An archive whose first bytes `is_wanted` accepts is
    left packed."""
    archive, member = split_member(name)
    head, data = peek(read_bytes(archive), HEAD_SIZE)
    if not _is_zip(head) or is_wanted(head):
        yield from data
        return
    with open_seekable(archive, _is_zip, data=data) as file, damage_as_error(shown(archive)):
        chosen = _chosen_member(file, archive, member)
        for found, content in _zip(file):
            if found == chosen and content is not None:
                yield from content


def _failing(what: str) -> Blocks:
    """Returns blocks that raise `Damaged` once they are read."""
    raise Damaged(what)
    yield  # which makes this a generator


def unpack(
    name: str, blocks: Blocks, path: str | None, work_dir: str, threads: int, depth: int = 0
) -> Members:
    """Yields the name and the blocks of each file that is packed in `blocks`, or of the file itself
    if it is not packed. Each file must be read before the next is asked for. Damage to an archive
    comes as a file that cannot be read. `path` is where the same bytes lie on disk, if they do."""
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
        yield from unpack(name, blocks, None, work_dir, threads=1, depth=depth + 1)
    else:
        members = _zip_from(blocks, path, work_dir) if _is_zip(head) else _tar(blocks)
        with closing(members):
            yield from _unpack_members(name, members, work_dir, depth + 1)


def _unpack_members(archive: str, members: Members, work_dir: str, depth: int) -> Members:
    place = archive  # of any damage that is found next
    try:
        for member, content in members:
            name = f"{archive}/{member}"
            if content is None:
                yield name, None
            else:
                yield from unpack(name, content, None, work_dir, threads=1, depth=depth)
            place = f"{archive}, after the last line of {member}"
    except Damaged as damage:
        yield place, _failing(str(damage))


def _tar(blocks: Blocks) -> Members:
    is_broken = False

    def content(archive: OpenTar, member: tarfile.TarInfo) -> Blocks:
        nonlocal is_broken
        file = archive.extractfile(member)
        try:
            while block := file.read1(_TAR_BLOCK):
                yield block
        except (tarfile.TarError, Damaged) as error:
            is_broken = True  # whoever reads this member reports it
            raise Damaged(f"the tar archive is cut off or damaged ({error})") from error

    source = io.BufferedReader(BlockFile(blocks))
    archive: OpenTar
    try:
        with tarfile.open(None, "r|", source, tarinfo=_StrictTarInfo, ignore_zeros=True) as archive:
            while not is_broken and (member := archive.next()):
                archive.members.clear()  # tarfile would keep every header
                if _is_hidden(member.name):
                    continue
                name = member.name.removeprefix("./")
                if member.islnk() or member.issym():
                    yield name, None
                elif member.isfile():
                    yield name, content(archive, member)
    except tarfile.TarError as error:
        raise Damaged(f"the tar archive is cut off or damaged ({error})") from error


def _zip_content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Blocks:
    try:
        with archive.open(member) as file:
            while block := file.read(BLOCK):
                yield block
    except (LBLError, MemoryError):
        raise
    except Exception as error:  # each compression method has its own
        reason = "it needs a password" if member.flag_bits & _ZIP_ENCRYPTED else error
        raise Damaged(f"this member of the zip archive cannot be read ({reason})") from error


def _zip(source: str | IO[bytes]) -> Members:
    try:
        archive = zipfile.ZipFile(source)
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
        raise Damaged(f"the zip archive is cut off or damaged ({error})") from error
    with archive:
        if _OFFICE_MEMBERS.intersection(archive.namelist()):
            raise Damaged("this is an office document, not text; save it as text or CSV")
        for member in sorted(archive.infolist(), key=lambda item: item.filename.split("/")):
            if member.is_dir() or _is_hidden(member.filename):
                continue
            if stat.S_ISLNK(member.external_attr >> _ZIP_MODE_SHIFT):
                yield member.filename, None
            else:
                yield member.filename, _zip_content(archive, member)
        if _has_other_bytes(archive):
            raise Damaged("the zip archive has bad trailing bytes, or is several joined")


def _zip_from(blocks: Blocks, path: str | None, work_dir: str) -> Members:
    """A zip archive's table of contents is at its end, so a stream is copied to a file first."""
    if path:
        yield from _zip(path)
    else:
        with spool(blocks, "a zip archive", work_dir) as file:
            yield from _zip(file)
