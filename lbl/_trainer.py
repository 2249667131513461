"""`Trainer`: it checks what a user asks for, and hands that to `lbl._fit.training`."""

from __future__ import annotations

from collections.abc import Iterable

from lbl._base.options import PathLike, defaults_of, optional, show_parameters, switch
from lbl._corpus.corpus import text_of
from lbl._engine.settings import Settings, check_settings
from lbl._fit import training
from lbl._fit.checkpoint import Checkpoint
from lbl._fit.request import CHECKPOINT_EVERY, Callback, HeldOut, Request, checked_callbacks
from lbl._io.locations import Transport, transport
from lbl._model.model import Model
from lbl._mpi import launcher


class _Unnamed(str):
    """A default that can be told from the same choice, since `continue_from` overrides it."""


_DEFAULT_MODEL = _Unnamed(Settings.model)


class Trainer:
    """Checks its settings and does no work until `train`, which can be called again and again.

    `model` is `"cbow-lbl"`, `"d-cbow"`, `"skip-lbl"`, `"vlbl"` or `"ivlbl"`. The settings most
    often given are `dim` (100), `epochs` (5), `min_count` (5), `window`, `noise`,
    `sample`, `threads` and `seed`; docs/settings.md and `lbl-train --help` list them all.
    `progress=None` shows progress only on a terminal or in a notebook. With `comm`, an mpi4py
    communicator, all its ranks call `train` and train one model; see docs/mpi.md.
    """

    def __init__(
        self,
        model: str = _DEFAULT_MODEL,
        *,
        progress: bool | None = None,
        comm: object = None,
        **settings: object,
    ) -> None:
        given = settings if model is _DEFAULT_MODEL else {"model": model, **settings}
        self.settings = check_settings(given)
        self._named = frozenset(name for name, value in given.items() if value is not None)
        self.progress = optional(switch, "progress", progress)
        if comm is not None:
            launcher.check_communicator(comm)
        self._comm = comm

    def __repr__(self) -> str:
        defaults = Settings()
        changed = [
            f"{name}={value!r}" for name, value in self.settings.items() if value != defaults[name]
        ]
        return f"Trainer({', '.join(changed)})"

    def train(
        self,
        data: object,
        *,
        vocabulary: object = None,
        callbacks: Iterable[Callback] = (),
        validation: object = None,
        checkpoint: PathLike | None = None,
        checkpoint_every: float = CHECKPOINT_EVERY,
        resume: bool = False,
        continue_from: object = None,
        init_vectors: object = None,
        freeze: bool = False,
        words_only: bool = False,
        transport_params: Transport = None,
    ) -> Model:
        """Train on a `Corpus`, or on one source for it, such as a path or a `PreparedCorpus`.

        Args:
            vocabulary: a `word count` file or a mapping. Exactly those words and counts are used.
            callbacks: each is called as `callback(model, report)` after an epoch, and stops the
                run by returning `True`. The model that it gets shares the run's matrices.
            validation: held-out text, whose loss is in each report. A plain source is read with
                the options of `data`.
            checkpoint: a file for the run's state, written every `checkpoint_every` seconds, on
                Ctrl-C and SIGTERM, and at the end.
            resume: go on from `checkpoint` if it exists, whatever the next two say.
            continue_from: a `Model` or its file, of which a copy is trained further on `data`.
            init_vectors: starting values: a word2vec file, a `Model` or `KeyedVectors`.
            freeze: the words from `continue_from` or `init_vectors` stay exactly as they are.
            words_only: skip the topics and the refitting of documents, and keep no counts of
                tokens that are too rare to be words. Refining and subwords still run.
            transport_params: smart_open's, for any of these that is a URL.
        """

        def request() -> Request:
            return Request(
                settings=self.settings,
                text=text_of(data),
                named=self._named,
                progress=self.progress,
                vocabulary=vocabulary,
                callbacks=checked_callbacks(callbacks),
                validation=HeldOut.of(validation),
                checkpoint=None if checkpoint is None else Checkpoint(checkpoint, checkpoint_every),
                resume=resume,
                continue_from=continue_from,
                init_vectors=init_vectors,
                freeze=freeze,
                words_only=words_only,
            )

        with transport(transport_params):
            if self._comm is None:
                return training.train(request()).model
            with launcher.join(self._comm) as cluster:  # in which one rank's error reaches all
                return cluster.train(request(), whole_model=True).model


_KEYWORDS = {name: value for name, value in defaults_of(Settings).items() if name != "model"}
show_parameters(Trainer.__init__, _KEYWORDS)
