"""a : b as c : ?, answered by the word whose unit vector is nearest to b - a + c."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import DataError
from lbl._evaluation.folding import built_from_spelling, fold, forms_of, has_subwords
from lbl._serving.neighbours import normalized, widened
from lbl._text.options import CorpusOptions
from lbl._text.small_files import read_lines, split_rows
from lbl._vectors.vectors import Vectors

Sections = dict[str, list[list[str]]]
_NO_SECTION = "(no section)"
_WORD_COLUMN = re.compile(r"(word|w)[ _]?[1-4a-d]|target|answer|expected|solution")
_WORDS_AT_ONCE, _INPUTS_AT_ONCE = 1 << 15, 1 << 9


def _from_table(lines: list[tuple[str, str]]) -> Sections:
    """The words are in the last four columns, and a column before them may name the section."""
    rows = list(split_rows(lines, ",;\t", least_width=4))
    names = [cell.lower() for cell in rows[0][1]]
    words = [column for column, name in enumerate(names) if _WORD_COLUMN.fullmatch(name)]
    has_header = len(words) >= 3 or names[-4:] == list("abcd")
    words = words if len(words) == 4 else list(range(len(names)))[-4:]
    sections: Sections = {}
    for place, row in rows[has_header:]:
        if not any(question := [row[column] for column in words]):
            continue
        if len(question) != 4 or not all(question) or (len(row) > 4 and not has_header):
            raise DataError(f"{place}: expected four words, or a header such as word1,...,word4")
        labels = [
            c
            for n, c in enumerate(row)
            if n not in words and c and not c.replace(".", "").isdecimal()
        ]
        sections.setdefault(labels[0].lstrip(": ") if labels else _NO_SECTION, []).append(question)
    return sections


def _from_lines(lines: list[tuple[str, str]]) -> Sections:
    sections: Sections = {}
    section = _NO_SECTION
    for place, line in lines:
        words = line.split()
        if "\t" in line.strip():
            words = [word.strip() for word in line.split("\t") if word.strip()]
        elif len(words) != 4 and re.search("[,;]", line):
            words = [word.strip() for word in re.split("[,;]", line) if word.strip()]
        if line.lstrip().startswith(":"):
            section = line.strip()[1:].strip(" \t,;")
        elif words:
            if len(words) != 4:
                raise DataError(f"{place}: expected four words, not {len(words)}")
            sections.setdefault(section, []).append(words)
    return sections


def read_questions(name: str, options: CorpusOptions | None = None) -> Sections:
    lines = [
        line for line in read_lines(name, options) if line[1].strip() and line[1].lstrip()[0] != "#"
    ]
    has_sections = any(line.lstrip()[0] == ":" for _, line in lines)
    is_table = (
        lines and not has_sections and all(max(map(line.count, ",;\t")) >= 3 for _, line in lines)
    )
    if not (sections := _from_table(lines) if is_table else _from_lines(lines)):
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


def score(vectors: Vectors, sections: Sections, restrict: int | None) -> dict[str, Any]:
    forms, units = forms_of(vectors, restrict), normalized(widened(vectors.vectors()[:restrict]))
    candidates, built, results = len(units), {}, {}
    if candidates == len(vectors.words):  # a restriction leaves out all rarer words
        given = (word for part in sections.values() for words in part for word in words[:3])
        if built := built_from_spelling(
            vectors, (w for w in dict.fromkeys(given) if fold(vectors, w) not in forms)
        ):
            forms |= {word: [row] for row, word in enumerate(built, candidates)}
            units = np.concatenate([units, normalized(np.array(list(built.values())))])
    for section, questions in sections.items():
        spelled = ([forms.get(fold(vectors, word), []) for word in words] for words in questions)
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
        **({"built": len(built)} if has_subwords(vectors) else {}),
        "sections": results,
        "semantic": _pooled(r for name, r in named.items() if not name.lower().startswith("gram")),
        "syntactic": _pooled(r for name, r in named.items() if name.lower().startswith("gram")),
        "overall": _pooled(results.values()),
    }
