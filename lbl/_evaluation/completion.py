"""The MSR Sentence Completion Challenge, from its two tables."""

from __future__ import annotations

import math
import string
from typing import Any, NamedTuple

from lbl._base.errors import DataError, UsageError, quoted, warn
from lbl._evaluation.folding import built_from_spelling
from lbl._model.completion import GAP
from lbl._model.model import Model
from lbl._text.options import CorpusOptions
from lbl._text.small_files import read_lines, split_rows
from lbl._vectors.vectors import Vectors


class Question(NamedTuple):
    sentence: str
    answer: str
    impostors: list[str]


def _table(
    name: str, options: CorpusOptions | None
) -> tuple[list[str], dict[str, tuple[str, list[str]]]]:
    """The header, if there is one, and each row with its place under its id."""
    lines = list(read_lines(name, options))
    header: list[str] = []
    rows: dict[str, tuple[str, list[str]]] = {}
    for place, row in split_rows(lines, ",\t;", least_width=2):
        if not rows and not header and row[0].lower() == "id":
            header = [cell.lower().strip("()") for cell in row]
        elif rows.setdefault(row[0], (place, row))[0] != place:
            raise DataError(f"{place}: the id {quoted(row[0])} is used twice")
    return header, rows


def read_questions(
    questions_name: str, answers_name: str, options: CorpusOptions | None = None
) -> list[Question]:
    (header, rows), (_, answers) = _table(questions_name, options), _table(answers_name, options)
    questions = []
    for id, (place, row) in rows.items():
        letters = header[2:] or string.ascii_lowercase
        choices = {
            k: cell for k, cell in zip(letters, row[2:], strict=False) if len(k) == 1 and cell
        }
        if len(choices) < 2 or len(GAP.findall(row[1])) != 1:
            raise DataError(
                f"{place}: expected an id, a sentence with one _____, and candidates a), b), ..."
            )
        if id not in answers:
            raise DataError(f"{place}: {answers_name} has no answer for the id {quoted(id)}")
        answer_place, answer = answers.pop(id)
        if len(answer) != 2 or (letter := answer[1].lower().strip("()")) not in choices:
            raise DataError(f"{answer_place}: expected an id and one of {', '.join(choices)}")
        questions.append(Question(row[1], choices.pop(letter), list(choices.values())))
    if not questions:
        raise DataError(f"{questions_name} has no questions")
    if answers:
        warn(f"{len(answers):,} answer(s) in {answers_name} have no question in {questions_name}")
    return questions


def score(model: Model | Vectors, questions: list[Question]) -> dict[str, Any]:
    """Every question counts. One whose answer is an unknown word, or only ties, is wrong."""
    if not isinstance(model, Model):
        raise UsageError(
            "completion needs the model's probabilities, which a file of vectors lacks; evaluate "
            "the file that --save-model or Model.save writes"
        )
    correct = known = 0
    context: list[bool] = []
    unknown: set[str] = set()
    for sentence, answer, impostors in questions:
        scores = dict(model.complete(sentence, [answer, *impostors]))
        known += scores[answer] > -math.inf
        correct += scores[answer] > max(scores[impostor] for impostor in impostors)
        context += (word in model for word in model.tokenize(GAP.sub(" ", sentence)))
        words = model.tokenize(" ".join([GAP.sub(" ", sentence), answer, *impostors]))
        unknown.update(word for word in words if word not in model)
    return {
        "accuracy": 100 * correct / len(questions),
        "correct": correct,
        "total": len(questions),
        "known": known,
        **(
            {"built": len(built_from_spelling(model._served, unknown))}
            if model.settings.subwords
            else {}
        ),
        "context_coverage": 100 * sum(context) / len(context) if context else None,
    }
