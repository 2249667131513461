import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl._serving.neighbours import normalized
from lbl._subwords import _sweeps, families
from lbl._subwords.fit import SubwordFit
from lbl._subwords.ngrams import Ngrams
from lbl._tokens.counts import TokenCounts
from tests.from_gensim import compute_ngrams_bytes, ft_hash_bytes

WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=9)


@given(st.lists(WORDS, max_size=4), st.integers(1, 4), st.integers(0, 3))
def test_ngrams_and_their_hashes_are_fasttexts(words, shortest, more):
    starts, hashes = Ngrams.of(words, (shortest, shortest + more))
    for word, start, stop in zip(words, starts, starts[1:], strict=False):
        expected = map(ft_hash_bytes, compute_ngrams_bytes(word, shortest, shortest + more))
        assert hashes[start:stop].tolist() == list(expected)


def test_the_sweeps_solve_ridge_regression():
    rng, words = np.random.default_rng(0), ["hahahahahaha", "haha", "walk", "walks", "talks", "a"]
    starts, buckets = Ngrams.of(words, (4, 6))
    buckets %= 23
    design = np.array(
        [np.bincount(buckets[a:b], minlength=23) for a, b in itertools.pairwise(starts)]
    )
    design = normalized(design.astype(float))
    x, variances = rng.random((6, _sweeps.WIDTH), np.float32), rng.random(6, np.float32) + 0.2
    alpha, z = np.zeros_like(x), np.zeros((23, _sweeps.WIDTH), np.float32)
    entries = _sweeps.unit_entries(starts, buckets)
    for _ in range(60):
        _sweeps.regress(x, alpha, z, np.arange(6), starts, buckets, entries, variances, 0, 6)
    expected = design.T @ np.linalg.solve(design @ design.T + np.diag(variances), x)
    np.testing.assert_allclose(z, expected, atol=1e-4)


def language(letters):
    """200 stems with three endings. The first two are inflections, and the third means nothing."""
    rng = np.random.default_rng(0)
    stems = sorted({"".join(rng.choice(list(letters[:-3]), 6)) for _ in range(200)})
    endings = ["", *letters[-3:]]
    true = rng.normal(size=(len(stems), 1, 30)) + 0.5 * rng.normal(size=(4, 30))
    true[:, 3] = rng.normal(size=(len(stems), 30))
    true = true.reshape(-1, 30)
    noisy = (true + 0.7 * rng.normal(size=true.shape)).astype(np.float32)
    return [stem + ending for stem in stems for ending in endings], true, noisy


@pytest.mark.parametrize("letters", ["abcdefghijklmnsxz", "абвгдежзийклмнэюя", "कखगघचछजझटठडढणतािी"])
def test_families_are_found_by_spelling_and_judged_by_meaning(letters, monkeypatch):
    monkeypatch.setattr(families, "_WORDS_IN_PART", 100)
    words, true, noisy = language(letters)
    counts = np.full(len(words), 50)
    proposed = families.propose(TokenCounts.of(words, counts))
    assert np.diff(proposed.bounds).tolist() == [len(words) // 4] * 6
    links = families.link(proposed, noisy, 1 / np.linalg.norm(noisy, axis=1), counts, 1)
    assert np.diff(links.starts).reshape(-1, 4).mean(0) == pytest.approx([2, 2, 2, 0], abs=0.05)

    fitted = SubwordFit(TokenCounts.of(words, counts), (3, 6)).fit(noisy, None, 1, False)
    before, after = (
        (normalized(rows) * normalized(true)).sum(1).reshape(-1, 4).mean(0)
        for rows in (noisy, fitted.words)
    )
    assert (after[:3] > before[:3] + 0.05).all()
    assert after[3] > before[3] - 0.04  # its n-grams still pull a false relative a little


def test_the_result_does_not_depend_on_the_threads():
    words, _, noisy = language("abcdefghijklmnsxz")
    spelling = SubwordFit(TokenCounts.of(words, np.arange(len(words), 0, -1)), (3, 6))
    one, three = (spelling.fit(noisy, None, threads, False) for threads in (1, 3))
    assert all(a.tobytes() == b.tobytes() for a, b in zip(one, three, strict=True))


@given(st.lists(WORDS, min_size=1, max_size=12, unique=True), st.integers(1, 12), st.integers(1, 9))
def test_any_vocabulary_gets_finite_vectors(words, shortest, dim):
    vectors = np.random.default_rng(0).normal(size=(len(words), dim)).astype(np.float32)
    vectors[0] = 0
    fitted = SubwordFit(TokenCounts.of(words, np.ones(len(words), np.int64)), (shortest, 12)).fit(
        vectors, None, 2, False
    )
    assert np.isfinite(fitted.words).all() and np.isfinite(fitted.buckets).all()
    assert not fitted.words[0].any()
