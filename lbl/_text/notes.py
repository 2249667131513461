"""What went wrong while reading: raised at once, or gathered into one warning of each kind."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from lbl._base.errors import DataError, warn
from lbl._text.lookalikes import lookalike
from lbl._text.options import CorpusOptions
from lbl._tokens.tokenizer import LONGEST_TOKEN

STRAY_BYTES = "bytes that are not UTF-8 were read as Windows-1252"
REPLACED = "characters that could not be decoded were read as U+FFFD"
_MOST_NAMES = 25
_UNSPACED = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff]{8,}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20,}"
)


def _some(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    more = len(unique) - _MOST_NAMES
    return ", ".join(unique[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")


class Notes:
    """One job's notes. Those of all jobs are added up in the corpus's order."""

    def __init__(self, errors: str) -> None:
        self.errors = errors
        self.repairs: dict[str, Counter[str]] = {}  # kind of repair -> file -> count
        self.first_repairs: dict[str, Callable[[], str]] = {}
        self.skipped: Counter[str] = Counter()  # by "record" or "file"
        self.first_skips: list[str] = []
        self.unsegmented: list[str] = []
        self.links: list[str] = []
        self.empty_fields: list[str] = []  # a message for each file
        self.lookalikes: dict[str, list[str]] = {}  # files, by what they look like
        self.too_long = 0
        self.formats: set[str] = set()
        self.has_text = False  # as against prepared corpora alone
        self.prepared: dict[str, CorpusOptions] = {}  # by the corpus's name

    def look_at(self, name: str, text: bytes | memoryview) -> None:
        """Notice a script that is written without spaces."""
        self.has_text = True
        middle = len(text) // 2
        sample = str(text[max(middle - 4096, 0) : middle + 4096], "utf-8", "ignore")
        if sample.isascii() or name in self.unsegmented[-1:]:
            return
        if sum(map(len, _UNSPACED.findall(sample))) > len(sample) / 5:
            self.unsegmented.append(name)

    def look_at_head(self, name: str, head: bytes) -> None:
        if what := lookalike(head):
            self.lookalikes.setdefault(what, []).append(name)

    def problem(self, place: str, what: str, unit: str = "record") -> None:
        """Returns only if the caller is to skip the record, or the rest of the file."""
        if self.errors != "skip":
            lost = "this record" if unit == "record" else "the rest of this file"
            raise DataError(f'{place}: {what}; or errors="skip" (--errors skip) leaves out {lost}')
        self.skipped[unit] += 1
        if len(self.first_skips) < 3:
            self.first_skips.append(f"{place}: {what}")

    def repair(self, kind: str, name: str, place: Callable[[], str], count: int) -> None:
        """Finding a line's number can be slow, so `place` is called for one repair at most."""
        if self.errors == "strict":
            what = "bytes that are not UTF-8" if kind == STRAY_BYTES else "undecodable characters"
            raise DataError(
                f'{place()}: {what}; name the encoding (--encoding), or use errors="repair"'
            )
        self.repairs.setdefault(kind, Counter())[name] += count
        self.first_repairs.setdefault(kind, place)

    def add(self, other: Notes) -> None:
        for kind, files in other.repairs.items():
            self.repairs.setdefault(kind, Counter()).update(files)
            self.first_repairs.setdefault(kind, other.first_repairs[kind])
        self.skipped.update(other.skipped)
        self.first_skips = (self.first_skips + other.first_skips)[:3]
        self.unsegmented += other.unsegmented
        self.links += other.links
        self.empty_fields += other.empty_fields
        for what, names in other.lookalikes.items():
            self.lookalikes.setdefault(what, []).extend(names)
        self.too_long += other.too_long
        self.formats |= other.formats
        self.has_text |= other.has_text
        self.prepared |= other.prepared

    def warn(self, options: CorpusOptions | None = None) -> None:
        for message in self._messages(options or CorpusOptions()):
            warn(message)

    def _messages(self, options: CorpusOptions) -> Iterator[str]:
        for kind, files in self.repairs.items():
            first = self.first_repairs[kind]()
            yield (
                f"{files.total():,} {kind}, first at {first}; in {_some(files)}; if that is wrong, "
                "name the encoding (--encoding)"
            )
        if self.skipped:
            units = {
                "record": "broken record(s)",
                "file": "file(s), from where they are unreadable",
            }
            counts = " and ".join(f"{n:,} {units[unit]}" for unit, n in self.skipped.items())
            yield f"skipped {counts}. The first: {' | '.join(self.first_skips)}"
        if self.too_long:
            yield f"dropped {self.too_long:,} token(s) of over {LONGEST_TOKEN:,} bytes"
        if self.unsegmented:
            yield (
                f"the text of {_some(self.unsegmented)} looks unsegmented: with no spaces, "
                "whole phrases count as words; run a word segmenter over it first"
            )
        if (options.text_field or options.id_field) and self.formats == {"text"}:
            yield (
                "text_field and id_field were not used, as all input was read as plain text; check "
                "the names, or set format (--format)"
            )
        for what, names in self.lookalikes.items():
            yield f'{_some(names)} looks like {what}. To read it as it is, set format="text"'
        if self.empty_fields:
            more = len(self.empty_fields) - 1
            yield self.empty_fields[0] + f". So it is in {more:,} more file(s)" * bool(more)
        if self.links:
            yield f"links inside archives are not followed: {_some(self.links)}"
