"""The tuned defaults on data that is unlike what they were tuned on."""

import numpy as np
import pytest

from lbl import Trainer
from tests.helpers import MODELS, TOPICS, topic_sentences


def walks(nodes, communities, count, length=40):
    rng = np.random.default_rng(0)
    community = np.arange(nodes) % communities
    linked = rng.random((nodes, nodes)) < np.where(community[:, None] == community, 0.6, 0.03)
    linked = np.triu(linked, 1) | np.triu(linked, 1).T
    paths = [np.arange(count) % nodes]
    for _ in range(length - 1):
        paths.append((rng.random((count, nodes)) * linked[paths[-1]]).argmax(axis=1))
    return np.transpose(paths)


@pytest.mark.parametrize("count", [360, 3600])
@pytest.mark.parametrize("model", MODELS)
def test_random_walks_recover_a_graphs_communities(model, count):
    trained = Trainer(model, threads=1).train(walks(36, 3, count))
    vectors = np.array([trained[node] / np.linalg.norm(trained[node]) for node in range(36)])
    cosines, communities = vectors @ vectors.T - np.eye(36), np.arange(36) % 3
    assert cosines.reshape(36, 12, 3).mean(axis=1).argmax(axis=1).tolist() == communities.tolist()
    assert np.mean(cosines.argmax(axis=1) % 3 == communities) > 0.95


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
@pytest.mark.parametrize(
    "settings",
    [
        {"dim": 4096, "window": 2},
        {"dim": 600, "window": 15, "noise": 1},
        {"dim": 50, "window": 15, "noise": 25, "sample": 0},
        {"dim": 50, "window": 2, "noise": 25, "position_weights": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("model", MODELS)
def test_no_divergence_and_no_collapse_at_the_corners(model, settings, optimizer):
    trained = Trainer(model, optimizer=optimizer, threads=1, **settings).train(
        topic_sentences(150, 40)
    )
    for topic in TOPICS:
        assert {word for word, _ in trained.most_similar(topic[0], topn=2)} <= set(topic)


@pytest.mark.parametrize("model", MODELS)
def test_a_cycle_of_few_words_does_not_collapse(model):
    trained = Trainer(model, threads=1).train((np.arange(2500)[:, None] + np.arange(40)) % 20)
    assert trained.complete("4 5 6 _____ 8 9 10", [7, 15, 17, 19])[0][0] == 7
    assert np.linalg.norm(trained.vectors(), axis=1).min() > 0.3


@pytest.mark.parametrize("distinct", [10, 300, 3000])
@pytest.mark.parametrize("model", MODELS)
def test_sorted_tokens_do_not_diverge(model, distinct):
    tokens = np.sort(np.random.default_rng(0).integers(0, distinct, 100_000))
    history = Trainer(model, threads=1, epochs=2).train([tokens]).history
    assert history[-1].loss < 3.3  # an untrained model's is 3.35


@pytest.mark.parametrize("model", MODELS)
def test_sorted_language_does_not_diverge(model):
    tokens = np.sort(np.random.default_rng(0).zipf(1.2, 200_000) % 20_000)
    history = Trainer(model, threads=1, epochs=1).train(tokens.reshape(-1, 1000)).history
    assert history[-1].loss < 3.3


@pytest.mark.parametrize("model", MODELS)
def test_three_words_that_fill_a_wide_window_do_not_diverge(model):
    tokens = np.random.default_rng(0).choice(3, 50_000, p=[0.9, 0.09, 0.01])
    assert Trainer(model, threads=1, epochs=1, window=15).train([tokens]).history[-1].loss < 3.5


@pytest.mark.parametrize(("parts", "size"), [(200, 2), (1000, 2), (200, 3)])
@pytest.mark.parametrize("model", MODELS)
def test_walks_in_tiny_components_do_not_diverge(model, parts, size):
    steps = np.random.default_rng(0).integers(1, size, (2 * parts, 80)).cumsum(axis=1) % size
    paths = steps + size * (np.arange(2 * parts) % parts)[:, None]
    assert Trainer(model, threads=1, dim=64).train(paths).history[-1].loss < 3.3


def test_training_takes_subnormal_numbers_for_zero_and_its_caller_does_not():
    model = Trainer("vlbl", threads=1, min_count=1).train(["a b"] * 9)
    for matrix in model._trained.parameters.word_matrices():
        matrix[:, :100] = 1e-39
    assert not Trainer(threads=1, lr=0.1).train(["a b"] * 99, continue_from=model).vectors().any()
    assert np.float32(1e-39) * np.float32(0.5) > 0
