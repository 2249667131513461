"""gensim's `FastText`."""

from __future__ import annotations

import gensim
import numpy as np
from gensim.models.fasttext import FastTextKeyedVectors

from lbl import Model
from lbl.gensim._types import Arguments
from lbl.gensim._word2vec import Word2Vec


class FastText(Word2Vec):
    """Takes the arguments of gensim's `FastText`, and trains with lbl. `wv` is gensim's own
    `FastTextKeyedVectors`, which builds vectors for unknown words."""

    _THEIRS = (vars(gensim.models)["FastText"],)

    def _begin(self, given: Arguments, defaults: Arguments) -> None:
        super()._begin(given, defaults)
        self._wv = FastTextKeyedVectors(self.vector_size, self.min_n, self.max_n, 0)
        self._wv.vectors_ngrams = np.zeros((0, self.vector_size), np.float32)
        self._with_ngrams: Model | None = None

    def _given_out(self) -> Model | None:
        return self._with_ngrams or self._model

    def _refresh(self) -> None:
        self._with_ngrams = None
        if self._model and self.bucket and self.max_n >= max(self.min_n, 1):
            lengths = max(self.min_n, 1), self.max_n
            self._with_ngrams = self._model.with_subwords(
                lengths, buckets=self._given.get("bucket")
            )
        super()._refresh()
        wv = self._wv
        wv.vectors_vocab = wv.vectors.copy()
        if self._with_ngrams:
            ngrams = self._with_ngrams.ngram_vectors().copy()
            wv.min_n, wv.max_n = lengths
            wv.vectors_ngrams = ngrams
            wv.bucket = len(ngrams)
        wv.recalc_char_ngram_buckets()
        # gensim takes a word for the mean of a row of its own and those of its n-grams.
        for row, buckets in enumerate(wv.buckets_word):
            wv.vectors_vocab[row] *= len(buckets) + 1
            wv.vectors_vocab[row] -= wv.vectors_ngrams[buckets].sum(axis=0)
