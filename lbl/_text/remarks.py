"""What reading has to say besides the text. Each kind of remark is the wording of its warning."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from lbl._base.errors import warn

BROKEN_RECORD = "skipped {count:,} broken record(s). The first: {first}"
BROKEN_FILE = "skipped {count:,} file(s), from where they are unreadable. The first: {first}"
EMPTY_FIELD = "{first}; name the field with the text in text_field (--text-field)"
LINK = "links inside archives are not followed: {all}"
REPLACED = "U+FFFD stands for what could not be decoded in {all}; --encoding may mend that"
UNSEGMENTED = (
    "the text of {all} looks unsegmented: with no spaces, whole phrases count as words; give a "
    "word segmenter as the tokenizer (--tokenizer)"
)
_WARNINGS = (BROKEN_RECORD, BROKEN_FILE, EMPTY_FIELD, LINK, REPLACED, UNSEGMENTED)
PLAIN, FIELDS, BARE = "plain text", "records with fields", "texts without fields"  # what was read


class Remark(NamedTuple):
    kind: str
    subject: str
    how: str = ""  # the subject is read, for the log

    def is_fatal(self, errors: str) -> bool:
        return self.kind in (BROKEN_RECORD, BROKEN_FILE) and errors != "skip"


@dataclass
class Remarks:
    """How many there are of each kind, and the first subjects."""

    counts: Counter[str] = field(default_factory=Counter)
    subjects: dict[str, list[str]] = field(default_factory=dict)

    def add(self, kind: str, *subjects: str, count: int = 1) -> None:
        self.counts[kind] += count
        if len(known := self.subjects.get(kind, [])) <= 25:
            self.subjects[kind] = list(dict.fromkeys([*known, *subjects]))

    @classmethod
    def sum(cls, parts: list[Remarks]) -> Remarks:
        total = cls()
        for part in parts:
            for kind, count in part.counts.items():
                total.add(kind, *part.subjects[kind], count=count)
        return total

    @property
    def has_text(self) -> bool:
        """As against prepared corpora alone."""
        return any(self.counts[kind] for kind in (PLAIN, FIELDS, BARE))

    def message(self, kind: str) -> str:
        subjects = self.subjects[kind]
        names = ", ".join(subjects[:25]) + " and more" * (len(subjects) > 25)
        return kind.format(count=self.counts[kind], first=" | ".join(subjects[:3]), all=names)

    def warn(self) -> None:
        for kind in filter(self.counts.get, _WARNINGS):
            warn(self.message(kind))
