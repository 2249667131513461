"""Signs that bytes are not the text that they are taken for."""

from __future__ import annotations

import re

_OTHER_FILES = re.compile(
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a|\x7fELF|PAR1\x15|ARROW1\0|SQLite format 3\0|\x93NUMPY"
    rb"|\xd0\xcf\x11\xe0|7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|\x89HDF|\x80[\x04\x05]\x95"
)
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\v\f\r\x1b"))
_ASCII = bytes(range(128))
# Whole words of high bytes, as in Cyrillic, Greek, Arabic and East Asian encodings; some of the
# last have a low second byte. Western text has its high bytes one or two at a time.
_FOREIGN_RUN = re.compile(rb"(?:[\x80-\xff][\x40-\x7e]?){4,}")
_UNSPACED = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff]{8,}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20,}"
)


def _count(data: bytes, these: bytes) -> int:
    return len(data) - len(data.translate(None, these))


def is_other_file(head: bytes) -> bool:
    return _OTHER_FILES.match(head) is not None


def looks_escaped(head: bytes) -> bool:
    """ISO-2022 spells Japanese and Korean in ASCII, between escape sequences."""
    return re.search(rb"\x1b\$[B@)]", head) is not None


def looks_binary(head: bytes) -> bool:
    """A few control characters are just separators. UTF-16 and UTF-32 have them in every second
    byte, and binary data has them among bytes that are not UTF-8."""
    head = head[: 1 << 14]
    controls = _count(head, _CONTROLS)
    if controls < 4:
        return False
    if any(
        _count(half, _CONTROLS + b"\t\n\v\f\r") > 0.7 * len(half)
        for half in (head[::2], head[1::2])
    ):
        return True
    strays = head.decode(errors="replace").count("\ufffd")
    return controls > len(head) / 200 and strays > len(head) / 20


def looks_foreign(block: bytes, strays: int) -> bool:
    """Whether a block with this many bytes that are not UTF-8 is in another script's encoding."""
    high = len(block) - _count(block, _ASCII)
    if strays < 6 or strays < high / 4 or high < len(block) / 25:
        return False
    runs = b"".join(_FOREIGN_RUN.findall(block)).translate(None, _ASCII)
    varied = len(set(runs) - set(range(0x80, 0xA1))) >= 4  # not just dashes and quotation marks
    return varied and (len(runs) > high / 2 or (strays > 1000 and strays > len(block) / 4))


def looks_unsegmented(text: bytes) -> bool:
    middle = len(text) // 2
    sample = text[max(middle - 4096, 0) : middle + 4096].decode(errors="ignore")
    return not sample.isascii() and sum(map(len, _UNSPACED.findall(sample))) > len(sample) / 5
