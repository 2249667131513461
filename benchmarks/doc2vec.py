"""gensim's Doc2Vec on the film reviews, from raw text to a vector for each.

It reads through `corpus_file`, its quickest path. A run takes minutes.
"""

from __future__ import annotations

import bz2
import csv
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from gensim.models.doc2vec import Doc2Vec

_TOKEN = re.compile(r"[^\W_]+(?:'[^\W_]+)*|\S")
# The best of four tries with DBOW and three with DM, by cross-validation on the training labels.
BEST = {"dm": 0, "epochs": 20, "alpha": 0.025, "negative": 5, "sample": 1e-3, "min_count": 2}


def read_reviews(data: Path) -> dict[str, np.ndarray]:
    with bz2.open(data / "imdb" / "reviews.csv.bz2", "rt", encoding="utf-8", newline="") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, np.array(rows, object).T, strict=True))


def train(texts: np.ndarray, settings: dict, threads: int) -> tuple[np.ndarray, float, float]:
    """The vectors, the seconds before the first epoch, and those of training."""
    began = time.perf_counter()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(" ".join(_TOKEN.findall(text.lower())) + "\n" for text in texts)
        file.flush()
        model = Doc2Vec(vector_size=100, workers=threads, **settings)
        model.build_vocab(corpus_file=file.name)
        ready = time.perf_counter()
        model.train(
            corpus_file=file.name,
            total_examples=model.corpus_count,
            total_words=model.corpus_total_words,
            epochs=model.epochs,
        )
    return model.dv.vectors, ready - began, time.perf_counter() - ready


def seconds(texts: np.ndarray, settings: dict, threads: int) -> float:
    """Of a whole run, reckoned from one with one epoch."""
    _, before, training = train(texts, settings | {"epochs": 1}, threads)
    return before + training * settings["epochs"]
