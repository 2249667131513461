"""a : b as c : ?, answered by the word whose unit vector is nearest to b - a + c."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from lbl._base.arrays import Floats
from lbl._evaluation.analogy_questions import NO_SECTION, Sections
from lbl._evaluation.folding import Forms, built_from_spelling, fold, forms_of, has_subwords
from lbl._evaluation.scores import Scores, percentage
from lbl._serving.neighbours import normalized, widened
from lbl._vectors.vectors import Vectors

DEFAULT_RESTRICT = 30000  # words
_WORDS_AT_ONCE = 1 << 15
_INPUTS_AT_ONCE = 1 << 9
_SYNTACTIC_PREFIX = "gram"  # of a section's name, as in word2vec's questions


class _Question(NamedTuple):
    """For each word, the rows that spell it in any letter case. The first row stands for it."""

    a: list[int]
    b: list[int]
    c: list[int]
    expected: list[int]


def _answers(units: Floats, n_candidates: int, questions: list[_Question]) -> list[int]:
    """Returns the row of each question's answer. That is one of the first `n_candidates` rows of
    `units`, and no spelling of a, b or c.

    Questions draw on few words. So each word's cosines are worked out once, and a question costs
    two additions for each candidate where a product would cost one for each component.
    """
    inputs = sorted({rows[0] for a, b, c, _ in questions for rows in (a, b, c)})
    if len(inputs) > _INPUTS_AT_ONCE:
        half = len(questions) // 2
        first_answers = _answers(units, n_candidates, questions[:half])
        return first_answers + _answers(units, n_candidates, questions[half:])

    best_rows = [-1] * len(questions)
    best_scores = [-np.inf] * len(questions)
    for first in range(0, n_candidates, _WORDS_AT_ONCE):
        candidates = units[first : min(first + _WORDS_AT_ONCE, n_candidates)]
        cosines = dict(zip(inputs, units[inputs] @ candidates.T, strict=True))
        for number, (a, b, c, _) in enumerate(questions):
            scores = cosines[b[0]] - cosines[a[0]]
            scores += cosines[c[0]]
            for row in (*a, *b, *c):
                if 0 <= row - first < len(scores):
                    scores[row - first] = -np.inf
            top = int(scores.argmax())
            if scores[top] > best_scores[number]:
                best_scores[number] = scores[top]
                best_rows[number] = first + top
    return best_rows


def _summary(correct: int, asked: int, total: int) -> Scores:
    accuracy = percentage(correct, asked)
    return {"accuracy": accuracy, "correct": correct, "asked": asked, "total": total}


def _pooled(summaries: Collection[Scores]) -> Scores:
    return _summary(
        correct=sum(summary["correct"] for summary in summaries),
        asked=sum(summary["asked"] for summary in summaries),
        total=sum(summary["total"] for summary in summaries),
    )


def _score_section(units: Floats, n_candidates: int, questions: list[_Question]) -> Scores:
    """A question is asked if its four words have rows, and the expected one is a candidate."""
    asked = [
        question for question in questions if all(question) and question.expected[0] < n_candidates
    ]
    answers = _answers(units, n_candidates, asked)
    hits = [answer in question.expected for answer, question in zip(answers, asked, strict=True)]
    return _summary(hits.count(True), len(asked), len(questions))


def _built_inputs(vectors: Vectors, sections: Sections, forms: Forms) -> dict[str, Floats]:
    """Returns vectors from subwords for the unknown words that stand as a, b or c."""
    inputs = dict.fromkeys(
        word for questions in sections.values() for words in questions for word in words[:3]
    )
    unknown = (word for word in inputs if fold(vectors, word) not in forms)
    return built_from_spelling(vectors, unknown)


def _pooled_by_kind(summaries: dict[str, Scores]) -> Scores:
    semantic = []
    syntactic = []
    for section, summary in summaries.items():
        if section.lower().startswith(_SYNTACTIC_PREFIX):
            syntactic.append(summary)
        elif section != NO_SECTION:
            semantic.append(summary)
    return {
        "semantic": _pooled(semantic),
        "syntactic": _pooled(syntactic),
        "overall": _pooled(summaries.values()),
    }


def score(vectors: Vectors, sections: Sections, restrict: int | None) -> Scores:
    """Returns the accuracy in each section, and pooled. Only the `restrict` most frequent words
    are used, or all if that is None."""
    forms = forms_of(vectors, restrict)
    units = normalized(widened(vectors.vectors()[:restrict]))
    n_candidates = len(units)

    # A restriction leaves out all rarer words, and so the unknown ones too.
    has_all_words = n_candidates == len(vectors.words)
    built = _built_inputs(vectors, sections, forms) if has_all_words else {}
    if built:
        forms |= {word: [row] for row, word in enumerate(built, n_candidates)}
        units = np.concatenate([units, normalized(np.array(list(built.values())))])

    def look_up(words: list[str]) -> _Question:
        return _Question._make([forms.get(fold(vectors, word), []) for word in words])

    summaries = {
        section: _score_section(units, n_candidates, list(map(look_up, questions)))
        for section, questions in sections.items()
    }
    scores: Scores = {"restrict": restrict, "vocabulary": n_candidates}
    if has_subwords(vectors):
        scores["built"] = len(built)
    scores["sections"] = summaries
    return scores | _pooled_by_kind(summaries)
