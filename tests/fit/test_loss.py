"""Validation, the log and the plot. test_update.py checks the loss against the equations."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from lbl import Corpus, LBLError
from lbl._commands.train import main
from lbl._engine._worker import Total
from lbl._engine.health import Health
from tests.helpers import MODELS, QUICK, put, topic_sentences, trainer

TEXT, HELD_OUT = topic_sentences(600), topic_sentences(3000, seed=1)


@pytest.mark.parametrize("name", MODELS)
def test_validation_follows_training_and_does_not_touch_it(name):
    model = trainer(name, epochs=4).train(TEXT, validation=HELD_OUT)
    assert model.history[-1].validation_loss == pytest.approx(model.history[-1].loss, rel=0.05)
    alone = trainer(name, epochs=4).train(TEXT)
    pairs = zip(
        model._trained.parameters.matrices(), alone._trained.parameters.matrices(), strict=True
    )
    assert all(np.array_equal(*pair) for pair in pairs)
    shuffled = np.random.default_rng(0).permutation(" ".join(HELD_OUT).split()).reshape(-1, 12)
    nonsense = trainer(name, epochs=4).train(TEXT, validation=shuffled.tolist())
    assert nonsense.history[-1].validation_loss > 1.1 * model.history[-1].validation_loss


@pytest.mark.parametrize("name", ["skip-lbl", "d-cbow"])
def test_validation_has_fixed_noise_on_any_number_of_threads(name):
    old, losses = trainer(name, sample=0.02).train(TEXT), []
    for threads in (1, 4):
        still = trainer(name, lr=1e-20, threads=threads, sample=0.02)
        model = still.train(TEXT, validation=HELD_OUT, continue_from=old)
        losses += [report.validation_loss for report in model.history[2:]]
    assert losses == pytest.approx([losses[0]] * 4, rel=1e-9)


def test_validation_is_read_like_the_corpus():
    put("a.jsonl", json.dumps({"text": "x", "body": "Cat dog"}))
    text = Corpus("a.jsonl", text_field="body", lowercase=True)
    for held_out in ("a.jsonl", Corpus(["CAT DOG"])):
        assert trainer().train(text, validation=held_out).history[0].validation_loss > 0
    for held_out, message in ([[], "validation text is empty"], [["x"], "no word of the voc"]):
        with pytest.raises(ValueError, match=message):
            trainer().train(text, validation=held_out)


def test_a_late_rise_in_a_long_epoch_is_noticed():
    class LongEpoch:
        epoch, totals = 0, {Total.LOSS: 2e12, Total.WEIGHT: 1e12}
        total = totals.get
        loss = 2

    model = trainer().train(TEXT)
    health = Health(model.settings, model.counts)
    health.check_loss(run := LongEpoch())
    run.totals.update({Total.LOSS: 2e12 + 1e7, Total.WEIGHT: 1e12 + 1e6})
    health.check_loss(run)
    assert not health.is_worth_keeping
    run.totals.update({Total.LOSS: 2e12 + 1e9, Total.WEIGHT: 1e12 + 2e6})
    with pytest.raises(LBLError, match="diverged"):
        health.check_loss(run)


def test_the_log_has_each_epoch_once(corpus):
    line = [str(corpus), "-o", "v", *QUICK, "--validation", str(corpus), "--log", "log.jsonl"]
    put("log.jsonl", "stale\n")
    for _ in range(2):
        assert main([*line, "--checkpoint", "c", "--resume"]) == 0
        entries = list(map(json.loads, Path("log.jsonl").read_text().splitlines()))
        expected = trainer().train(corpus, validation=corpus).history
        for entry, report in zip(entries, expected, strict=True):
            assert entry.pop("words_per_second") > 0
            assert entry | {"seconds": 0} == {**report, "seconds": 0}


@pytest.mark.parametrize(("name", "panels"), [("d-cbow", 3), ("vlbl", 1)])
def test_the_plot(name, panels, corpus):
    assert main([str(corpus), "-o", "v", *QUICK, "--model", name, "--plot", "p.png"]) == 0
    height, width, _ = imread("p.png").shape
    assert round(width / height) == panels and imread("p.png").std() > 0.05


def test_a_plot_without_matplotlib_is_refused_before_training(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert main(["absent", "-o", "v", "--plot", "p.png"]) == 1
    assert "lbl[plot]" in capsys.readouterr().err
