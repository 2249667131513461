"""The MSR Sentence Completion Challenge, from its two tables."""

from __future__ import annotations

import csv
import math
import string
from collections.abc import Iterator
from typing import Any, NamedTuple

from lbl._completion import GAP
from lbl._errors import DataError, UsageError
from lbl._evaluation.subject import Subject
from lbl._files.text import read_lines


class Question(NamedTuple):
    sentence: str
    candidates: list[str]
    answer: str


def _rows(name: str) -> Iterator[tuple[str, list[str]]]:
    """The rows of a table whose first column is `id`, with or without that header."""
    lines = list(read_lines(name))
    first = next((line for _, line in lines if line.strip()), "")
    reader = csv.reader(
        (line for _, line in lines), delimiter=max(",\t;", key=first.count), skipinitialspace=True
    )
    seen: set[str] = set()
    try:
        for cells in reader:
            place, row = lines[reader.line_num - 1][0], [cell.strip() for cell in cells]
            while row and not row[-1]:
                row.pop()
            if row and row[0] in seen:
                raise DataError(f"{place}: the id {row[0]!r} is used twice")
            if row and (seen or row[0].lower() != "id"):
                seen.add(row[0])
                yield place, row
    except csv.Error as error:
        raise DataError(f"{lines[reader.line_num - 1][0]}: {error}") from error


def read_questions(questions_name: str, answers_name: str) -> list[Question]:
    answers = {}
    for place, row in _rows(answers_name):
        if len(row) != 2:
            raise DataError(f"{place}: expected an id and a letter")
        answers[row[0]] = place, row[1].lower().strip("()")
    questions = []
    for place, row in _rows(questions_name):
        if len(row) < 4 or len(GAP.findall(row[1])) != 1:
            raise DataError(f"{place}: expected an id, a sentence with one _____, and candidates")
        if row[0] not in answers:
            raise DataError(f"{place}: {answers_name} has no answer for the id {row[0]!r}")
        answer_place, letter = answers[row[0]]
        choices = dict(zip(string.ascii_lowercase, row[2:], strict=False))
        if letter not in choices:
            raise DataError(f"{answer_place}: the answer must be one of {', '.join(choices)}")
        questions.append(Question(row[1], row[2:], choices[letter]))
    if not questions:
        raise DataError(f"{questions_name} has no questions")
    return questions


def score(subject: Subject, questions: list[Question]) -> dict[str, Any]:
    """Every question counts. One whose answer is an unknown word, or only ties, is wrong."""
    if subject.model is None:
        raise UsageError(
            "completion needs the model's probabilities, which a file of vectors lacks; evaluate "
            "the file that --save-model or Model.save writes"
        )
    correct = known = 0
    for sentence, candidates, answer in questions:
        scores = dict(subject.model.complete(sentence, candidates))
        right = scores.pop(answer)
        known += right > -math.inf
        correct += right > max(scores.values(), default=-math.inf)
    total = len(questions)
    return {"accuracy": 100 * correct / total, "correct": correct, "total": total, "known": known}
