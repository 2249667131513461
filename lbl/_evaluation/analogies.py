"""a : b as c : ?, answered by the word whose unit vector is nearest to b - a + c."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import DataError
from lbl._evaluation.subject import Subject
from lbl._model.neighbours import normalized
from lbl._text.small_files import read_lines

Sections = dict[str, list[list[str]]]
_NO_SECTION = "(no section)"
_WORDS_AT_ONCE, _INPUTS_AT_ONCE = 1 << 15, 1 << 9


def read_questions(name: str) -> Sections:
    sections: Sections = {}
    section = _NO_SECTION
    for place, line in read_lines(name):
        words = line.split()
        if "\t" in line.strip():
            words = [word.strip() for word in line.split("\t") if word.strip()]
        if line.lstrip().startswith(":"):
            section = line.strip()[1:].strip()
        elif words and not words[0].startswith("#"):
            if len(words) != 4:
                raise DataError(f"{place}: expected four words, not {len(words)}")
            sections.setdefault(section, []).append(words)
    if not sections:
        raise DataError(f"{name} has no questions")
    return sections


def _answers(units: Floats, candidates: int, questions: list[list[list[int]]]) -> list[int]:
    """Each question is the rows that spell a, b and c, none of which may be the answer.
    Only the first rows are `candidates`.

    Questions draw on few words. So each word's cosines are worked out once, and a question costs
    two additions for each candidate where a product would cost one for each component.
    """
    inputs = sorted({rows[0] for question in questions for rows in question})
    if len(inputs) > _INPUTS_AT_ONCE:
        half = len(questions) // 2
        return [
            row
            for part in (questions[:half], questions[half:])
            for row in _answers(units, candidates, part)
        ]
    best = [(-np.inf, -1)] * len(questions)
    for first in range(0, candidates, _WORDS_AT_ONCE):
        cosines = dict(
            zip(inputs, units[inputs] @ units[first:candidates][:_WORDS_AT_ONCE].T, strict=True)
        )
        for number, (a, b, c) in enumerate(questions):
            scores = cosines[b[0]] - cosines[a[0]]
            scores += cosines[c[0]]
            for row in (*a, *b, *c):
                if 0 <= row - first < len(scores):
                    scores[row - first] = -np.inf
            top = int(scores.argmax())
            if scores[top] > best[number][0]:
                best[number] = scores[top], first + top
    return [row for _, row in best]


def _summary(correct: int, asked: int, total: int) -> dict[str, Any]:
    accuracy = 100 * correct / asked if asked else None
    return {"accuracy": accuracy, "correct": correct, "asked": asked, "total": total}


def _pooled(parts: Iterable[dict[str, Any]]) -> dict[str, Any]:
    parts = list(parts)
    return _summary(*(sum(part[key] for part in parts) for key in ("correct", "asked", "total")))


def score(subject: Subject, sections: Sections, restrict: int | None) -> dict[str, Any]:
    forms, units = subject.forms(restrict), normalized(subject.vectors[:restrict])
    candidates, built, results = len(units), {}, {}
    if candidates == len(subject.words):  # a restriction leaves out all rarer words
        given = (word for part in sections.values() for words in part for word in words[:3])
        if built := subject.spelled(
            w for w in dict.fromkeys(given) if subject.fold(w) not in forms
        ):
            forms |= {word: [row] for row, word in enumerate(built, candidates)}
            units = np.concatenate([units, normalized(np.array(list(built.values())))])
    for section, questions in sections.items():
        spelled = ([forms.get(subject.fold(word), []) for word in words] for words in questions)
        asked = [question for question in spelled if all(question) and question[3][0] < candidates]
        answers = _answers(units, candidates, [question[:3] for question in asked])
        correct = sum(
            answer in question[3] for answer, question in zip(answers, asked, strict=True)
        )
        results[section] = _summary(correct, len(asked), len(questions))
    named = {name: result for name, result in results.items() if name != _NO_SECTION}
    return {
        "restrict": restrict,
        "vocabulary": candidates,
        **({"built": len(built)} if subject.has_subwords else {}),
        "sections": results,
        "semantic": _pooled(r for name, r in named.items() if not name.lower().startswith("gram")),
        "syntactic": _pooled(r for name, r in named.items() if name.lower().startswith("gram")),
        "overall": _pooled(results.values()),
    }
