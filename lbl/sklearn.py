"""A scikit-learn transformer from texts to features. It needs the extra `lbl[sklearn]`."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeGuard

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

Rows = Any  # a user's X: texts, token lists, or a table of pandas, polars or pyarrow
Parameters = dict[str, Any]  # a user's values, which `Trainer` and `Corpus` check
Tags = Any  # scikit-learn has no types

# None leaves a setting to lbl, where its default depends on the text.
_SETTINGS = {
    field.name: None if field.name in FOR_ITEMS else field.default
    for field in declared(Settings)
    if field.name != "model"
}
_OPTIONS = defaults_of(CorpusOptions)
_PARAMETERS = _SETTINGS | _OPTIONS
_SETTINGS_OF_ANY_CALL = ("threads", "work_dir")  # which apply to a trained model too
_OPTIONS_THAT_MERGE_ROWS = {"events", "id_field", "leading_id"}


def _has_columns(X: Rows) -> bool:
    return hasattr(type(X), "columns")


def _is_arrow_table(table: Rows) -> bool:
    """Such a table's `columns` are its values, and not their names."""
    return hasattr(table, "column_names")


def _column_names(X: Rows) -> list[object] | None:
    if not _has_columns(X):
        return None
    return list(X.column_names if _is_arrow_table(X) else X.columns)


def _check_rows(X: object) -> None:
    has_rows = isinstance(X, Iterable) or frames.is_table(X)
    is_sparse_matrix = hasattr(X, "nnz")
    if not has_rows or is_sparse_matrix or isinstance(X, str | bytes | Mapping | Set):
        raise UsageTypeError(f"X must be a list of texts or of token lists, not {quoted(X)}")


def _only_column(table: Rows) -> list[object]:
    width = len(table.columns)
    if width != 1:
        raise UsageError(f"X has {width} columns; give the text's alone, or name it in text_field")
    if _is_arrow_table(table):
        return list(frames.cells(table.columns[0]))
    return [row[0] for row in np.asarray(table, object)]


def _documents(X: Rows, has_fields: bool) -> Rows:
    """Returns a list with a document for each row, or the table itself if the options name its
    fields. Either can be read twice."""
    _check_rows(X)
    if _has_columns(X):
        return X if has_fields else _only_column(X)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] == 1:
        X = X[:, 0]
    return list(frames.cells(X))


def _corpus(documents: Rows, options: Parameters) -> Corpus:
    if merging := options.keys() & _OPTIONS_THAT_MERGE_ROWS:
        raise UsageError(f"TextEmbedder has a document for each row, so leave out {min(merging)}")
    # An iterator's strings are never taken for the names of files.
    source = iter(documents) if isinstance(documents, list) else documents
    return Corpus(source, **options)


def _is_name_to_train(model: object) -> TypeGuard[str]:
    """Tells the name of a model from a trained model or its file. A mistyped name counts as a
    name, so that `Trainer` lists the right ones."""
    if not isinstance(model, str):
        return False
    if model.lower() in MODELS:
        return True
    is_path = "." in model or "/" in model or os.path.exists(model)
    return not is_path


def _check_trained(model: Model | Vectors, settings: Parameters, corpus: Corpus) -> None:
    """Refuses settings and rules for tokens that differ from those of a trained model."""
    for name in sorted(settings.keys() - _SETTINGS_OF_ANY_CALL):
        if not isinstance(model, Model) or settings[name] != model.settings[name]:
            raise UsageError(f"the model is trained already, so {name} cannot apply")
    if rules := vectors_of(model)._contents.rules():
        text_of(corpus).for_model(rules)  # which refuses other rules


class TextEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`fit` trains word vectors on the texts, and `transform` is `Model.embed`.

    `model` is the name of one of the five models. It may also be a `Model`, `Vectors` or a file of
    either, which `fit` then leaves as it is. The other parameters are `Trainer`'s settings, such as
    `dim`, and `Corpus`'s options, such as `tokenizer`. A missing value is an empty document.

    Attributes:
        model_: the `lbl.Model` or `lbl.Vectors`, once fitted.
    """

    def __init__(self, model: object = "cbow-lbl", **parameters: object) -> None:
        for name in parameters.keys() - _PARAMETERS.keys():
            hint = suggestion(RENAMED.get(name, name), _PARAMETERS)
            raise UsageTypeError(f"TextEmbedder has no parameter {name!r}{hint}")
        self.model = model
        for name, value in (_PARAMETERS | parameters).items():
            setattr(self, name, value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        tags.non_deterministic = vars(self)["threads"] != 1
        tags.requires_fit = not isinstance(self.model, Model | Vectors)
        return tags

    def __sklearn_clone__(self) -> TextEmbedder:
        """Shares the parameters, since nothing changes one, and a segmenter's method cannot be
        copied."""
        twin = type(self)(**self.get_params(deep=False))
        for name, value in vars(self).items():
            if name.startswith("_sklearn"):  # such as what `set_output` has chosen
                setattr(twin, name, copy.deepcopy(value))
        return twin

    def __getstate__(self) -> dict[str, object]:
        state = dict(super().__getstate__())
        if callable(tokenizer := state["tokenizer"]):
            state["tokenizer"] = ExternalTokenizer.of(tokenizer).import_name() or tokenizer
        return state

    def _changed(self, defaults: Mapping[str, object]) -> Parameters:
        """Returns those of these parameters whose values are not the defaults."""
        values = {name: getattr(self, name) for name in defaults}
        return {
            name: value
            for name, value in values.items()
            if type(value) is not type(defaults[name]) or value != defaults[name]
        }

    def _documents_of(self, X: Rows) -> Rows:
        return _documents(X, has_fields=vars(self)["text_field"] is not None)

    def fit(self, X: Rows, y: object = None) -> TextEmbedder:
        """Trains on the texts, or opens a model that is trained already. `y` is not used."""
        self._fit(self._documents_of(X))
        self._columns = _column_names(X)
        return self

    def _fit(self, documents: Rows) -> None:
        settings = self._changed(_SETTINGS)
        corpus = _corpus(documents, self._changed(_OPTIONS))
        model: Model | Vectors
        if _is_name_to_train(self.model):
            model = Trainer(self.model, progress=False, **settings).train(corpus)
        else:
            model = opened(self.model)
            _check_trained(model, settings, corpus)
        self.model_ = model

    def _fitted(self) -> Model | Vectors:
        if not hasattr(self, "model_") and isinstance(self.model, Model | Vectors):
            return self.model
        check_is_fitted(self)
        return self.model_

    @property
    def _n_features_out(self) -> int:
        return int(vectors_of(self._fitted())._contents.embedder().vectors.shape[1])

    def transform(self, X: Rows) -> Floats:
        """Returns a row of `dim` numbers for each text."""
        fitted = getattr(self, "_columns", None)
        given = _column_names(X)
        if fitted and len(fitted) == 1 and given not in (None, fitted):
            raise UsageError(f"X has the columns {quoted(given)}, but had {quoted(fitted)} in fit")
        return self._features(self._documents_of(X))

    def _features(self, documents: Rows) -> Floats:
        model = self._fitted()
        options = self._changed(_OPTIONS)
        if _is_name_to_train(self.model):  # the model has its rules, and needs no file of them
            options = {
                name: value
                for name, value in options.items()
                if name not in RULES or name == "tokenizer"
            }
        is_plain_list = not options and isinstance(documents, list)
        source = documents if is_plain_list else _corpus(documents, options)
        settings = {name: getattr(self, name) for name in _SETTINGS_OF_ANY_CALL}
        features = model.embed(source, **settings)
        if len(features) != len(documents):
            raise UsageError("some rows were skipped or merged, so the features would not match X")
        return features

    def fit_transform(self, X: Rows, y: object = None) -> Floats:
        """Fits, and returns the features of the same texts. `X` is read only once, so it may be a
        generator."""
        documents = self._documents_of(X)
        self._fit(documents)
        self._columns = _column_names(X)
        return self._features(documents)


show_parameters(TextEmbedder.__init__, _PARAMETERS)
