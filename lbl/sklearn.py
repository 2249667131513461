"""A scikit-learn transformer from texts to features. It needs the extra `lbl[sklearn]`."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any, cast

import numpy as np

from lbl._base.arrays import Floats
from lbl._base.errors import UsageError, UsageTypeError, import_extra, quoted, suggestion
from lbl._base.options import declared, defaults_of, show_parameters
from lbl._corpus.corpus import Corpus, text_of
from lbl._engine.architectures import MODELS
from lbl._engine.recipes import FOR_ITEMS
from lbl._engine.settings import RENAMED, Settings
from lbl._model.model import Model
from lbl._model.opening import opened, vectors_of
from lbl._text import frames
from lbl._text.options import RULES, CorpusOptions
from lbl._tokens.external import ExternalTokenizer
from lbl._trainer import Trainer
from lbl._vectors.vectors import Vectors

import_extra("sklearn", "sklearn")

from sklearn.base import (  # noqa: E402
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted  # noqa: E402

__all__ = ["TextEmbedder"]

# None leaves a setting to lbl, where its default depends on the text.
_SETTINGS = {f.name: None if f.name in FOR_ITEMS else f.default for f in declared(Settings)[1:]}
_OPTIONS = defaults_of(CorpusOptions)
_PARAMETERS = _SETTINGS | _OPTIONS


def _column_names(X: Any) -> list[Any] | None:
    if not hasattr(type(X), "columns"):
        return None
    return list(X.column_names if hasattr(X, "column_names") else X.columns)


def _documents(X: Any, has_fields: bool) -> Any:
    """Something to read twice, with a document for each row. A string is never a file's name."""
    if (
        isinstance(X, str | bytes | Mapping | Set)
        or not (isinstance(X, Iterable) or frames.is_table(X))
        or hasattr(X, "nnz")
    ):
        raise UsageTypeError(f"X must be a list of texts or of token lists, not {quoted(X)}")
    if hasattr(type(X), "columns"):
        if has_fields:
            return X
        if (width := len(cast(Any, X).columns)) != 1:
            raise UsageError(
                f"X has {width} columns; give the text's alone, or name it in text_field"
            )
        if hasattr(X, "column_names"):  # pyarrow's, whose `columns` are the values
            return list(frames.cells(cast(Any, X).columns[0]))
        return [row[0] for row in np.asarray(X, object)]
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] == 1:
        X = X[:, 0]
    return list(frames.cells(X))


class TextEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`fit` trains word vectors on the texts, and `transform` is `Model.embed`.

    `model` is the name of one of the five models. It may also be a `Model`, `Vectors` or a file of
    either, which `fit` then leaves as it is. The other parameters are `Trainer`'s settings, such as
    `dim`, and `Corpus`'s options, such as `tokenizer`. A missing value is an empty document.

    Attributes:
        model_: the `lbl.Model` or `lbl.Vectors`, once fitted.
    """

    def __init__(self, model: Any = "cbow-lbl", **parameters: Any) -> None:
        for name in parameters.keys() - _PARAMETERS.keys():
            hint = suggestion(RENAMED.get(name, name), _PARAMETERS)
            raise UsageTypeError(f"TextEmbedder has no parameter {name!r}{hint}")
        self.model = model
        for name, value in (_PARAMETERS | parameters).items():
            setattr(self, name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        tags.non_deterministic = vars(self)["threads"] != 1
        tags.requires_fit = not isinstance(self.model, Model | Vectors)
        return tags

    def __sklearn_clone__(self) -> TextEmbedder:
        """Nothing changes a parameter, and a segmenter's method cannot be copied."""
        twin = type(self)(**self.get_params(deep=False))
        twin.__dict__.update(
            {n: copy.deepcopy(v) for n, v in vars(self).items() if n.startswith("_sklearn")}
        )
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if callable(own := state["tokenizer"]):
            state["tokenizer"] = ExternalTokenizer.of(own).import_name() or own
        return state

    def _changed(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in defaults}
        return {
            name: value
            for name, value in values.items()
            if type(value) is not type(defaults[name]) or value != defaults[name]
        }

    def _corpus(self, documents: Any, options: Mapping[str, Any]) -> Corpus:
        if merging := options.keys() & {"events", "id_field", "leading_id"}:
            raise UsageError(
                f"TextEmbedder has a document for each row, so leave out {min(merging)}"
            )
        return Corpus(iter(documents) if isinstance(documents, list) else documents, **options)

    def _rows(self, X: Any) -> Any:
        return _documents(X, vars(self)["text_field"] is not None)

    @property
    def _trains(self) -> bool:
        """A mistyped name is left to `Trainer`, which lists the right ones."""
        if not isinstance(name := self.model, str):
            return False
        return name.lower() in MODELS or not ({".", "/"} & set(name) or os.path.exists(name))

    def fit(self, X: Any, y: Any = None) -> TextEmbedder:
        """`y` is not used."""
        self._fit(self._rows(X))
        self._note_column(X)
        return self

    def _fit(self, documents: Any) -> None:
        settings, corpus = (
            self._changed(_SETTINGS),
            self._corpus(documents, self._changed(_OPTIONS)),
        )
        if self._trains:
            self.model_: Model | Vectors = Trainer(self.model, progress=False, **settings).train(
                corpus
            )
            return
        model = opened(self.model)
        for name in sorted(settings.keys() - {"threads", "work_dir"}):
            if not isinstance(model, Model) or settings[name] != model.settings[name]:
                raise UsageError(f"the model is trained already, so {name} cannot apply")
        if rules := vectors_of(model)._contents.rules():
            text_of(corpus).for_model(rules)  # which refuses other rules
        self.model_ = model

    def _note_column(self, X: Any) -> None:
        self._columns = _column_names(X)

    def _fitted(self) -> Model | Vectors:
        if not hasattr(self, "model_") and isinstance(self.model, Model | Vectors):
            return self.model
        check_is_fitted(self)
        return self.model_

    @property
    def _n_features_out(self) -> int:
        return int(vectors_of(self._fitted())._contents.embedder().vectors.shape[1])

    def transform(self, X: Any) -> Floats:
        """A row of `dim` numbers for each text."""
        fitted = getattr(self, "_columns", None)
        given = _column_names(X)
        if fitted and len(fitted) == 1 and given not in (None, fitted):
            raise UsageError(f"X has the columns {quoted(given)}, but had {quoted(fitted)} in fit")
        return self._features(self._rows(X))

    def _features(self, documents: Any) -> Floats:
        model, options = self._fitted(), self._changed(_OPTIONS)
        if self._trains:  # the model has its rules, and needs no file of them again
            options = {n: v for n, v in options.items() if n not in RULES or n == "tokenizer"}
        where = {name: getattr(self, name) for name in ("threads", "work_dir")}
        is_plain = not options and isinstance(documents, list)
        features = model.embed(documents if is_plain else self._corpus(documents, options), **where)
        if len(features) != len(documents):
            raise UsageError("some rows were skipped or merged, so the features would not match X")
        return features

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        documents = self._rows(X)  # X may be a generator
        self._fit(documents)
        self._note_column(X)
        return self._features(documents)


show_parameters(TextEmbedder.__init__, _PARAMETERS)
