"""The last pass: its sums, what it gains, and how it goes with the other ways to train."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from lbl import Corpus, LBLError, Model, Trainer, evaluate
from lbl._engine import contexts
from lbl._fit import last_steps
from lbl._tokens._sentinels import END_RECORD
from tests.from_gensim import datapath
from tests.helpers import MODELS, started_run, topic_sentences, trainer

STORED = Path(__file__).parents[1] / "models"


@pytest.fixture(scope="module")
def articles():
    text = Path(datapath("head500.noblanks.cor")).read_text(encoding="utf-8")
    return text.splitlines()


def quick(**settings):
    return Trainer(**{"dim": 32, "epochs": 2, "threads": 1} | settings)


@pytest.mark.parametrize("dim", [3, 16, 47])
def test_the_sums_are_the_stated_ones(dim):
    rng = np.random.default_rng(0)
    documents = [rng.integers(9, size=n).tolist() for n in (1, 2, 0, 12, 13, 24, 61, 5)]
    state, tokens = started_run(trainer(), documents)
    vectors, slots = rng.normal(size=(9, dim)).astype("f4"), np.arange(9)[::-1]
    counts = np.array([10**5] + [100] * (10**4 + 8))  # the first is too frequent to count
    padded = np.vstack([vectors, np.zeros((10**4, dim), "f4")])
    adder = contexts.ContextPass(padded, counts, np.resize(slots, len(counts)), counts * 0 + 1, 1)
    counted = contexts.keep_probabilities(counts, contexts.default_sample(counts))[:9] == 1
    assert counted.tolist() == [False] + [True] * 8
    adder.add(tokens, slice(0, len(tokens)), sums := adder.zeros(8, 4))

    rows = np.pad(vectors / np.linalg.norm(vectors, axis=1)[:, None], ((0, 0), (0, 1)))
    rows = rows * max(127, 28 * dim**0.5) + np.eye(dim + 1)[-1]
    windows, neighbours = np.zeros((2, 9, dim + 1))
    ids = tokens.read(0, len(tokens))
    for record in np.split(ids, np.flatnonzero(ids >= END_RECORD) + 1):
        for at, word in enumerate(record := record[:-1]):
            around = record[max(at // 12 - 1, 0) * 12 : (at // 12 + 2) * 12]
            windows[slots[word]] += rows[around[(around != word) & counted[around]]].sum(0)
            beside = [record[near] for near in (at - 1, at + 1) if 0 <= near < len(record)]
            neighbours[slots[word]] += rows[beside].sum(0)
    assert len(state.corpus.vocabulary) == 9
    for got, wanted in zip(sums, (windows[:8], neighbours[:4]), strict=True):
        assert got[:, -1].tolist() == wanted[:, -1].tolist()
        np.testing.assert_allclose(
            contexts.means_of(got, dim), contexts.means_of(wanted, dim), atol=0.5
        )


def test_pieces_count_each_occurrence_once():
    state, tokens = started_run(trainer(), [np.random.default_rng(0).integers(50, size=999)])
    counts = state.corpus.vocabulary.counts
    adder = contexts.ContextPass(np.ones((50, 2), "f4"), counts, np.arange(50), np.ones(50), 1)
    sums = adder.zeros(50, 50)
    for start in range(0, len(tokens), 77):
        adder.add(tokens, slice(start, start + 77), sums)
    assert sums.neighbours[:, -1].sum() == 2 * 998


@pytest.mark.parametrize("name", MODELS)
def test_neighbours_get_steadier_and_training_is_the_same(name, articles):
    plain, refined = (
        [quick(model=name, seed=seed, refine=refine).train(articles) for seed in (1, 2)]
        for refine in (False, True)
    )
    before, after = (evaluate.steadiness(*runs)["bands"][1]["shared"] for runs in (plain, refined))
    assert after > before + 0.1
    assert np.array_equal(refined[0]._trained.default_matrix(), plain[0]._trained.default_matrix())
    lengths = (np.linalg.norm(runs[0].vectors(), axis=1) for runs in (plain, refined))
    np.testing.assert_allclose(*lengths, rtol=1e-4)


def test_a_resumed_and_a_saved_model_give_the_same_bits(articles):
    def stop(model, report):
        if report.epoch % 2:
            raise KeyError

    (old := quick().train(articles[:100])).save("old")
    assert np.array_equal(Model.load("old").vectors(), old.vectors())
    for number, start in enumerate([{}, {"continue_from": "old"}, {"init_vectors": old}]):
        arguments = {"checkpoint": f"c{number}", **start}
        with pytest.raises(KeyError):
            quick().train(articles[100:], callbacks=[stop], **arguments)
        whole = quick().train(articles[100:], **start).vectors()
        for _ in ("unfinished", "finished"):
            resumed = quick().train(articles[100:], resume=True, **arguments)
            assert np.array_equal(resumed.vectors(), whole)


def test_continuing_keeps_what_refining_did(articles):
    old = quick().train(articles[:200])
    more = quick().train(articles[200:203], continue_from=old)
    frozen = quick().train(articles[200:], continue_from=old, freeze=True)
    assert all(np.array_equal(frozen[word], old[word]) for word in old.words)
    assert len(frozen) > len(old)
    absent = set(old.words) - set(" ".join(articles[200:203]).split())
    assert len(absent) > 1000 and all(np.array_equal(more[word], old[word]) for word in absent)
    assert np.median([more.similarity(word, old[word]) for word in old.words[:500]]) > 0.995
    with pytest.raises(LBLError, match="refine is False, but"):
        quick(refine=False).train(articles[200:], continue_from=old, freeze=True)


def test_it_is_on_but_not_for_stored_models():
    assert trainer().train(topic_sentences(30)).settings.refine
    assert trainer().train(Corpus(topic_sentences(30), separator=" ")).settings.refine
    shutil.copy(STORED / "v1-cbow-lbl.lbl", "old")
    settings = Trainer().train(topic_sentences(30), continue_from="old").settings
    assert not settings.refine and not settings.share_positions


@pytest.mark.parametrize("text", [["a b"], ["a a a"], ["a", "b", "a b"]])
@pytest.mark.parametrize("dim", [1, 64])
def test_next_to_no_text_keeps_its_vectors(text, dim):
    refined, plain = (trainer(dim=dim, refine=r).train(text).vectors() for r in (True, False))
    assert np.array_equal(refined, plain)


def test_a_signal_in_the_last_steps_does_not_cost_the_training(monkeypatch, capsys):
    from lbl._commands.train import main

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(contexts.ContextPass, "add", interrupt)
    Path("a").write_text(" ".join(map(str, range(500))) * 6)
    assert main(["a", "-o", "v", "--work-dir", ".", "--dim", "8"]) == 130
    (rescued,) = Path().glob("lbl-rescued-*")
    assert str(rescued) in capsys.readouterr().err and len(Model.load(rescued).history) == 5


def test_frozen_words_are_the_old_ones_before_the_run_has_ended_too(articles):
    def stop(model, _):
        model.save("live")
        raise KeyError

    old = quick().train(articles[:100])
    with pytest.raises(KeyError):
        quick().train(
            articles[100:], continue_from=old, freeze=True, checkpoint="c", callbacks=[stop]
        )
    for model in map(Model.load, ("live", "c")):
        assert all(np.array_equal(model[word], old[word]) for word in old.words)


def test_a_run_whose_last_steps_fail_resumes_with_those_steps(articles, monkeypatch):
    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(contexts.ContextPass, "add", fail)
        quick(model="d-cbow").train(articles[:100], checkpoint="c")
    assert len(Model.load("c").history) == 2
    resumed = quick(model="d-cbow").train(articles[:100], checkpoint="c", resume=True)
    whole = quick(model="d-cbow").train(articles[:100])
    assert np.array_equal(resumed.vectors(), whole.vectors()) and len(resumed.history) == 2
    assert np.array_equal(resumed.document_vectors, whole.document_vectors)


def test_a_run_that_a_callback_stops_is_saved_before_its_last_steps(articles, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(contexts.ContextPass, "add", fail)
    with pytest.raises(MemoryError):
        quick().train(articles[:100], checkpoint="c", callbacks=[lambda *_: True])
    assert len(Model.load("c").history) == 1


def test_a_signal_waits_for_one_of_the_last_steps_only(articles, monkeypatch):
    taken = []
    steps = (lambda *_: signal.raise_signal(signal.SIGINT), lambda *_: taken.append("second"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(last_steps, "FOR_WORDS", steps)
        quick().train(articles[:100], checkpoint="c")
    assert not taken
    resumed = quick().train(articles[:100], checkpoint="c", resume=True)
    assert np.array_equal(resumed.vectors(), quick().train(articles[:100]).vectors())


def test_walks_are_told_from_language_and_their_nodes_follow_their_neighbours(articles):
    rng = np.random.default_rng(0)
    sides = np.arange(400) % 2
    links = 2 * rng.integers(200, size=(400, 5)) + (sides[:, None] ^ (rng.random((400, 5)) < 0.2))
    steps = [np.tile(np.arange(400), 5)]
    for _ in range(40):
        steps.append(links[steps[-1], rng.integers(5, size=2000)])

    def share_on_own_side(model):
        nodes = np.array(model.words, int)
        return (sides[nodes[model.nearest(model.words)[0]]] == sides[nodes, None]).mean()

    refined, plain = (quick(refine=r).train(np.stack(steps, axis=1)) for r in (True, False))
    assert share_on_own_side(refined) > share_on_own_side(plain) + 0.02
    assert refined._trained.recipe.neighbour_share == 1
    assert quick(min_count=50).train(articles)._trained.recipe.neighbour_share == 0


def test_refining_takes_away_most_of_what_all_words_share(articles):
    def shared(vectors):
        return np.linalg.norm((vectors / np.linalg.norm(vectors, axis=1)[:, None]).mean(axis=0))

    refined, plain = (quick(model="ivlbl", refine=r).train(articles[:60]) for r in (True, False))
    assert shared(refined.vectors()) < 0.8 * shared(plain.vectors())


def test_words_without_a_context_take_nothing_from_the_linear_map(articles):
    """It would give them all the same vector. Their one neighbour is too frequent to count."""
    loners = [f"loner{number}" for number in range(20)]
    text = articles[:60] + [f"often {word}" for word in loners] * 5 + ["often"] * 20_000
    refined, plain = (quick(refine=r).train(text)[loners] for r in (True, False))
    cosines = (refined * plain).sum(axis=1) / np.square(plain).sum(axis=1)
    assert cosines.mean() > 0.98
