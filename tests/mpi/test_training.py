import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from lbl import Model
from tests.helpers import MODELS, QUICK, TOPICS, command, put, run, topic_sentences, trainer
from tests.mpi.ranks import finished, launched, on_ranks, outcome, python, train


def numbers(model):
    dim, matrices = model.settings.dim, model._trained.parameters.matrices()
    return b"".join(matrix[:, :dim].tobytes() for matrix in matrices)


def all_models(comm):
    found = {}
    for name in MODELS:
        for optimizer in ("sgd", "adagrad"):
            learner = trainer(name, optimizer=optimizer, epochs=3, threads=2, comm=comm)
            model = learner.train(topic_sentences(1500))
            near = {word: dict(model.most_similar(word, topn=3)) for word in model.words}
            found[name, optimizer] = near, model.history, numbers(model)
    return found


def test_all_models_learn_and_all_ranks_get_the_same_one():
    first, *others = on_ranks(3, all_models)
    assert others == [first, first]
    for case, (_, alone, _) in all_models(None).items():
        near, history, _ = first[case]
        assert all(near[word].keys() <= set(topic) for topic in TOPICS for word in topic), case
        assert history[-1].loss == pytest.approx(alone[-1].loss, rel=0.03), case


def many_words(comm):
    rng = np.random.default_rng(0)
    return numbers(trainer("vlbl", comm=comm).train(rng.integers(0, 9000, (300, 100))))


def test_rare_words_are_merged_too():
    first, second = on_ranks(2, many_words)
    assert first == second


def continued(comm):
    new = [f"cat newcomer{comm.rank} dog"] * 20
    model = trainer("d-cbow", comm=comm).train(new, continue_from="old.lbl")
    return dict(zip(model.words, model.vectors(), strict=True)), model.document_vectors


def test_continuing_a_model():
    old = trainer("d-cbow").train(topic_sentences())
    old.save("old.lbl")
    for vectors, documents in on_ranks(2, continued):
        assert {"newcomer0", "newcomer1"} < vectors.keys()
        moved = {word for word in old.words if not np.array_equal(vectors[word], old[word])}
        assert moved == {"cat", "dog"}
        assert np.array_equal(documents[:300], old.document_vectors)
        assert documents[300:].any(1).tolist() == [True] * 40


def with_callbacks(comm):
    seen = []

    def note(model, report):
        seen.append((report.epoch, int(model.document_vectors.any(1).sum())))
        return comm.rank == 1 and report.epoch == 2

    def fail(model, report):
        raise ZeroDivisionError("in a callback")

    learner, texts = trainer("d-cbow", epochs=5, comm=comm), topic_sentences()
    epochs = len(learner.train(texts, callbacks=[note]).history)
    error = outcome(lambda: learner.train(texts, callbacks=[fail][: comm.rank], checkpoint="c.lbl"))
    return seen, epochs, repr(error)


def test_a_callback_on_any_rank_stops_all():
    error = "ZeroDivisionError('in a callback')"
    expected = [([(1, n), (2, n)], 2, error) for n in (300, 0)]
    assert on_ranks(2, with_callbacks) == expected
    assert len(Model.load("c.lbl").history) == 1


def until_killed(comm, victim):
    def die(model, report):
        if comm.rank == victim and report.epoch == 2:
            os.kill(os.getpid(), signal.SIGKILL)

    arguments = {"checkpoint": "run.lbl", "checkpoint_every": 0, "resume": True}
    model = trainer("d-cbow", epochs=3, comm=comm).train("text.txt", callbacks=[die], **arguments)
    return numbers(model), [(report.loss, report.words) for report in model.history]


def test_a_killed_run_resumes_where_it_was():
    put("text.txt", "\n".join(topic_sentences(2000)))
    unbroken = on_ranks(2, until_killed, None)
    os.remove("run.lbl")
    assert finished(2, python(until_killed, 1)).returncode
    assert len(Model.load("run.lbl").history) == 1
    same = ["text.txt", *QUICK, "--model=d-cbow", "--epochs=3", "--checkpoint=run.lbl", "--resume"]
    refused = run("lbl-train", *same, "-o", "v.txt", text=True)
    assert "the number of ranks (--mpi) is 1, but was 2" in refused.stderr
    assert on_ranks(2, until_killed, None) == unbroken
    assert run("lbl-train", *same, "-o", "v.txt").returncode == 0  # finished, so it only exports


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_one_rank_saves_and_ends_all(corpus, number):
    arguments = [corpus, *QUICK, "--epochs=1000000", "--checkpoint=run.lbl", "--log=log", "-o", "v"]
    noting = ["sh", "-c", 'echo $$ > pid$PMI_RANK; exec "$@"', "sh"]
    with launched(2, [*noting, *command("lbl-train", "--mpi", *arguments)]) as process:
        while not Path("log").exists():
            assert process.poll() is None
            time.sleep(0.02)
        os.kill(int(Path("pid1").read_text()), number)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert (errors.count("saved run.lbl at"), errors.count("lbl-train: ")) == (1, 1)
    assert Model.load("run.lbl").history
    assert not Path("v").exists()


def test_one_rank_trains_as_if_alone(corpus):
    assert train(1, corpus, *QUICK, "-o", "one.txt").returncode == 0
    assert run("lbl-train", corpus, *QUICK, "-o", "alone.txt").returncode == 0
    assert Path("one.txt").read_bytes() == Path("alone.txt").read_bytes()


def unknown_word(comm):
    model = trainer("vlbl", subwords=True, epochs=5, comm=comm).train(topic_sentences(900))
    return model["horses"].tolist(), model.most_similar("horses", topn=1)[0][0]


def test_every_rank_gets_the_same_subwords():
    first, second = on_ranks(2, unknown_word)
    assert first == second and first[1] in TOPICS[0]


def frozen_words(comm, optimizer):
    old = trainer(optimizer=optimizer).train(topic_sentences(900))
    text = [sentence.replace("goat", "zebra") for sentence in topic_sentences(900)]
    model = trainer(comm=comm).train(text, continue_from=old, freeze=True)
    return all(np.array_equal(model[word], old[word]) for word in old.words), model["zebra"].any()


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
def test_frozen_words_stay_on_all_ranks(optimizer):
    assert on_ranks(2, frozen_words, optimizer) == [(True, True)] * 2
