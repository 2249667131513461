"""A sweep over a setting, or over the amount of text, must compare like with like."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lbl import Trainer
from lbl._engine.recipes import tune
from tests.helpers import MODELS


def numbers(model, optimizer, words, distinct, repeats=0.0, **chosen):
    shares = 1 / np.arange(1, distinct + 1)
    counts = np.maximum(words * shares / shares.sum(), 1).astype(np.int64)
    tuned, recipe = tune(Trainer(model, optimizer=optimizer, **chosen).settings, counts, 1, repeats)
    return {**dataclasses.asdict(recipe), "the run's lr": tuned.lr, "sample": tuned.sample}


def log_uniform(low, high):
    return st.floats(np.log(low), np.log(high)).map(lambda x: round(np.exp(x)))


AXES = {
    "words": (10**5, 10**10),
    "distinct": (20, 60_000),
    "dim": (2, 4000),
    "window": (1, 90),
    "noise": (1, 900),
    "epochs": (1, 100),
}


@pytest.mark.parametrize("axis", AXES)
@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    st.sampled_from(MODELS),
    st.sampled_from(["sgd", "adagrad"]),
    st.fixed_dictionaries({name: log_uniform(*ends) for name, ends in AXES.items()}),
)
def test_no_number_jumps_along_a_whole_axis(axis, model, optimizer, point):
    """None changes faster than the fourth power of the axis, and no whole number changes at all."""
    steps = np.unique(np.geomspace(*AXES[axis], 200).round().astype(np.int64)).tolist()
    point = point | {"distinct": min(point["distinct"], 2000)}
    found = [numbers(model, optimizer, **point | {axis: step}) for step in steps]
    for name, first in found[0].items():
        values = np.array([recipe[name] for recipe in found])
        allowed = 0 if isinstance(first, int) else 4 * np.diff(np.log(steps)) * values.max()
        assert (np.abs(np.diff(values)) <= allowed).all(), name


@pytest.mark.parametrize("model", MODELS)
def test_the_rate_falls_smoothly_as_text_gets_more_sorted(model):
    rates = [numbers(model, None, 10**6, 100, r)["the run's lr"] for r in np.linspace(0, 1, 200)]
    assert np.abs(np.diff(np.log(rates))).max() < 0.03 and rates[-1] < rates[0] / 3


@pytest.mark.parametrize("model", MODELS)
def test_neither_subwords_nor_naming_the_default_rate_changes_training(model):
    plain = numbers(model, None, 10**8, 50_000, window=10)
    assert numbers(model, None, 10**8, 50_000, window=10, subwords=True) == plain
    assert numbers(model, None, 10**8, 50_000, window=10, lr=plain["the run's lr"]) == plain


@pytest.mark.parametrize("model", MODELS)
def test_whole_vectors_start_as_long_and_step_as_far_at_any_dim(model):
    def length_and_step(dim):
        """AdaGrad's rate is the size of a step in each component."""
        found = numbers(model, "adagrad", 10**8, 50_000, dim=dim)
        return found["vector_start"] * dim**0.5, found["the run's lr"] * dim**0.5

    assert length_and_step(400) == pytest.approx(length_and_step(100))
