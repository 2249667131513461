import os
import random
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from lbl import Corpus, LBLError, Model
from lbl._base.errors import FileError
from lbl._engine._worker import Worker
from lbl._engine.epochs import EpochLoop
from lbl._fit.checkpoint import Checkpoint
from tests.helpers import MODELS, QUICK, command, put, started, topic_sentences, trainer

SENTENCES = [*topic_sentences(200), "rare"]


class Crash(Exception):
    pass


def same(a, b):
    pairs = zip(a._trained.parameters.matrices(), b._trained.parameters.matrices(), strict=True)
    figures = [[{**report, "seconds": 0} for report in model.history] for model in (a, b)]
    return figures[0] == figures[1] and all(x.tobytes() == y.tobytes() for x, y in pairs)


def crash(*_):
    raise Crash


def unfinished(data=SENTENCES, model="cbow-lbl", settings={}, **arguments):  # noqa: B006
    """A callback's error saves the run, here after its first epoch."""
    with pytest.raises(Crash):
        trainer(model, **settings).train(data, checkpoint="c", callbacks=[crash], **arguments)


@pytest.fixture
def pauses(monkeypatch):
    """Training pauses after every third chunk, and crashes after every checkpoint but the last."""

    class Pausing:
        def __init__(self, *arguments):
            self.worker = Worker(*arguments)

        def run(self, queue, epoch, until):
            stop = min(until, queue[0] + 3)
            self.worker.run(queue, epoch, stop)
            queue[0] = stop

    def save_and_crash(self, state, info, save=Checkpoint.save):
        save(self, state, info)
        if not info.finished:
            raise Crash

    def train(trainer, data, **arguments):
        with monkeypatch.context() as patch:
            patch.setattr("lbl._engine.epochs.Worker", Pausing)
            patch.setattr(Checkpoint, "save", save_and_crash)
            for crashes in range(100):
                try:
                    arguments |= {"checkpoint": "c", "checkpoint_every": 0, "resume": True}
                    return trainer.train(data, **arguments), crashes
                except Crash:
                    continue

    return train


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
@pytest.mark.parametrize("name", MODELS)
def test_a_run_in_many_pieces_equals_an_unbroken_one(name, optimizer, pauses):
    learner = trainer(name, optimizer=optimizer, sample=0.02, min_count=2)
    resumed, crashes = pauses(learner, SENTENCES)
    assert crashes > 4 and same(resumed, learner.train(SENTENCES))


@pytest.mark.parametrize("name", ["d-cbow", "vlbl"])
def test_a_checkpoint_outranks_the_model_that_it_continues(name, pauses):
    trainer(name, dim=5).train([*SENTENCES, "only old"]).save("old")
    new = [f"{sentence} zebra" for sentence in SENTENCES]
    learner = trainer(name, dim=5)
    resumed, _ = pauses(learner, new, continue_from="old")
    assert same(resumed, learner.train(new, continue_from="old"))
    os.remove("old")
    again = learner.train(new, continue_from="old", checkpoint="c", resume=True)
    assert same(again, resumed) and list(again._trained.corpus.document_ids) == list(
        resumed._trained.corpus.document_ids
    )


def test_a_checkpoint_outranks_starting_vectors():
    put("v.txt", "1 12\ncat" + " 0.5" * 12 + "\n")
    unbroken = trainer().train(SENTENCES, init_vectors="v.txt")
    unfinished(init_vectors="v.txt")
    os.remove("v.txt")
    assert same(
        trainer().train(SENTENCES, init_vectors="v.txt", checkpoint="c", resume=True), unbroken
    )


def test_sigkill_at_random_moments_changes_no_bit():
    put("in", "\n".join(topic_sentences(6000)))
    line = command("lbl-train", "in", "--model", "d-cbow", *QUICK, "--dim", 300, "--epochs", 6)
    subprocess.run([*line, "-o", "unbroken", "--quiet"], check=True)
    line += ["-o", "v", "--checkpoint", "saves/c", "--checkpoint-every", "0", "--resume"]
    os.mkdir("saves")
    rng, kills_in_a_save = random.Random(0), 0

    def half_saved():
        return {name for name in os.listdir("saves") if name != "c"}

    for attempt in range(6):
        with started(line, stderr=subprocess.PIPE) as process:
            any(said.startswith(b"training") for said in process.stderr)
            if attempt % 2:
                time.sleep(rng.uniform(0, 0.2))
            else:
                while process.poll() is None and not half_saved():
                    pass
        kills_in_a_save += bool(half_saved())
    subprocess.run([*line, "--quiet"], check=True)
    assert Path("v").read_bytes() == Path("unbroken").read_bytes()
    assert kills_in_a_save and os.listdir("saves") == ["c"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_writes_a_checkpoint(number, corpus):
    line = command("lbl-train", corpus, "-o", "v", "--epochs", 10**8, "--checkpoint", "c")
    with started(line, stderr=subprocess.PIPE) as process:
        assert any(said.startswith(b"epoch") for said in process.stderr)
        process.send_signal(number)
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert b"saved c at" in process.stderr.read()
    assert Model.load("c").history and not os.path.exists("v")


def test_in_a_script_the_signal_goes_on_to_its_own_handler():
    def interrupt(_, report):
        if report.epoch == 2:
            signal.raise_signal(signal.SIGINT)

    learner = trainer(epochs=4)
    with pytest.raises(KeyboardInterrupt):
        learner.train(SENTENCES, checkpoint="c", callbacks=[interrupt])
    assert len(Model.load("c").history) == 2
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert same(learner.train(SENTENCES, checkpoint="c", resume=True), learner.train(SENTENCES))


def test_a_finished_run_is_not_trained_again(monkeypatch):
    stop = [lambda *_: True]
    first = trainer(epochs=9).train(SENTENCES, checkpoint="c", resume=True, callbacks=stop)
    monkeypatch.setattr(EpochLoop, "advance", None)
    assert same(trainer(epochs=9).train(SENTENCES, checkpoint="c", resume=True), first)


def test_threads_paths_and_the_spelling_of_settings_may_change():
    for number, text in enumerate(SENTENCES[:20]):
        put(f"old/{number}", text)
    unfinished(Corpus("old", documents="file"), "d-cbow")
    shutil.move("old", "new")
    learner = trainer("D-CBOW", threads=3, work_dir=".", window=(5, 5), optimizer="adagrad")
    model = learner.train(Corpus("new", documents="file"), checkpoint="c", resume=True)
    assert len(model.history) == 2 and model.document_ids[0] == "new/0"


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (SENTENCES, {"dim": 13, "epochs": 3}, "dim is 13, but was 12; epochs is 3, but was 2"),
        (SENTENCES, {"window": (5, 4)}, "window is 5,4, but was 5"),
        (SENTENCES, {"lr": None}, "lr is not set, but was 0.1"),
        (Corpus(SENTENCES, lowercase=True), {}, "lowercase is True, but was False"),
        (Corpus(SENTENCES, id_field="id"), {}, "id_field is 'id', but was not set"),
        (SENTENCES[1:], {}, "2,389 words, but had 2,401"),
        ([*SENTENCES, ""], {}, "202 documents, but had 201"),
        ([*SENTENCES[:-1], "seldom"], {}, "other words"),
        ([SENTENCES[1], SENTENCES[0], *SENTENCES[2:]], {}, "another order"),
    ],
)
def test_a_change_is_refused_by_name(data, settings, message):
    unfinished(settings=(own := {"lr": 0.1, "min_count": 2}))
    before = Path("c").read_bytes()
    with pytest.raises(ValueError, match=message):
        trainer(**own | settings).train(data, checkpoint="c", resume=True)
    assert Path("c").read_bytes() == before


def test_a_given_vocabulary_must_stay():
    unfinished(vocabulary={"cat": 5, "dog": 3})
    for other in (None, {"cat": 5, "dog": 4}):
        with pytest.raises(ValueError, match="vocabulary"):
            trainer().train(SENTENCES, vocabulary=other, checkpoint="c", resume=True)


def test_what_cannot_be_a_checkpoint(corpus):
    trainer().train(corpus).save("model")
    cases = {None: "needs a checkpoint", "-": "regular file", corpus: "also an input"}
    for name, message in (cases | {"model": "continue_from", "absent/c": "no folder"}).items():
        with pytest.raises(LBLError, match=message):
            trainer().train(corpus, checkpoint=name, resume=True)


def test_a_checkpoint_replaces_no_other_file():
    trainer().train(SENTENCES).save("model")
    unfinished()
    for name in ("model", put("notes", "mine")):
        with pytest.raises(ValueError, match="is not a checkpoint"):
            trainer().train(SENTENCES, checkpoint=name)
    with pytest.raises(ValueError, match="also an input"):
        trainer().train(SENTENCES, checkpoint="c", continue_from="c")


def test_an_error_after_the_last_epoch_leaves_a_finished_run():
    unfinished(settings={"epochs": 1})
    assert len(trainer(epochs=1).train(SENTENCES, checkpoint="c", resume=True).history) == 1


def test_starting_afresh_over_an_unfinished_run_is_refused():
    unfinished()
    with pytest.raises(ValueError, match="has not finished; set resume"):
        trainer().train(SENTENCES, checkpoint="c")


def test_a_checkpoint_that_cannot_be_written_does_not_end_the_run(monkeypatch):
    def full(*_):
        raise FileError(28, "the disk is full")

    monkeypatch.setattr(Checkpoint, "save", full)
    with pytest.warns(RuntimeWarning, match="no checkpoint was saved: the disk is full"):
        assert len(trainer().train(SENTENCES, checkpoint="c", checkpoint_every=0).history) == 2


@pytest.mark.parametrize("size", [30, np.nan])
def test_divergence_keeps_the_last_good_checkpoint(size):
    def wreck(model, report):
        if report.epoch == 2:
            advance = EpochLoop.advance

            def advance_wrecked(run, watch):
                model._trained.parameters.context[:, :12] = size
                return advance(run, watch)

            patch.setattr(EpochLoop, "advance", advance_wrecked)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(LBLError, match=r"\blr\b.*last good"):
        trainer(epochs=5).train(SENTENCES, checkpoint="c", checkpoint_every=0, callbacks=[wreck])
    assert len(Model.load("c").history) == 2 and np.abs(Model.load("c").vectors()).max() < 5


def test_two_trainers_run_at_once_and_one_off_the_main_thread():
    text, results = topic_sentences(3000), {}
    meeting = threading.Barrier(2, timeout=60)

    def train(name):
        results[name] = trainer(name, epochs=3).train(
            text, checkpoint=name, checkpoint_every=0, callbacks=[lambda *_: meeting.wait()]
        )

    (other := threading.Thread(target=train, args=["ivlbl"])).start()
    train("d-cbow")
    other.join()
    assert all(
        same(results[name], trainer(name, epochs=3).train(text)) for name in ("ivlbl", "d-cbow")
    )


def test_a_second_run_cannot_share_a_checkpoint():
    def second(*_):
        with pytest.raises(LBLError, match="another run is using the checkpoint"):
            trainer().train(SENTENCES, checkpoint="./c", resume=True)
        return True

    trainer().train(SENTENCES, checkpoint="c", callbacks=[second])
    assert os.listdir() == ["c"]
