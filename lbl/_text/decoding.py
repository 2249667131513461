"""From one file's bytes to valid UTF-8."""

from __future__ import annotations

import codecs
import itertools
import re
from collections.abc import Callable, Iterator
from typing import IO

from lbl._base.errors import DataError
from lbl._io.blocks import BLOCK, Blocks, Damaged, peek, read_errors
from lbl._text._bytes import count_line_ends, is_utf8
from lbl._text.notes import REPLACED, STRAY_BYTES, Notes

HEAD = 1 << 16  # bytes that decide a file's encoding and format

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_SURROGATE = re.compile("[\ud800-\udfff]")
# Text seldom has these. chardet takes half a second to load, so clean text is not shown to it.
_UNUSUAL = re.compile(rb"\A%PDF|[\0-\x08\x1b]")
_NOT_LATIN = re.compile("[\u0370-\u1dff\u2e80-\ud7ff]")
_UNFINISHED = re.compile(rb"([\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")
_NAME_IT = "name its encoding with --encoding (encoding=)"


def encoding_of(head: bytes, given: str | None) -> tuple[str | None, int]:
    """The encoding, or None if nothing names one, and the length of the byte order mark."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding, len(mark)
    if given in ("utf-16", "utf-32"):
        return given + ("-be" if head[::2].count(0) > head[1::2].count(0) else "-le"), 0
    return "utf-8" if given == "utf-8-sig" else given, 0


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """The five bytes that Windows-1252 leaves unused become spaces."""
    assert isinstance(error, UnicodeDecodeError)
    strays = error.object[error.start : error.end]
    return strays.decode("cp1252", "replace").replace("\ufffd", " "), error.end


codecs.register_error(_REPAIR := "lbl-windows-1252", _as_windows_1252)


def _count_strays(data: bytes) -> int:
    return 0 if is_utf8(data) else len(data) - len(data.decode(errors="ignore").encode())


def _is_garbled(data: bytes) -> bool:
    """Whether too much of it is not UTF-8 for a repair to go without saying."""
    return _count_strays(data) > max(5, len(data) / 25) or data.count(0) > len(data) / 2


def is_clean(data: bytes) -> bool:
    """Whether it is UTF-8 that `Decoder` would pass on as it is."""
    return is_utf8(data) and not data.startswith(codecs.BOM_UTF8) and not _UNUSUAL.search(data)


def refusal(sample: bytes, encoding: str | None) -> str | None:
    """Why these bytes cannot be read as text. The guess is chardet's. Text in Latin letters is
    repaired and not refused, since guesses among its encodings are seldom right."""
    garbled, unusual = _is_garbled(sample := sample[:HEAD]), len(_UNUSUAL.findall(sample))
    if not garbled and not unusual:
        return None
    import chardet

    guess = chardet.detect(sample)
    found, kind, strays = guess["encoding"], guess["mime_type"], _count_strays(sample)
    if found is None and kind != "application/octet-stream":
        return f"this is not text but {kind}, and no --encoding would make it so"
    if encoding is not None:
        return None
    if found and found != "utf-8" and guess["confidence"] > (0.12 if garbled else 0.9):
        text = sample.decode(found, "ignore")
        if len(text) < 0.9 * len(sample) or len(_NOT_LATIN.findall(text)) > strays / 2:
            return f"this is not text, or is in another encoding, such as {found}; {_NAME_IT}"
    is_binary = found is None or b"\0\0" in sample
    if (garbled and is_binary) or (
        (garbled or (is_binary and strays)) and unusual > len(sample) / 100
    ):
        return f"this is not text, or is in an unusual encoding; {_NAME_IT}"
    return None


def encode(text: str, notes: Notes, name: str, place: Callable[[], str]) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        text, count = _SURROGATE.subn("\ufffd", text)
        notes.repair(REPLACED, name, place, count)
        return text.encode()


class Decoder:
    """Counts lines as it goes, to say where a fault is. For a part of a file, `lines_before`
    counts those before it, and is only called for a message."""

    def __init__(self, name: str, notes: Notes, lines_before: Callable[[], int] = int) -> None:
        self._name, self._notes, self._lines_before = name, notes, lines_before
        self._lines, self._after_cr = 0, False
        self.cut_short = False  # by a fault that has been reported

    def _place(self, before: bytes = b"") -> Callable[[], str]:
        line = 1 + self._lines + count_line_ends(before, self._after_cr)
        return lambda: f"{self._name}, line {line + self._lines_before()}"

    def _counted(self, blocks: Blocks) -> Blocks:
        try:
            for block in filter(None, blocks):
                self._lines += count_line_ends(block, self._after_cr)
                self._after_cr = block.endswith(b"\r")
                yield block
        except Damaged as damage:
            self.cut_short = True
            self._notes.problem(self._place()(), str(damage), "file")

    def whole(self, blocks: Blocks, given: str | None) -> Blocks:
        head, blocks = peek(blocks, HEAD)
        encoding, mark = encoding_of(head, given)
        if mark:
            blocks = itertools.chain([next(blocks)[mark:]], blocks)
        if reason := refusal(head, encoding):
            self.cut_short = True
            self._notes.problem(self._name, reason, "file")
            return iter(())
        return self.part(blocks, encoding)

    def part(self, blocks: Blocks, encoding: str | None) -> Blocks:
        if encoding is None or encoding == "utf-8":
            return self._counted(self._repaired(blocks, sure=encoding is not None))
        return self._counted(self._transcoded(blocks, encoding))

    def text_file(self, file: IO[str]) -> Blocks:
        """For a file that its owner has opened as text."""

        def blocks() -> Blocks:
            try:
                with read_errors(self._name):
                    while text := file.read(BLOCK):
                        text = text if self._lines else text.removeprefix("\ufeff")
                        yield encode(text, self._notes, self._name, self._place())
            except UnicodeError as error:
                raise DataError(
                    f"{self._name}: {error}; pass its path, or open it in binary mode"
                ) from error

        return self._counted(blocks())

    def _repaired(self, blocks: Blocks, sure: bool) -> Blocks:
        held = b""
        for block in blocks:
            block = held + block
            unfinished = _UNFINISHED.search(block, max(len(block) - 3, 0))
            block, held = (
                (block[: unfinished.start()], unfinished[0]) if unfinished else (block, b"")
            )
            yield block if is_utf8(block) else self._repair(block, sure)
        if held:
            yield self._repair(held, sure)

    def _repair(self, block: bytes, sure: bool) -> bytes:
        try:
            return block.decode().encode()
        except UnicodeDecodeError as error:
            first = error.start
        if not sure and _is_garbled(block) and (reason := refusal(block[first:], None)):
            raise Damaged(reason)
        self._notes.repair(
            STRAY_BYTES, self._name, self._place(block[:first]), _count_strays(block)
        )
        return block.decode(errors=_REPAIR).encode()

    def _transcoded(self, blocks: Blocks, encoding: str) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(encoding)()
        for block in itertools.chain(filter(None, blocks), [b""]):
            state, decoder.errors = decoder.getstate(), "strict"
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeError:
                decoder.setstate(state)
                decoder.errors = "replace"
                text = decoder.decode(block, final=not block)
                count = text.count("\ufffd")
                if count > 8 + len(text) / 20:
                    raise Damaged(f"this is not {encoding}; {_NAME_IT}") from None
                before = text.partition("\ufffd")[0].encode(errors="replace")
                self._notes.repair(REPLACED, self._name, self._place(before), count)
            yield encode(text, self._notes, self._name, self._place())
