"""What continuing and freezing promise."""

import numpy as np
import pytest

from lbl import InputWarning, LBLError, Model, Trainer
from lbl._engine import _kernels
from lbl._engine._kernels import OFFSET, VECTOR_SUM
from lbl._engine.settings import Settings
from tests.helpers import MODELS, TOPICS, put, topic_sentences, trainer

OLD = topic_sentences(900)
NEW = [sentence.replace("goat", "zebra") for sentence in topic_sentences(300, seed=1)[::3]]


def test_the_rate_follows_the_share_that_is_new_and_does_not_compound():
    first = trainer().train(OLD)
    trainer().train(OLD[:9], continue_from=first).save("m")
    little, more = Model.load("m"), trainer().train(OLD * 2, continue_from="m")
    assert little.settings.lr < first.settings.lr / 5
    assert more.settings.lr == pytest.approx(first.settings.lr)
    assert trainer(lr=0.07).train(OLD[:9], continue_from=first).settings.lr == 0.07


def test_a_word_enters_only_when_it_is_trained():
    text = ["a b"] * 9 + ["rare a"] * 2
    for old in (
        trainer(min_count=5).train(text),
        trainer().train(text, vocabulary={"a": 9, "b": 9}),
    ):
        model = trainer().train(["a new"], continue_from=old)
        assert set(model.words) == {"a", "b", "new"}
        model = trainer(min_count=3).train(["a rare"], continue_from=model)
        assert model.counts[model.words.index("rare")] == 3


CHANGES = {
    "model": "skip-lbl",
    "dim": 7,
    "window": 2,
    "noise": 3,
    "noise_power": 0.1,
    "share_noise": False,
    "prior": "none",
    "lr": 0.01,
    "epochs": 1,
    "sample": 0.01,
    "min_count": 300,
    "max_vocab": 18,
    "seed": 5,
    "subwords": True,
    "refine": False,
}


@pytest.mark.parametrize("way", ["fresh", "init_vectors", "continue_from", "resume"])
@pytest.mark.parametrize("name", ["vlbl", "ivlbl", "cbow-lbl", "d-cbow"])
def test_every_setting_takes_effect_or_is_refused(name, way):
    old = trainer(name).train(OLD[:90], checkpoint="c")
    old.save_word2vec_format("v")
    text = OLD[:90] + ([] if way == "resume" else ["cat zebra"] * 299 + ["rare cat"])
    arguments = {
        "init_vectors": {"init_vectors": "v"},
        "continue_from": {"continue_from": old},
        "resume": {"checkpoint": "c", "resume": True},
    }.get(way, {})
    changes = CHANGES | {
        "window_weights": {"flat": "linear", "linear": "flat"}[old.settings.window_weights],
        "optimizer": {"sgd": "adagrad", "adagrad": "sgd"}[old.settings.optimizer],
        "share_positions": not old.settings.share_positions,
        "position_weights": not old.settings.position_weights,
    }
    assert set(Settings()) - set(changes) == {"threads", "work_dir"}
    del changes["refine"]  # so few words are left as they are; see test_refine.py
    usual = trainer(name).train(text, **arguments).vectors()
    for setting, value in changes.items():
        try:
            changed = trainer(**{"model": name, setting: value}).train(text, **arguments)
        except LBLError as error:
            assert setting in str(error)
        else:
            assert not np.array_equal(changed.vectors(), usual), setting


@pytest.mark.parametrize("instruction_set", _kernels.supported())
@pytest.mark.parametrize("dim", [13, 100])
def test_the_sums_of_billions_of_words_do_not_overflow(dim, instruction_set, monkeypatch):
    monkeypatch.setenv("LBL_SIMD", instruction_set)
    old = trainer(dim=dim).train(OLD)
    old._trained.parameters.context[:, VECTOR_SUM:OFFSET] *= 1e10
    model = trainer(dim=dim).train(NEW, continue_from=old)
    assert np.array_equal(model["café"], old["café"]) and np.isfinite(model.vectors()).all()


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
@pytest.mark.parametrize("name", MODELS)
def test_frozen_words_stay_exactly_and_new_ones_learn(name, optimizer):
    learner = trainer(name, optimizer=optimizer, epochs=5, threads=2)
    (old := learner.train(OLD)).save_word2vec_format("v.bin")
    for start in ({"init_vectors": "v.bin"}, {"continue_from": old}):
        model = learner.train(OLD + NEW * 3, freeze=True, **start)
        assert all(np.array_equal(model[word], old[word]) for word in old.words)
        assert model.most_similar("zebra", topn=1)[0][0] in TOPICS[0]
    assert np.array_equal(model.position_weights, old.position_weights)


def test_freezing_lasts_through_a_resume_and_no_longer():
    put("v", "1 12\ncat" + " 0.5" * 12 + "\n")
    arguments = {"init_vectors": "v", "freeze": True}
    with pytest.raises(ZeroDivisionError):
        trainer().train(OLD, checkpoint="c", callbacks=[lambda *_: 1 / 0], **arguments)
    with pytest.raises(LBLError, match="freeze is False, but was True"):
        trainer().train(OLD, checkpoint="c", resume=True)
    model = trainer().train(OLD, checkpoint="c", resume=True, **arguments)
    assert np.array_equal(model.vectors(), trainer().train(OLD, **arguments).vectors())
    assert (model["cat"] == 0.5).all()
    assert (trainer().train(OLD, continue_from="c")["cat"] != 0.5).any()
    with pytest.raises(LBLError, match="give one of them"):
        trainer().train(OLD, freeze=True)
    with pytest.raises(LBLError, match="subwords would change"):
        Trainer(subwords=True).train(OLD, **arguments)


def test_old_words_go_back_by_the_share_of_their_text_that_is_old():
    old = trainer().train(OLD)
    pulled, free = (
        trainer(lr=lr).train(NEW * 30, continue_from=old) for lr in (None, old.settings.lr)
    )
    share = old.counts[old.words.index("cat")] / pulled.counts[pulled.words.index("cat")]
    assert 0.05 < share < 0.5
    np.testing.assert_allclose(
        pulled["cat"], share * old["cat"] + (1 - share) * free["cat"], atol=1e-5
    )
    assert np.array_equal(pulled["zebra"], free["zebra"])


def test_words_that_never_have_a_context_are_counted():
    with pytest.warns(InputWarning, match=r"3 of the 5 words, such as 'x', are only ever alone"):
        trainer().train(["a b", "x", "y", "z", "a"])


def test_new_documents_get_the_whole_rate_however_little_text_is_new():
    text = topic_sentences(300, 100)
    learner = trainer("d-cbow", window=1)
    old = learner.train(text)
    more = learner.train(text[:3], continue_from=old)
    assert more.settings.lr < old.settings.lr / 5
    before, after = (np.linalg.norm(model.infer(text[:30])) for model in (old, more))
    assert before / 2 < after < 2 * before


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
def test_a_new_word_makes_up_for_the_low_rate_of_a_little_text(optimizer):
    old = trainer(optimizer=optimizer).train(OLD)
    text = [sentence for sentence in NEW if "zebra" in sentence][:5]
    usual = trainer().train(text, continue_from=old)
    # A rate that is given holds for all words alike.
    alike = trainer(lr=usual.settings.lr).train(text, continue_from=old)
    assert np.linalg.norm(usual["zebra"]) > 1.5 * np.linalg.norm(alike["zebra"])
