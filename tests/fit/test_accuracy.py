"""A floor under the vectors' quality, on the 340,000 words of Wikipedia that gensim ships."""

import pytest

from lbl import Corpus, Trainer, evaluate
from tests.from_gensim import datapath
from tests.helpers import MODELS


@pytest.fixture(scope="module")
def articles():
    return Corpus(datapath("head500.noblanks.cor"), tokenizer="words", lowercase=True).prepare()


@pytest.mark.parametrize("name", MODELS)
def test_real_text_gives_vectors_with_meaning(name, articles):
    """Over seeds, the models score 0.62 to 0.73 and 5.7 to 11.2. Chance is 0 on both."""
    model = Trainer(name, dim=50, epochs=10, threads=1).train(articles)
    assert evaluate.similarity(model, datapath("wordsim353.tsv"))["spearman"] > 0.58
    assert evaluate.analogies(model, datapath("questions-words.txt"))["overall"]["accuracy"] > 5


def test_vlbl_learns_with_a_wide_window_and_one_noise_word(articles):
    model = Trainer("vlbl", dim=50, window=15, noise=1, epochs=10, threads=1).train(articles)
    assert evaluate.similarity(model, datapath("wordsim353.tsv"))["spearman"] > 0.58
