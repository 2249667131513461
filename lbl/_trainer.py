"""From a corpus to a model."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from lbl._base.options import defaults_of, optional, show_parameters, switch
from lbl._engine.settings import Settings, check_settings
from lbl._fit import training
from lbl._fit.request import CHECKPOINT_EVERY, Callback, make_request
from lbl._io.locations import transport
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
        comm: Any = None,
        **settings: Any,
    ) -> None:
        given = settings if model is _DEFAULT_MODEL else {"model": model, **settings}
        self.settings = check_settings(given)
        self._named = frozenset(name for name, value in given.items() if value is not None)
        self.progress = optional(switch, "progress", progress)
        if comm is not None:
            launcher.check_communicator(comm)
        self._comm = comm

    def __repr__(self) -> str:
        changed = {name: v for name, v in self.settings.items() if v != Settings()[name]}
        return f"Trainer({', '.join(f'{name}={value!r}' for name, value in changed.items())})"

    def train(
        self,
        data: Any,
        *,
        vocabulary: Any = None,
        callbacks: Iterable[Callback] = (),
        validation: Any = None,
        checkpoint: Any = None,
        checkpoint_every: float = CHECKPOINT_EVERY,
        resume: bool = False,
        continue_from: Any = None,
        init_vectors: Any = None,
        freeze: bool = False,
        words_only: bool = False,
        transport_params: Mapping[str, Any] | None = None,
    ) -> Model:
        """Train on a `Corpus`, or on one source for it, such as a path or a `PreparedCorpus`.

        Args:
            vocabulary: a `word count` file or a mapping. Exactly those words and counts are used.
            callbacks: each is called as `callback(model, report)` after an epoch, and stops the
                run by returning `True`. The model that it gets is the live one.
            validation: held-out text, whose loss is in each report. A plain source is read with
                the options of `data`.
            checkpoint: a file for the run's state, written every `checkpoint_every` seconds, on
                Ctrl-C and SIGTERM, and at the end.
            resume: go on from `checkpoint` if it exists, whatever the next two say.
            continue_from: a `Model` or its file, of which a copy is trained further on `data`.
            init_vectors: starting values: a word2vec file, a `Model` or `KeyedVectors`.
            freeze: the words from `continue_from` or `init_vectors` stay exactly as they are.
            words_only: leave out the last steps, which only serve documents, and the counts of
                tokens that are too rare to be words.
            transport_params: smart_open's, for any of these that is a URL.
        """
        request = functools.partial(
            make_request,
            self.settings,
            self._named,
            self.progress,
            data,
            vocabulary=vocabulary,
            callbacks=callbacks,
            validation=validation,
            checkpoint=checkpoint,
            checkpoint_every=checkpoint_every,
            resume=resume,
            continue_from=continue_from,
            init_vectors=init_vectors,
            freeze=freeze,
            words_only=switch("words_only", words_only),
        )
        with transport(transport_params):
            if self._comm is None:
                return training.train(request()).model
            with launcher.join(self._comm) as cluster:  # in which one rank's error reaches all
                return cluster.train(request(), whole_model=True).model


show_parameters(Trainer.__init__, {n: v for n, v in defaults_of(Settings).items() if n != "model"})
