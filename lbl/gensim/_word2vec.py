"""gensim's `Word2Vec`, and all that the other two classes share with it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self

import gensim
import numpy as np
from gensim.models import KeyedVectors
from gensim.models.word2vec import LineSentence

from lbl import InputWarning, Model, Trainer
from lbl._base.arrays import Floats
from lbl._base.errors import DataError, NothingToLearnError, UsageError, UsageTypeError, file_errors
from lbl._engine.epochs import Report
from lbl._io import output
from lbl.gensim import _arguments, _keyed, _stored
from lbl.gensim._arguments import UnsupportedError
from lbl.gensim._sentences import Aliases, SentenceReader, Text
from lbl.gensim._types import Arguments, File, Sentences

_NO_NEW_WORDS = 2**62  # as min_count
_HOOKS = (
    *("_do_train_job", "_do_train_epoch", "_train_epoch", "_job_producer", "_worker_loop"),
    *("scan_vocab", "_scan_vocab", "prepare_vocab", "prepare_weights", "init_weights"),
)
_THEIR_WEIGHTS = ("syn1", "syn1neg", "cum_table")
_NOT_KEPT = ("sentences", "documents", "corpus_file", "callbacks")


class Word2Vec:
    """Takes the arguments of gensim's `Word2Vec`, and trains with lbl. `wv` is gensim's own
    `KeyedVectors`."""

    _THEIRS: ClassVar[Sequence[type]] = (vars(gensim.models)["Word2Vec"],)
    _MODEL = "cbow-lbl"
    _WORDS_ONLY = True

    def __init_subclass__(cls, **keywords: object) -> None:
        super().__init_subclass__(**keywords)
        for hook in _HOOKS:
            if hasattr(cls, hook):
                raise UsageTypeError(
                    f"{cls.__name__} defines {hook}, which lbl would never call; make the "
                    "sentences first, and pass them in"
                )

    def __init__(self, *values: object, **keywords: object) -> None:
        given, defaults = _arguments.named(type(self).__name__, self._THEIRS, values, keywords)
        sources = {name: given.pop(name, None) for name in _NOT_KEPT}
        self._begin(given, defaults)
        sentences = sources["documents"] if sources["sentences"] is None else sources["sentences"]
        corpus = {"corpus_iterable": sentences, "corpus_file": sources["corpus_file"]}
        callbacks = sources["callbacks"] or ()
        if sentences is None and sources["corpus_file"] is None:
            return
        if (type(self).build_vocab, type(self).train) == (Word2Vec.build_vocab, Word2Vec.train):
            text = self._read(sentences, sources["corpus_file"])  # once for both steps
            self._count(text, update=False)
            self._train(text, self.epochs, callbacks)
        else:
            self.build_vocab(**corpus)
            self.train(
                **corpus,
                total_examples=self.corpus_count,
                total_words=self.corpus_total_words,
                epochs=self.epochs,
                callbacks=callbacks,
            )

    def _begin(self, given: Arguments, defaults: Arguments) -> None:
        _arguments.check(given)
        self._defaults = {name: defaults[name] for name in defaults if name not in _NOT_KEPT}
        vars(self).update(given)
        self.corpus_count = 0
        self.corpus_total_words = 0
        self.train_count = 0
        self.total_train_time = 0.0
        self.running_training_loss = 0.0
        self._aliases = Aliases()
        self._counts: dict[str, int] = {}  # the vocabulary, under lbl's spellings
        self._model: Model | None = None
        self._last_text: int | None = None  # the digest of the one that the model has learned last
        self._wv = KeyedVectors(self.vector_size)
        self._wv.vectors_lockf = np.ones(1, np.float32)
        self._wv_is_current = True
        self._wv_is_held = False  # perhaps, by the program

    def __setattr__(self, name: str, value: object) -> None:
        if name in _THEIR_WEIGHTS:
            raise UnsupportedError(f"lbl's {type(self).__name__} has no {name!r} to set")
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        """An argument that was left out reads as gensim's default."""
        if name in vars(self).get("_defaults", ()):
            return self._defaults[name]
        if name == "layer1_size":
            return self.vector_size
        raise UnsupportedError(
            f"lbl's {type(self).__name__} has no {name!r}; docs/migrating.md lists what it has"
        )

    def __setstate__(self, state: object) -> None:
        raise _stored.foreign("this model")

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self._counts)}, vector_size={self.vector_size}>"

    @property
    def _given(self) -> Arguments:
        """The arguments that the program has set, then or since."""
        return {name: value for name, value in vars(self).items() if name in self._defaults}

    # The vocabulary.

    def _read(self, sentences: Sentences, corpus_file: File) -> Text:
        if (sentences is None) == (corpus_file is None):
            raise UsageTypeError("give either the sentences or a corpus_file, and not both")
        if isinstance(sentences, str | os.PathLike):
            raise UsageTypeError("a file's name goes in corpus_file, or in LineSentence")
        _arguments.check(self._given)
        threads = _arguments.trainer(self._given, self._MODEL).settings.threads
        source = LineSentence(corpus_file) if sentences is None else sentences
        return SentenceReader(self._aliases).read(source, threads)

    def _count(self, text: Text, update: bool) -> None:
        counts = text.prepared.counts
        least = self.min_count
        if self.max_final_vocab is not None and self.max_final_vocab < len(counts):
            least = max(least, list(counts.values())[int(self.max_final_vocab)] + 1)
        if not update:
            self._counts = {}
            self._model = None
        for word, count in counts.items():
            if count < least:
                break
            self._counts[word] = self._counts.get(word, 0) + count
        self.effective_min_count = least
        self.corpus_count = text.n_sentences
        self.corpus_total_words = text.n_tokens
        self._wv_is_current = False

    def build_vocab(
        self,
        corpus_iterable: Sentences = None,
        corpus_file: File = None,
        update: bool = False,
        progress_per: int = 10000,
        keep_raw_vocab: bool = False,
        trim_rule: object = None,
    ) -> None:
        """Counts the words of a text. With `update`, they join those that the model has."""
        _arguments.check({"trim_rule": trim_rule, "keep_raw_vocab": keep_raw_vocab})
        if update and not self._counts:
            raise UsageError("update=True needs a vocabulary; call build_vocab without it first")
        changed = self._changed_vectors() if update else {}
        try:
            self._count(self._read(corpus_iterable, corpus_file), update)
        except NothingToLearnError:
            if not update:
                raise
        self._refresh()
        for word, vector in changed.items():
            self._wv.vectors[self._wv.key_to_index[self._aliases.key(word)]] = vector

    # The vectors.

    def _given_out(self) -> Model | None:
        """The model whose vectors `wv` has."""
        return self._model

    def _word_vectors(self) -> Floats:
        """A row for each word of the vocabulary. Those that have learned nothing are random."""
        vectors = _keyed.random_rows(len(self._counts), self.vector_size)
        if model := self._given_out():
            index = {word: row for row, word in enumerate(model.words)}
            rows = np.array([index.get(word, -1) for word in self._counts])
            learned = model.vectors()[rows]
            has_learned = (rows >= 0) & learned.any(axis=1)
            np.copyto(vectors, learned, where=has_learned[:, None])
        return vectors

    def _refresh(self) -> None:
        keys = map(self._aliases.key, self._counts)
        _keyed.fill(self._wv, keys, self._word_vectors(), self._counts.values())
        self._wv_is_current = True

    @property
    def wv(self) -> KeyedVectors:
        """The words' vectors."""
        self._wv_is_held = True
        if not self._wv_is_current:
            self._refresh()
        return self._wv

    @wv.setter
    def wv(self, keyed: KeyedVectors) -> None:
        self._wv = keyed
        self._wv_is_current = True

    def _changed_vectors(self) -> dict[str, Floats]:
        """Those that the program has written into `wv`, as when it starts from pretrained ones."""
        if not self._wv_is_current:
            return {}
        if self._wv.index_to_key != list(map(self._aliases.key, self._counts)):
            raise UsageError("lbl cannot train on after wv's keys were changed; use build_vocab")
        is_changed = (self._wv.vectors != self._word_vectors()).any(axis=1)
        words = list(self._counts)
        return {words[row]: self._wv.vectors[row] for row in np.flatnonzero(is_changed)}

    def init_sims(self, replace: bool = False) -> None:
        """gensim's old way to bring the vectors to unit length."""
        if replace:
            self.wv.unit_normalize_all()

    # Training.

    def _start(self) -> Arguments:
        """Returns the arguments of `Trainer.train` that say what the run starts from."""
        _keyed.refuse_locks(self._wv)
        changed = self._changed_vectors()
        if self._model and not changed:
            return {"continue_from": self._model}
        start: Arguments = {"vocabulary": self._counts}
        if changed:
            given = (
                dict(zip(self._counts, self._wv.vectors, strict=True)) if self._model else changed
            )
            start["init_vectors"] = KeyedVectors(self.vector_size)
            start["init_vectors"].add_vectors(list(given), np.array(list(given.values())))
        return start

    def _is_same_text(self, text: Text) -> bool:
        return self._model is not None and text.digest == self._last_text

    def _trainer(self, text: Text, epochs: int, earlier: Model | None) -> Trainer:
        settings = {"dim": self.vector_size, "epochs": epochs}
        if earlier:
            counts = text.prepared.counts
            new_words = (self._counts.keys() - set(earlier.words)) & counts.keys()
            settings["min_count"] = min(map(counts.__getitem__, new_words), default=_NO_NEW_WORDS)
            if self._is_same_text(text):
                settings["lr"] = earlier.settings.lr  # more epochs, with nothing to forget
        return _arguments.trainer(self._given, self._MODEL, **settings)

    def _train(self, text: Text, epochs: int, callbacks: Iterable[object]) -> tuple[int, int]:
        if not self._counts:
            raise NoVocabularyError("you must first build vocabulary before training the model")
        callbacks = list(callbacks)
        reports = []

        def tell(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        def end_epoch(model: Model, report: Report) -> None:
            reports.append(report)
            self._adopt(model, text)
            self.running_training_loss += report.loss * report.trained_words
            self.total_train_time += report.seconds
            if callbacks and self._wv_is_held:
                self._refresh()
            tell("on_epoch_end")
            if len(reports) < epochs:
                tell("on_epoch_begin")

        self.epochs = epochs
        self.running_training_loss = 0.0
        tell("on_train_begin")
        tell("on_epoch_begin")
        start = self._start()
        trainer = self._trainer(text, epochs, start.get("continue_from"))
        with warnings.catch_warnings(), suppress(NothingToLearnError):
            warnings.filterwarnings("ignore", ".* get zeros", InputWarning)  # not in `wv`
            trainer.train(
                text.prepared, callbacks=[end_epoch], words_only=self._WORDS_ONLY, **start
            )
        if not self._wv_is_current:
            self._refresh()
        self.train_count += 1
        tell("on_train_end")
        words_read = epochs * text.n_tokens
        return sum(report.trained_words for report in reports), words_read

    def _adopt(self, model: Model, text: Text) -> None:
        """Takes the model as it is after an epoch on this text."""
        self._model = model
        self._last_text = text.digest
        self._wv_is_current = False

    def train(  # noqa: PLR0917 - the parameters are gensim's
        self,
        corpus_iterable: Sentences = None,
        corpus_file: File = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[object] = (),
    ) -> tuple[int, int]:
        """Trains on a text, and returns the numbers of words that were trained on and read."""
        _arguments.check({"epochs": epochs})
        try:
            text = self._read(corpus_iterable, corpus_file)
        except NothingToLearnError:
            return 0, 0
        return self._train(text, epochs or self.epochs, callbacks or ())

    def get_latest_training_loss(self) -> float:
        """The sum of the NCE loss over all epochs of the last call of `train` so far."""
        return self.running_training_loss

    # Files.

    def _as_stored(self) -> _stored.Stored:
        attributes = {
            name: value
            for name, value in vars(self).items()
            if name not in self._defaults and not name.startswith("_")
        }
        header = {
            "class": self._THEIRS[0].__name__,
            "arguments": {name: _arguments.storable(v) for name, v in self._given.items()},
            "attributes": {name: _stored.for_json(name, v) for name, v in attributes.items()},
            "counts": self._counts,
            "last_text": self._last_text,
            "aliases": {w: key for w, key in self._aliases.keys.items() if w in self._counts},
        }
        stored = _stored.Stored(header, {}, self._model)
        _keyed.store(self.wv, "wv", stored)
        return stored

    def _restore(self, stored: _stored.Stored) -> None:
        header = stored.header
        _, defaults = _arguments.named(header["class"], self._THEIRS, (), {})
        self._begin(header["arguments"], defaults)
        vars(self).update(header["attributes"])
        self._counts = header["counts"]
        self._aliases = Aliases(header["aliases"])
        self._model = stored.model
        self._last_text = header["last_text"]
        self._refresh()
        _keyed.restore(self._wv, "wv", stored)

    @classmethod
    def _from_bytes(cls, data: bytes, name: str = "the pickled model") -> Self:
        stored = _stored.from_bytes(data, name)
        kinds = {kind._THEIRS[0].__name__: kind for kind in (*cls.__subclasses__()[::-1], cls)}
        if (kind := kinds.get(stored.header["class"])) is None:
            raise DataError(f"{name} holds a {stored.header['class']}, and not a {cls.__name__}")
        model = kind.__new__(kind)
        model._restore(stored)
        return model

    def __reduce__(self) -> tuple[object, ...]:
        return type(self)._from_bytes, (_stored.to_bytes(self._as_stored()),)

    def save(self, fname_or_handle: File, *_: object, **__: object) -> None:
        """Writes one file with no pickle in it, so gensim's options for pickles have no effect."""
        data = _stored.to_bytes(self._as_stored())
        if hasattr(fname_or_handle, "write"):
            fname_or_handle.write(data)
            return
        name = os.fspath(fname_or_handle)
        output.check_outputs({"fname": name})
        with output.write(name) as file:
            file.write(data)

    @classmethod
    def load(cls, fname: File, mmap: str | None = None, rethrow: bool = False) -> Self:
        """Reads what `save` wrote. No code in the file is ever run."""
        name = os.fspath(fname)
        with file_errors(f"cannot read {name}"), gensim.utils.open(name, "rb") as file:
            return cls._from_bytes(file.read(), name)


class NoVocabularyError(UsageError, RuntimeError):
    """gensim raises a `RuntimeError` for this."""
