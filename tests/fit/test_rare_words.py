"""Where rare words stand, on made-up text that is large enough for the usual recipe."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

from lbl import Corpus, Model, Trainer
from lbl._engine.recipes import Recipe
from tests.helpers import trainer

FIELDS, FIELD_WORDS, SUBJECTS, LENGTH = 20, 4000, 400, 40
WORDS = FIELDS * FIELD_WORDS + 4 * SUBJECTS
TWINNED, TWIN_USES = range(100), 10


def language(documents, seed):
    """A document has a subject, with four words of its own. Its other words are those of the
    subject's field, by Zipf's law."""
    rng = np.random.default_rng(seed)
    shape = documents, LENGTH
    subjects = rng.integers(SUBJECTS, size=(documents, 1))
    ranks = (FIELD_WORDS ** rng.random(shape)).astype(int) - 1
    of_field = 4 * SUBJECTS + ranks * FIELDS + subjects % FIELDS
    of_subject = subjects + SUBJECTS * rng.integers(4, size=shape)
    return np.where(rng.random(shape) < 0.2, of_subject, of_field)


def with_twins(ids):
    """Word n is spelled WORDS + n in a few of its places."""
    flat = ids.ravel()
    places = np.flatnonzero(flat < len(TWINNED))
    for word in TWINNED:
        flat[places[flat[places] == word][::50][:TWIN_USES]] += WORDS
    return ids


def prepared(ids):
    names = np.array([f"w{number}" for number in range(2 * WORDS)], object)
    return Corpus(map(" ".join, names[ids].tolist())).prepare()


def share_of_twins_found(model):
    rows, _ = model.nearest([f"w{WORDS + word}" for word in TWINNED])
    wanted = np.array([model.index(f"w{word}") for word in TWINNED])
    return (rows == wanted[:, None]).any(axis=1).mean()


def mean_cosine(rows):
    return np.square((rows / np.linalg.norm(rows, axis=1)[:, None]).mean(axis=0)).sum()


@pytest.fixture(scope="module")
def model():
    text = prepared(with_twins(language(250_000, seed=1)))
    return Trainer(dim=48, epochs=1, threads=1).train(text)


def test_the_text_is_large_enough_for_the_usual_recipe(model):
    recipe = model._trained.recipe
    assert recipe.position_contrast > 0.06 and recipe.vector_start < Recipe.vector_start / 3


def test_a_rare_spelling_is_near_its_word(model):
    assert share_of_twins_found(model) > 0.6


def test_unrelated_words_do_not_look_alike(model):
    vectors = model.vectors()
    assert mean_cosine(vectors[-len(vectors) // 10 :]) < 0.1
    assert 0.05 < mean_cosine(vectors[:1000]) < 0.3


def test_the_axis_keeps_rare_words_out_of_frequent_words_lists(model):
    def rare_neighbours(subject):
        rows, _ = subject.nearest(model.words[:1000])
        return (model.counts[rows] < 30).mean()

    vectors, axis, _ = model._trained.refined
    level = model._trained.refined._replace(vectors=vectors - np.outer(vectors @ axis, axis))
    without = Model(dataclasses.replace(model._trained, refined=level))
    assert rare_neighbours(model) < 0.7 * rare_neighbours(without)


def test_subwords_keep_each_words_height(model):
    def heights(vectors):
        return vectors @ model._trained.refined.axis / np.linalg.norm(vectors, axis=1)

    before, after = heights(model.vectors()), heights(model.with_subwords().vectors())
    assert np.abs(after - before).mean() < 0.005 < before.std()


@pytest.fixture
def with_rarity_axis(model):
    """The model as format version 3 would hold it."""
    vectors, axis, _ = model._trained.refined
    vectors = vectors - np.outer(vectors @ axis, axis)
    heights = np.linalg.norm(vectors, axis=1) / (1 + (model.counts / 20) ** 2)
    refined = model._trained.refined._replace(
        vectors=vectors + np.outer(heights, axis).astype("f4")
    )
    Model(
        dataclasses.replace(model._trained, refined=refined._replace(raises_rare_words=True))
    ).save("old")
    return Model.load("old")


def test_continuing_mends_a_model_that_set_rare_words_apart(with_rarity_axis):
    more = Trainer(epochs=1).train(prepared(language(500, 2)), continue_from=with_rarity_axis)
    assert share_of_twins_found(with_rarity_axis) < 0.3
    assert share_of_twins_found(more) > 0.6 and not more._trained.refined.raises_rare_words


def test_freezing_keeps_such_a_model_as_it_is(with_rarity_axis):
    text = prepared(language(500, 2))
    more = Trainer(epochs=1).train(text, continue_from=with_rarity_axis, freeze=True)
    assert np.array_equal(more.vectors()[: len(with_rarity_axis)], with_rarity_axis.vectors())
    assert more._trained.refined.raises_rare_words


def test_a_file_of_version_3_is_known_to_have_that_axis():
    shutil.copy(Path(__file__).parents[1] / "models" / "v3-refined.lbl", "old")
    Model.load("old").save("again")
    assert Model.load("again")._trained.refined.raises_rare_words
    assert (
        not trainer(dim=4)
        .train([[1, 2, 3]] * 9, continue_from="again")
        ._trained.refined.raises_rare_words
    )
