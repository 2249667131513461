"""The noise sampler, subsampling, and what makes NCE differ from negative sampling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lbl._engine import noise
from lbl._engine._sampler import NoiseSampler
from tests.helpers import trainer


@given(st.lists(st.integers(1, 10**12) | st.integers(1, 3), min_size=1), st.floats(0, 2))
def test_the_alias_table_holds_the_distribution(counts, power):
    wanted = noise.noise_distribution(np.array(counts), power)
    table = noise.alias_table(wanted)
    own = table[:, 0] / 2**32
    held = own + np.bincount(table[:, 1], 1 - own, len(own))
    np.testing.assert_allclose(held / len(own), wanted, atol=1e-9)


@pytest.mark.parametrize("power", [0, 0.75, 1])
def test_draws_pass_a_chi_squared_test(power):
    counts = 10**6 // np.arange(1, 1001)
    expected = counts**power / (counts**power).sum() * 2_000_000
    table = noise.alias_table(noise.noise_distribution(counts, power))
    drawn = NoiseSampler(table, seed=5).sample(2_000_000)
    assert 0.001 < stats.chisquare(np.bincount(drawn), expected).pvalue < 0.999
    pairs = np.bincount(drawn[::2] % 4 * 4 + drawn[1::2] % 4).reshape(4, 4)
    assert stats.chi2_contingency(pairs).pvalue > 0.001


def test_subsampling_keeps_what_word2vec_would():
    words = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [90_000, 9_000, 1_000]))
    model = trainer(sample=0.01).train([words.tolist()])
    expected = 90_000 * (90**-0.5 + 1 / 90) + 9_000 * (9**-0.5 + 1 / 9) + 1_000
    first, second = (report.trained_words for report in model.history)
    assert first == pytest.approx(expected, rel=0.02)
    assert second == pytest.approx(expected, rel=0.02)
    assert first != second


def test_the_default_threshold_relaxes_for_a_small_vocabulary():
    assert noise.default_sample(10**7 // np.arange(1, 200_000)) == 1e-4
    few = np.full(30, 1000)
    assert noise.kept_share(few, noise.default_sample(few)) == 1
    some = 10**6 // np.arange(1, 1000)
    assert 0.4 <= noise.kept_share(some, noise.default_sample(some)) < 0.5


@pytest.mark.parametrize("share_noise", [True, False])
@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
@pytest.mark.parametrize("model", ["vlbl", "ivlbl"])
def test_scores_become_probabilities_without_normalising(model, optimizer, share_noise):
    rng = np.random.default_rng(1)
    chain = rng.dirichlet([8, 4, 2, 1, 1], 5)  # P(next | word)
    walk = [0]
    for u in rng.random(100_000):
        walk.append(int(np.searchsorted(chain[walk[-1]].cumsum(), u)))
    window = (1, 0) if model == "vlbl" else (0, 1)
    settings = {"window": window, "optimizer": optimizer, "share_noise": share_noise}
    trained = trainer(model, epochs=5, **settings).train([walk])

    bias = trained._trained.parameters.biases(trained.settings, trained.counts)
    learned = np.exp(trained.vectors("context") @ trained.vectors("target").T + bias)
    order = [int(word) for word in trained.words]
    np.testing.assert_allclose(learned, chain[np.ix_(order, order)], atol=0.03)
    np.testing.assert_allclose(learned.sum(1), 1, atol=0.04)


@pytest.mark.parametrize("power", [0, 0.75, 1])
def test_training_draws_noise_by_the_power_that_was_asked_for(power):
    """Only then do the scores of unrelated words become their frequencies."""
    words = np.random.default_rng(0).choice(3, 50_000, p=[0.8, 0.15, 0.05])
    trained = trainer("vlbl", window=(1, 0), noise_power=power).train([words])
    bias = trained._trained.parameters.biases(trained.settings, trained.counts)
    learned = np.exp(trained.vectors("context") @ trained.vectors("target").T + bias)
    np.testing.assert_allclose(learned, [[0.8, 0.15, 0.05]] * 3, rtol=0.15)


@pytest.mark.parametrize("model", ["vlbl", "ivlbl"])
def test_biases_start_at_the_frequencies_that_subsampling_leaves(model):
    words = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [9000, 900, 100]))
    trained = trainer(model, sample=0.01, lr=1e-20, epochs=1).train([words])
    kept = np.array([9000 * (90**-0.5 + 1 / 90), 900 * (9**-0.5 + 1 / 9), 100])
    bias = trained._trained.parameters.biases(trained.settings, trained.counts)
    np.testing.assert_allclose(np.exp(bias), kept / kept.sum(), rtol=1e-4)
