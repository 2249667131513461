"""Hits and steadiness, on vectors whose neighbours are known."""

import json

import numpy as np
import pytest

from lbl import LBLError, evaluate
from lbl._commands.evaluate import main
from tests.from_gensim import KeyedVectors
from tests.helpers import put


def ring(order, prefix="w"):
    """The word in each place has the five on either side as its ten nearest."""
    angles = np.argsort(order) * 2 * np.pi / len(order)
    vectors = KeyedVectors(2)
    words = [f"{prefix}{n}" for n in range(len(order))]
    vectors.add_vectors(words, np.c_[np.cos(angles), np.sin(angles)])
    return vectors


def test_hits_ask_the_best_quarter_of_the_known_pairs():
    best = ["W0 w5 9", "w0 w6 8", "w10 w11 7", "w0 unknown 10"]
    put("r", "\n".join([f"w{n} w{n + 1} 1" for n in range(9)] + best))
    assert evaluate.similarity(ring(range(60)), "r")["hits"] == pytest.approx(200 / 3)
    assert evaluate.similarity(ring(range(60)), put("few", "w0 w1 3"))["hits"] is None


def test_steadiness_compares_words_and_not_spaces(capsys):
    one, turned = ring(range(1200)), ring(np.roll(range(1200), 77)[::-1])
    assert [band["shared"] for band in evaluate.steadiness(one, turned)["bands"]] == [10, 10]
    one.save_word2vec_format("a"), ring(np.r_[0:1200:2, 1:1200:2]).save_word2vec_format("b")
    assert main(["a", "--steadiness", "b", "--json"]) == 0
    first, second = json.loads(capsys.readouterr().out)["steadiness"]["bands"]
    assert (first["to"], first["asked"], second["from"], second["asked"]) == (1000, 300, 1001, 200)
    assert first["shared"] == pytest.approx(4, abs=0.05)
    with pytest.raises(LBLError, match="no word in common"):
        evaluate.steadiness(one, ring(range(20), "other"))
