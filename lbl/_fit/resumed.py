"""Goes on with a run that was stopped, if the settings and the text are still its own."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lbl._base.errors import DataError, UsageError
from lbl._corpus.documents import DocumentIds
from lbl._corpus.file_ids import placed_after
from lbl._corpus.text import Text
from lbl._corpus.vocabulary import VocabularyRule
from lbl._corpus.vocabulary_file import GivenCounts
from lbl._engine.settings import Settings, comparable
from lbl._fit.checkpoint import OR_AFRESH, Checkpoint
from lbl._fit.request import Request
from lbl._fit.run import Run
from lbl._fit.run_info import asked_of
from lbl._fit.survey import Survey
from lbl._text.options import CorpusOptions


def _shown(value: object) -> str:
    """Returns a setting as a user would type it."""
    if isinstance(value, list):
        first, second = value
        return str(first) if first == second else f"{first},{second}"
    if isinstance(value, float):
        return f"{value:.9g}"
    return "not set" if value is None else repr(value)


class Resumed:
    """A `StartingPoint`. `given_counts` is the user's own vocabulary, if there is one."""

    def __init__(
        self, request: Request, checkpoint: Checkpoint, given_counts: GivenCounts | None
    ) -> None:
        self._checkpoint = checkpoint
        self._work_dir = request.settings.work_dir
        snapshot, self._info = checkpoint.load(self._work_dir)
        self._stored = snapshot.draft
        self._inheritance = snapshot.inheritance
        self.settings: Settings = self._stored.settings

        given_text = request.text.settled()
        external = given_text.options.rules.external
        if external and self._stored.corpus.rules.external:
            self._stored = self._stored.with_tokenizer(external.function)
        text = given_text.with_rules(self._stored.corpus.rules)
        id_field = self._info.asked.get("id_field")
        id_field = None if id_field is None else str(id_field)
        self.text = replace(text, options=replace(text.options, id_field=id_field))

        changes = self._changed_settings(request.settings, given_text)
        if not self._has_vocabulary(given_counts):
            changes.append("the given vocabulary (--read-vocab) is not the same")
        if request.freeze != (self._inheritance.frozen is not None):
            changes.append(f"freeze is {request.freeze}, but was {not request.freeze}")
        if changes:
            raise UsageError(
                f"cannot resume {checkpoint.name}: {'; '.join(changes)}; put that back, {OR_AFRESH}"
            )

    def _changed_settings(self, settings: Settings, text: Text) -> list[str]:
        """Returns a phrase for each change. A setting may be given as it was asked for at first,
        or as what tuning made of that."""
        asked = asked_of(settings, text.options)
        if not text.knows_rules:  # what was left out may yet come from a prepared corpus
            for name in text.options.keys() - text.fixed:
                asked.pop(name, None)
        used = asked_of(self.settings, self.text.options)
        at_first = comparable(Settings()) | self._info.asked  # an older file lacks newer settings
        return [
            f"{name} is {_shown(value)}, but was {_shown(used[name])}"
            for name, value in asked.items()
            if value not in (at_first.get(name, used[name]), used[name])
        ]

    def _has_vocabulary(self, counts: GivenCounts | None) -> bool:
        if counts is None:
            return not self._info.given_vocabulary
        given = counts.vocabulary(self._stored.corpus.rules)
        own = self._stored.corpus.vocabulary
        return given.words == own.words and np.array_equal(given.counts, own.counts)

    def vocabulary_rule(self, options: CorpusOptions) -> VocabularyRule:
        return VocabularyRule(self.settings.min_count, None, given=self._stored.corpus.vocabulary)

    def start(self, survey: Survey, threads: int) -> Run:
        assert survey.fingerprint
        if change := self._checkpoint.text_change(self._info, survey.fingerprint):
            raise DataError(
                f"cannot resume {self._checkpoint.name}: the corpus has changed: {change}; give "
                f"the same text, {OR_AFRESH}"
            )
        stored = self._stored
        corpus = replace(stored.corpus, inputs=survey.summary.inputs)
        if stored.settings.architecture.has_documents:  # an id may be a path, and paths may change
            earlier = DocumentIds([corpus.document_ids.first(self._info.first_document)])
            ids, id_roots = placed_after(survey.summary.document_ids, earlier, corpus.id_roots)
            corpus = replace(corpus, document_ids=ids, id_roots=id_roots)
        return Run(
            info=self._info,
            settings=replace(stored.settings, threads=threads, work_dir=self._work_dir),
            recipe=stored.recipe,
            corpus=corpus,
            inheritance=self._inheritance,
            is_untaught=~survey.is_taught,
            parameters=stored.parameters,
            history=list(stored.history),
            refined=stored.refined,
            subwords=stored.subwords,
            topics=stored.topics,
            saved_in=self._checkpoint.name if self._info.finished else None,
        )
