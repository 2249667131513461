"""A run that was stopped, if the settings and the text are still its own."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from lbl._checkpoint import Checkpoint, Fingerprint
from lbl._errors import DataError, UsageError
from lbl._reading.documents import DocumentIds
from lbl._reading.options import CorpusOptions
from lbl._reading.reader import Reading
from lbl._settings import Settings, comparable
from lbl._starting.start import Start
from lbl._vocabulary import Vocabulary

_MEND = "or start afresh with another checkpoint"


def asked_of(settings: Settings, options: CorpusOptions) -> dict[str, Any]:
    """All that must stay the same for a run to be resumed, but for the text."""
    asked = comparable(settings) | dataclasses.asdict(options.rules)
    asked["id_field"] = options.id_field
    return {name: value for name, value in asked.items() if name not in ("threads", "work_dir")}


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value[: 1 if value[0] == value[1] else 2]))
    if isinstance(value, float):
        return f"{value:.9g}"
    return "not set" if value is None else repr(value)


class Resumed:
    def __init__(
        self,
        checkpoint: Checkpoint,
        settings: Settings,
        options: CorpusOptions,
        vocabulary: Vocabulary | None,
        ranks: int,
    ) -> None:
        self._name, self._ranks = checkpoint.name, ranks
        self._state, self._course = checkpoint.load()
        self.settings = dataclasses.replace(self._state.settings, work_dir=settings.work_dir)
        self.options = dataclasses.replace(
            options,
            id_field=self._course.asked.get("id_field"),
            **dataclasses.asdict(self._state.rules),
        )
        changes = self._changes(asked_of(settings, options))
        if not self._has_vocabulary(vocabulary):
            changes.append("the given vocabulary (--read-vocab) is not the same")
        if ranks != self._course.ranks and not self._course.finished:
            changes.append(f"the number of ranks (--mpi) is {ranks}, but was {self._course.ranks}")
        if changes:
            raise UsageError(
                f"cannot resume {self._name}: {'; '.join(changes)}; put that back, {_MEND}"
            )

    def _changes(self, asked: Mapping[str, Any]) -> list[str]:
        """A setting may be given as it was, or as what that came to."""
        before, used = self._course.asked, asked_of(self.settings, self.options)
        return [
            f"{name} is {_shown(value)}, but was {_shown(used[name])}"
            for name, value in asked.items()
            if value not in (before.get(name, value), used[name])
        ]

    def _has_vocabulary(self, given: Vocabulary | None) -> bool:
        if given is None:
            return not self._course.given_vocabulary
        own = self._state.vocabulary
        return given.words == own.words and np.array_equal(given.counts, own.counts)

    def _refuse_other_text(self, now: Fingerprint) -> None:
        before = self._course.corpus
        assert before is not None
        differences = {
            "words_read": f"it has {now.words_read:,} words, but had {before.words_read:,}",
            "documents": f"it has {now.documents:,} documents, but had {before.documents:,}",
            "counts_digest": "it is as long, but has other words",
            "order_digest": "it has the same words, but in another order or other documents",
        }
        if self._ranks != self._course.ranks:
            del differences["order_digest"]
        elif self._ranks > 1:
            differences["order_digest"] += ", or in files that the ranks share out differently"
        for name, difference in differences.items():
            if now[name] != before[name]:
                raise DataError(
                    f"cannot resume {self._name}: the corpus has changed: {difference}; give the "
                    f"same text, {_MEND}"
                )

    def start(self, reading: Reading, threads: int) -> Start:
        state, counts_digest = self._state, reading.table.digest()
        tokens, _ = reading.finish(state.vocabulary.words, threads)
        self._refuse_other_text(Fingerprint.of(reading, counts_digest, tokens, threads))
        state.settings = dataclasses.replace(self.settings, threads=threads)
        if state.settings.kind.has_documents:  # an id may be a path, and paths may change
            earlier = state.document_ids.first(self._course.first_document)
            state.document_ids = DocumentIds([earlier, *reading.ids.batches])
            state.document_ids.refuse_repeats()
        return Start(state, tokens, self._course)
