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

# These kinds give no warning. They say what was read.
PLAIN = "plain text"
FIELDS = "records with fields"
PREPARED = "a prepared corpus"
BARE = "texts without fields"

_MOST_LISTED = 25  # subjects in a message's {all}
_MOST_FIRST = 3  # subjects in a message's {first}


class Remark(NamedTuple):
    """One thing that a reader has noticed."""

    kind: str  # one of this module's constants
    subject: str  # such as a file's name, or a record's place and fault
    how: str = ""  # how the subject is read, for the log

    @property
    def is_about_format(self) -> bool:
        """Whether it only tells how a source is read, and of nothing that is wrong."""
        return self.kind in (PLAIN, FIELDS, BARE, PREPARED)

    def is_fatal(self, errors: str) -> bool:
        """Returns whether this remark ends the reading, given the option `errors`."""
        return self.kind in (BROKEN_RECORD, BROKEN_FILE) and errors != "skip"


@dataclass
class Remarks:
    """A tally of remarks: how many there are of each kind, and their first distinct subjects."""

    counts: Counter[str] = field(default_factory=Counter)
    subjects: dict[str, list[str]] = field(default_factory=dict)

    def add(self, kind: str, *subjects: str, count: int = 1) -> None:
        """Counts `count` remarks of one kind, about these subjects."""
        self.counts[kind] += count
        known = self.subjects.get(kind, [])
        if len(known) <= _MOST_LISTED:  # one more than is listed shows that there are more
            self.subjects[kind] = list(dict.fromkeys([*known, *subjects]))

    @classmethod
    def sum(cls, parts: list[Remarks]) -> Remarks:
        """Returns one tally of all the remarks in `parts`."""
        total = cls()
        for part in parts:
            for kind, count in part.counts.items():
                total.add(kind, *part.subjects[kind], count=count)
        return total

    @property
    def has_text(self) -> bool:
        """Whether any text was read, and not only prepared corpora."""
        return any(self.counts[kind] for kind in (PLAIN, FIELDS, BARE))

    def message(self, kind: str) -> str:
        """Returns the warning for all remarks of one kind."""
        subjects = self.subjects[kind]
        listed = ", ".join(subjects[:_MOST_LISTED])
        if len(subjects) > _MOST_LISTED:
            listed += " and more"
        first = " | ".join(subjects[:_MOST_FIRST])
        return kind.format(count=self.counts[kind], first=first, all=listed)

    def warn(self) -> None:
        """Gives one warning for each kind of trouble that was met."""
        for kind in _WARNINGS:
            if self.counts[kind]:
                warn(self.message(kind))
