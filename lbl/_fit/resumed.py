"""A run that was stopped, if the settings and the text are still its own."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from lbl._base.errors import DataError, UsageError
from lbl._corpus.documents import DocumentIds
from lbl._corpus.file_ids import placed_after
from lbl._corpus.vocabulary import VocabularyRule
from lbl._corpus.vocabulary_file import GivenCounts
from lbl._engine.settings import Settings, comparable
from lbl._fit.checkpoint import Checkpoint, RunInfo, asked_of
from lbl._fit.request import Request
from lbl._fit.summary import Summary
from lbl._model.state import State
from lbl._text.options import CorpusOptions

_MEND = "or start afresh with another checkpoint"


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value[: 1 if value[0] == value[1] else 2]))
    if isinstance(value, float):
        return f"{value:.9g}"
    return "not set" if value is None else repr(value)


class Resumed:
    def __init__(self, request: Request, checkpoint: Checkpoint, given: GivenCounts | None) -> None:
        self._checkpoint = checkpoint
        self._state, self._info = state, info = checkpoint.load(request.settings.work_dir)
        self._work_dir, text = request.settings.work_dir, request.text.settled()
        self.settings: Settings = state.settings
        if (outside := text.options.rules.outside) and state.rules.outside:
            rules = state.rules.with_function(outside.function)
            self._state = state = dataclasses.replace(state, rules=rules)
        ruled = text.with_rules(state.rules)
        options = dataclasses.replace(ruled.options, id_field=info.asked.get("id_field"))
        self.text = dataclasses.replace(ruled, options=options)
        asked = asked_of(request.settings, text.options)
        if not text.knows_rules:  # what was left out may yet come from a prepared corpus
            asked = {k: v for k, v in asked.items() if k in text.fixed or k not in text.options}
        changes = self._changes(asked)
        if not self._has_vocabulary(given):
            changes.append("the given vocabulary (--read-vocab) is not the same")
        if request.freeze != (state.frozen is not None):
            changes.append(f"freeze is {request.freeze}, but was {not request.freeze}")
        if changes:
            raise UsageError(
                f"cannot resume {checkpoint.name}: {'; '.join(changes)}; put that back, {_MEND}"
            )

    def _changes(self, asked: Mapping[str, Any]) -> list[str]:
        """A setting may be given as it was, or as what that came to."""
        used = asked_of(self.settings, self.text.options)
        before = comparable(Settings()) | self._info.asked  # an older file lacks newer settings
        return [
            f"{name} is {_shown(value)}, but was {_shown(used[name])}"
            for name, value in asked.items()
            if value not in (before.get(name, used[name]), used[name])
        ]

    def _has_vocabulary(self, counts: GivenCounts | None) -> bool:
        if counts is None:
            return not self._info.given_vocabulary
        given, own = counts.vocabulary(self._state.rules), self._state.vocabulary
        return given.words == own.words and np.array_equal(given.counts, own.counts)

    def vocabulary_rule(self, options: CorpusOptions) -> VocabularyRule:
        return VocabularyRule(self.settings.min_count, None, given=self._state.vocabulary)

    def starting_state(self, corpus: Summary, threads: int) -> tuple[State, RunInfo]:
        if change := self._checkpoint.text_change(self._info, corpus.fingerprint):
            raise DataError(
                f"cannot resume {self._checkpoint.name}: the corpus has changed: {change}; give "
                f"the same text, {_MEND}"
            )
        state, ids = self._state, self._state.document_ids
        settings = dataclasses.replace(state.settings, threads=threads, work_dir=self._work_dir)
        if settings.kind.has_documents:  # an id may be a path, and paths may change
            old = DocumentIds([ids.first(self._info.first_document)])
            ids, id_roots = placed_after(corpus.document_ids, old, state.id_roots)
            state = dataclasses.replace(state, id_roots=id_roots)
        return dataclasses.replace(state, settings=settings, document_ids=ids), self._info
