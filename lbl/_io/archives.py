"""Opens compressed files and archives, to any sensible depth, down to the files inside."""

from __future__ import annotations

import io
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

from lbl._base.errors import DataError, LBLError
from lbl._io.blocks import BLOCK, BlockFile, Blocks, Damaged, peek
from lbl._io.compression import compression_of, decompress
from lbl._io.locations import shown
from lbl._io.parallel import decompress_on_threads, is_worth_threads
from lbl._io.reading import open_seekable, read_bytes, spool
from lbl._io.sources import is_hidden

Members = Iterator[tuple[str, Blocks]]
_DEEPEST = 8


def _is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_tar(head: bytes) -> bool:
    if b"\0" not in head[: tarfile.BLOCKSIZE]:
        return False
    try:
        tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return head[257:265] in (
            b"ustar\x0000",
            b"ustar  \0",
        )  # with a first header that is cut or damaged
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
    archive, member = name, None
    if (found := re.fullmatch(r"(?i)(.+?\.zip)/(.+)", name)) and not os.path.isdir(found[1]):
        archive, member = found.groups()
    head, data = peek(read_bytes(archive), 64)
    if not _is_zip(head) or is_wanted(head):
        yield from data
        return
    with open_seekable(archive, _is_zip, data=data) as file:
        try:
            packed = zipfile.ZipFile(file)
            names = [n for n in packed.namelist() if not n.endswith("/") and not _is_hidden(n)]
            names = [n for n in names if not re.search(r"(?i)readme|licen[cs]e|meta\.json", n)]
            if member not in names and (member or len(names) != 1):
                raise DataError(
                    f"{shown(archive)} holds {', '.join(names[:10]) or 'no file'}; name one, as in "
                    f"{shown(archive)}/{names[0] if names else 'FILE'}"
                )
            with packed.open(member or names[0]) as content:
                yield from iter(lambda: content.read(BLOCK), b"")
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise DataError(f"{shown(archive)}: the zip archive cannot be read ({error})") from None


class Unpacker:
    """`on_damage(place, what)` may raise. If it returns, the rest of that archive is skipped."""

    def __init__(
        self,
        work_dir: str,
        on_damage: Callable[[str, str], None],
        on_link: Callable[[str], None],
        threads: int = 1,
    ) -> None:
        self._threads = threads
        self._work_dir, self._on_damage, self._on_link = work_dir, on_damage, on_link

    def files(self, name: str, blocks: Blocks, path: str | None = None, depth: int = 0) -> Members:
        """Each file must be read before the next is asked for. `path` says where the same bytes
        lie on disk, which spares a zip archive a copy."""
        head, blocks = peek(blocks, tarfile.BLOCKSIZE)
        if not is_packed(head):
            yield name, blocks
        elif depth == _DEEPEST:
            self._on_damage(name, f"archives are nested over {_DEEPEST} deep")
        elif compression := compression_of(head):
            if path and self._threads > 1 and is_worth_threads(compression, path):
                blocks = decompress_on_threads(compression, path, self._threads)
            else:
                blocks = decompress(compression, blocks)
            yield from self.files(name, blocks, None, depth + 1)
        else:
            members = self._zip(name, blocks, path) if _is_zip(head) else self._tar(name, blocks)
            place = name
            try:
                for member, content in members:
                    yield from self.files(f"{name}/{member}", content, None, depth + 1)
                    place = f"{name}, after the last line of {member}"
            except Damaged as damage:
                self._on_damage(place, str(damage))

    def _tar(self, name: str, blocks: Blocks) -> Members:
        broken = False

        def content(file: Any) -> Blocks:
            nonlocal broken
            try:
                while block := file.read1(1 << 16):
                    yield block
            except (tarfile.TarError, Damaged) as error:
                broken = True  # whoever reads this member reports it
                raise Damaged(f"the tar archive is cut off or damaged ({error})") from error

        source = io.BufferedReader(BlockFile(blocks))
        try:
            with tarfile.open(
                fileobj=source, mode="r|", tarinfo=_StrictTarInfo, ignore_zeros=True
            ) as archive:
                while not broken and (member := archive.next()):
                    archive.members.clear()  # type: ignore[attr-defined]
                    if _is_hidden(member.name):
                        continue
                    if member.isfile():
                        yield member.name.removeprefix("./"), content(archive.extractfile(member))
                    elif member.islnk() or member.issym():
                        self._on_link(f"{name}/{member.name}")
        except tarfile.TarError as error:
            raise Damaged(f"the tar archive is cut off or damaged ({error})") from error

    def _zip(self, name: str, blocks: Blocks, path: str | None) -> Members:
        def content(member: zipfile.ZipInfo) -> Blocks:
            try:
                with archive.open(member) as file:
                    while block := file.read(BLOCK):
                        yield block
            except (LBLError, MemoryError):
                raise
            except Exception as error:  # each compression method has its own
                reason = "it needs a password" if member.flag_bits & 1 else error
                raise Damaged(
                    f"this member of the zip archive cannot be read ({reason})"
                ) from error

        with ExitStack() as stack:
            try:
                # The table of contents is at the end, so a stream must be kept first.
                source = path or stack.enter_context(spool(blocks, "a zip archive", self._work_dir))
                archive = stack.enter_context(zipfile.ZipFile(source))
            except LBLError:
                raise
            except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
                raise Damaged(f"the zip archive is cut off or damaged ({error})") from error
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                raise Damaged("this is an office document, not text; save it as text or CSV")
            for member in sorted(archive.infolist(), key=lambda item: item.filename.split("/")):
                if member.is_dir() or _is_hidden(member.filename):
                    continue
                if member.external_attr >> 28 == 0xA:
                    self._on_link(f"{name}/{member.filename}")
                else:
                    yield member.filename, content(member)
            if _has_other_bytes(archive):
                raise Damaged("the zip archive has bad trailing bytes, or is several joined")
