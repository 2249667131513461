"""Bounds on each model's loss and scores, on the 340,000 words of Wikipedia that gensim ships.

The scores show that the vectors have meaning, but on so little text they are too noisy to show a
bad recipe. The loss does. It is bounded on both sides, since too high a rate lowers it by learning
the text by heart. After a deliberate change to a recipe, measure its figures again.
"""

from typing import NamedTuple

import pytest

from lbl import Corpus, Trainer, evaluate
from tests.from_gensim import datapath
from tests.helpers import MODELS


class Expected(NamedTuple):
    loss: float  # of the last epoch: the mean of five seeds, one of them with LBL_SIMD=baseline
    least_similarity: float  # chance is 0, and seeds have a standard deviation of about 0.03
    least_analogies: float  # chance is 0, and seeds have a standard deviation of about 0.8


# Those seeds lie within 0.01 of their mean. A rate that is 4 times too low or too high moves the
# loss by 0.08 or more, or diverges.
LOSS_TOLERANCE = 0.035
EXPECTED = {
    "vlbl": Expected(1.859, 0.58, 5.2),
    "ivlbl": Expected(2.452, 0.60, 5.3),
    "cbow-lbl": Expected(2.181, 0.60, 7.0),
    "skip-lbl": Expected(2.697, 0.58, 6.5),
    "d-cbow": Expected(1.684, 0.58, 8.0),
}


@pytest.fixture(scope="module")
def articles():
    return Corpus(datapath("head500.noblanks.cor"), tokenizer="words", lowercase=True).prepare()


def check(model, expected):
    similarity = evaluate.similarity(model, datapath("wordsim353.tsv"))
    analogies = evaluate.analogies(model, datapath("questions-words.txt"))
    assert model.history[-1].loss == pytest.approx(expected.loss, abs=LOSS_TOLERANCE)
    assert similarity["spearman"] > expected.least_similarity
    assert analogies["overall"]["accuracy"] > expected.least_analogies


@pytest.mark.parametrize("name", MODELS)
def test_real_text_gives_vectors_with_meaning(name, articles):
    check(Trainer(name, dim=50, epochs=10, threads=1).train(articles), EXPECTED[name])


def test_vlbl_learns_with_a_wide_window_and_one_noise_word(articles):
    model = Trainer("vlbl", dim=50, window=15, noise=1, epochs=10, threads=1).train(articles)
    check(model, Expected(0.566, 0.58, 4.0))
