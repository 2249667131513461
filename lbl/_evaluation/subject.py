"""The vectors under test, wherever they come from."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lbl._base.arrays import Floats
from lbl._base.errors import UnknownKeyError, UsageError, UsageTypeError, quoted
from lbl._base.labels import escape
from lbl._base.options import path
from lbl._base.system import default_work_dir
from lbl._io.archives import one_file
from lbl._io.blocks import peek
from lbl._io.locations import shown
from lbl._io.reading import is_plain_file, spool
from lbl._model import model_file
from lbl._model.model import Model
from lbl._model.queries import WordSpace, nearest_spellings
from lbl._model.word2vec_reader import is_numpys, read_vectors
from lbl._text.options import CorpusOptions
from lbl._tokens.rules import Rules


@dataclass(frozen=True)
class Subject:
    words: list[str]
    vectors: Floats
    rules: Rules
    model: Model | None = None
    kind: str | None = None

    @property
    def has_subwords(self) -> bool:
        return self.model is not None and bool(self.model.settings.subwords)

    def spelled(self, words: Iterable[str]) -> dict[str, Floats]:
        """Vectors for those of these unknown words that subwords can build, by folded word."""
        built: dict[str, Floats] = {}
        if self.model is not None and self.has_subwords:
            is_lower = all(word == word.lower() for word in self.words)
            for word in dict.fromkeys(words):
                with suppress(KeyError):
                    vector = self.model._vector(word.lower() if is_lower else word, self.kind)
                    built.setdefault(self.fold(word), vector)
        return built

    def space(self) -> WordSpace:
        if self.model is not None:
            return self.model._space(self.kind)
        index = {word: row for row, word in reversed(list(enumerate(self.words)))}

        def find(word: str) -> int | None:
            forms = word, self.rules.normalize(word), "_".join(word.split()), escape(word)
            return next((index[form] for form in forms if form in index), None)

        def vector(word: str) -> Floats:
            if (row := find(word)) is None:
                hint = functools.partial(nearest_spellings, word, self.words)
                raise UnknownKeyError(f"{quoted(word)} is not in the vocabulary", hint)
            found: Floats = self.vectors[row]
            return found

        return WordSpace(self.words, self.vectors, find, vector)

    def fold(self, word: str) -> str:
        """Questions ignore letter case, by upper case as in gensim."""
        return self.rules.normalize(word).upper()

    def forms(self, limit: int | None = None) -> dict[str, list[int]]:
        """The rows that spell each folded word, most frequent first."""
        rows: dict[str, list[int]] = {}
        for row, word in enumerate(self.words[:limit]):
            rows.setdefault(self.fold(word), []).append(row)
        return rows


def open_subject(
    given: Any, kind: str | None = None, options: CorpusOptions | None = None
) -> Subject:
    if isinstance(given, Subject):
        return given
    if isinstance(given, str | os.PathLike):
        name = path("vectors", given)
        head, data = peek(one_file(name, is_numpys), 64)
        if head.startswith(model_file.MAGIC) and model_file.begins_one(head):
            if is_plain_file(name) and not name.lower().endswith(".zip"):
                given = Model.load(name)
            else:
                wanted = data if model_file.begins_one(head) else iter([head])
                with spool(wanted, f"a copy of {shown(name)}", default_work_dir()) as file:
                    given = Model(model_file.read(file, shown(name))[0])
        elif kind is None:
            return Subject(*read_vectors(shown(name), data, options), Rules())
    if isinstance(given, Model):
        return Subject(given.words, given.vectors(kind), given._state.rules, given, kind)
    if kind is not None:
        raise UsageError(
            f"only a saved model has kinds of vectors to choose from, not {quoted(given)}"
        )
    if hasattr(given, "index_to_key"):
        return Subject(list(map(str, given.index_to_key)), given.vectors, Rules())
    raise UsageTypeError(f"expected a Model, a KeyedVectors or a path, not {type(given).__name__}")
