"""The MSR Sentence Completion Challenge, from its two tables."""

from __future__ import annotations

import math
import string
from typing import NamedTuple

from lbl._base.errors import DataError, UsageError, quoted, warn
from lbl._evaluation.folding import built_from_spelling
from lbl._evaluation.scores import Scores, percentage
from lbl._model.completion import GAP
from lbl._model.model import Model
from lbl._text.options import CorpusOptions
from lbl._text.small_files import read_lines, split_rows
from lbl._vectors.vectors import Vectors


class Question(NamedTuple):
    """A sentence with a gap, the word that belongs there, and the other candidates."""

    sentence: str
    answer: str
    impostors: list[str]


class _Row(NamedTuple):
    place: str  # for messages
    cells: list[str]  # of which the first is the id


class _Table(NamedTuple):
    header: list[str]  # empty if there is none
    rows: dict[str, _Row]  # by id


def _letter(cell: str) -> str:
    """Returns "a" for "A", "a)" or "(a)"."""
    return cell.lower().strip("()")


def _read_table(name: str, options: CorpusOptions | None) -> _Table:
    lines = list(read_lines(name, options))
    header: list[str] = []
    rows: dict[str, _Row] = {}
    for place, cells in split_rows(lines, ",\t;", least_width=2):
        id = cells[0]
        if not rows and not header and id.lower() == "id":
            header = list(map(_letter, cells))
        elif id not in rows:
            rows[id] = _Row(place, cells)
        elif rows[id].place != place:
            raise DataError(f"{place}: the id {quoted(id)} is used twice")
    return _Table(header, rows)


def _candidates(row: _Row, header: list[str]) -> dict[str, str]:
    """Checks a question's row, and returns its candidates by their letters."""
    letters = header[2:] or string.ascii_lowercase
    candidates = {
        letter: cell
        for letter, cell in zip(letters, row.cells[2:], strict=False)
        if len(letter) == 1 and cell
    }
    if len(candidates) < 2 or len(GAP.findall(row.cells[1])) != 1:
        raise DataError(
            f"{row.place}: expected an id, a sentence with one _____, and candidates a), b), ..."
        )
    return candidates


def _right_letter(row: _Row, candidates: dict[str, str]) -> str:
    """Checks an answer's row, and returns its letter."""
    if len(row.cells) != 2 or _letter(row.cells[1]) not in candidates:
        raise DataError(f"{row.place}: expected an id and one of {', '.join(candidates)}")
    return _letter(row.cells[1])


def read_questions(
    questions_name: str, answers_name: str, options: CorpusOptions | None = None
) -> list[Question]:
    """Returns the questions of one file, joined by id with the answers of the other. `options` say
    how the files are decoded."""
    table = _read_table(questions_name, options)
    answers = _read_table(answers_name, options).rows
    questions = []
    for id, row in table.rows.items():
        candidates = _candidates(row, table.header)
        if id not in answers:
            raise DataError(f"{row.place}: {answers_name} has no answer for the id {quoted(id)}")
        letter = _right_letter(answers.pop(id), candidates)
        answer = candidates.pop(letter)
        questions.append(Question(row.cells[1], answer, impostors=list(candidates.values())))
    if not questions:
        raise DataError(f"{questions_name} has no questions")
    if answers:
        warn(f"{len(answers):,} answer(s) in {answers_name} have no question in {questions_name}")
    return questions


def score(model: Model | Vectors, questions: list[Question]) -> Scores:
    """Returns the accuracy of `Model.complete`, and how many of the words the model knows. Every
    question counts, and one whose answer is an unknown word, or only ties, is wrong."""
    if not isinstance(model, Model):
        raise UsageError(
            "completion needs the model's probabilities, which a file of vectors lacks; evaluate "
            "the file that --save-model or Model.save writes"
        )
    n_correct = 0
    n_known_answers = 0
    context_is_known: list[bool] = []  # for each word around a gap
    unknown: set[str] = set()
    for sentence, answer, impostors in questions:
        fits = dict(model.complete(sentence, [answer, *impostors]))
        if fits[answer] > -math.inf:
            n_known_answers += 1
        if fits[answer] > max(fits[impostor] for impostor in impostors):
            n_correct += 1
        context = GAP.sub(" ", sentence)
        context_is_known.extend(word in model for word in model.tokenize(context))
        words = model.tokenize(" ".join([context, answer, *impostors]))
        unknown.update(word for word in words if word not in model)

    scores: Scores = {
        "accuracy": percentage(n_correct, len(questions)),
        "correct": n_correct,
        "total": len(questions),
        "known": n_known_answers,
    }
    if model.settings.subwords:
        scores["built"] = len(built_from_spelling(model._served, unknown))
    scores["context_coverage"] = percentage(context_is_known.count(True), len(context_is_known))
    return scores
