import logging
import os
import signal
import threading

import numpy as np
import pytest

from lbl import Corpus, InputWarning, LBLError, Model, Trainer
from lbl._engine import epochs
from lbl._engine._worker import Total, Worker
from lbl._engine.plan import Plan
from tests.helpers import MODELS, QUICK, TOPICS, run, started_run, topic_sentences, trainer


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
@pytest.mark.parametrize("model", MODELS)
def test_words_of_a_topic_become_neighbours(model, optimizer):
    trained = trainer(model, optimizer=optimizer, epochs=5, threads=2).train(topic_sentences(1500))
    for topic in TOPICS:
        for word in topic:
            assert {other for other, _ in trained.most_similar(word, topn=3)} <= set(topic)
    assert trained.history[-1].loss < trained.history[0].loss


@pytest.mark.parametrize("model", MODELS)
def test_one_thread_gives_the_same_bits_in_another_process(model, corpus):
    here, other = (trainer(model, seed=seed, sample=0.02).train(corpus) for seed in (7, 8))
    flags = [*QUICK, "--model", model, "--seed", 7, "--sample", 0.02, "--save-model", "m"]
    run("lbl-train", corpus, *flags, env=os.environ | {"PYTHONHASHSEED": "123"}, check=True)
    assert here.vectors().tobytes() == Model.load("m").vectors().tobytes()
    assert here.vectors().tobytes() != other.vectors().tobytes()


@pytest.mark.parametrize("threads", [1, 2, 3, 16])
@pytest.mark.parametrize("length", [3, 100_003])
def test_every_token_is_visited_once_an_epoch(threads, length):
    documents = np.arange(100_003 // length * length).reshape(-1, length) % 50
    history = trainer(threads=threads, dim=2, noise=1).train(documents).history
    assert [(r.words, r.trained_words) for r in history] == [(documents.size, documents.size)] * 2


def test_chunks_cover_each_place_once_in_a_new_order_each_epoch():
    documents = np.split(np.arange(5000), [1, 1, 700, 703, 4000])
    state, tokens = started_run(trainer(), documents)
    plan = Plan(state.settings, state.recipe, state.corpus.vocabulary.counts, len(tokens))
    worker, orders = Worker(plan, state.parameters, tokens, np.zeros(4)), [[], []]
    for epoch, visited in enumerate(orders):
        for number in range(plan.n_chunks):
            worker.open(epoch, number)
            words = worker.words()
            while worker.step():
                visited += [words[centre] for _, centre, _, _ in worker.last_block()[0]]
            worker.close()
        assert sorted(visited) == list(range(5000))
    assert orders[0] != orders[1]


def test_one_long_line_trains_on_every_thread(monkeypatch):
    shares = []
    end_epoch = epochs.EpochLoop.end_epoch

    def spy(self):
        shares.extend(self._totals[:, Total.TRAINED].tolist())
        return end_epoch(self)

    monkeypatch.setattr(epochs.EpochLoop, "end_epoch", spy)
    trainer("d-cbow", threads=2, epochs=1, dim=100).train([" ".join(topic_sentences() * 300)])
    assert sum(shares) == 300 * 300 * 12
    assert len(shares) == 2 and min(shares) > 0


def test_vectors_decay_between_epochs_by_less_as_the_rate_falls():
    lengths = []

    def measure(model, _):
        lengths.append(np.linalg.norm(model.vectors()))

    trainer(lr=1e-20, epochs=4).train(topic_sentences(), callbacks=[measure])
    assert np.divide(lengths[1:], lengths[:-1]) == pytest.approx(
        0.7 ** np.array([1.5, 1, 0.5]), rel=1e-5
    )


def test_document_vectors_follow_topics_and_empty_documents_stay_zero():
    sentences = [*topic_sentences(60, 100), "", "once", None]
    model = trainer("d-cbow", min_count=2, epochs=10, window=1).train(sentences)
    assert model.document_ids == [str(n) for n in range(63)]
    assert model.document_vectors.any(axis=1).tolist() == [True] * 60 + [False] * 3
    for number in range(3):
        assert {int(id) % 3 for id, _ in model.similar_documents(number, topn=5)} == {number}
    assert len(model.similar_documents("0", topn=100)) == 59
    assert model.similar_documents(model.document_vectors[4], topn=1)[0][0] == "4"
    assert model.similar_documents(60) == []


def test_callbacks_see_each_epoch_and_can_stop_the_run(corpus):
    seen = []

    def callback(model, report):
        seen.append((report.epoch, model.history[-1] is report, model["cat"]))
        model.most_similar("cat")
        return report.epoch == 2

    model = trainer(epochs=4, lr=0.02).train(corpus, callbacks=[callback])
    assert [entry[:2] for entry in seen] == [(1, True), (2, True)]
    assert model.most_similar("cat") == Model(model._trained).most_similar("cat")
    assert not np.array_equal(seen[0][2], seen[1][2])
    assert [report.lr for report in model.history] == pytest.approx([0.015, 0.01], rel=0.05)


class Boom(Exception):
    pass


def boom(*_):
    raise Boom


def test_errors_reach_the_caller(corpus, monkeypatch):
    with pytest.raises(Boom):
        trainer().train(corpus, callbacks=[boom])
    with pytest.raises(Boom):
        trainer(threads=2).train(Corpus(corpus, map(boom, [1])))

    class Broken:
        def __init__(self, *_):
            pass

        run = boom

    monkeypatch.setattr(epochs, "Worker", Broken)
    with pytest.raises(Boom):
        trainer(threads=2).train(corpus)


def test_an_interrupt_ends_every_thread(corpus):
    def interrupt_soon(model, report):
        if report.epoch == 1:
            threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        trainer(epochs=10**6, threads=2).train(topic_sentences(3000), callbacks=[interrupt_soon])
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.parametrize("model", MODELS)
def test_divergence_is_an_error_that_names_the_rate(model, corpus):
    with pytest.raises(LBLError, match=r"diverged.*\blr\b"):
        trainer(model, optimizer="sgd", lr=50).train(corpus)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        ([], {}, "corpus is empty"),
        (["", " ", None], {}, "corpus is empty"),
        (["a b b"], {"min_count": 3}, "min_count=3 leaves no word.* 2 times"),
    ],
)
def test_nothing_to_train_on_says_so(data, settings, message):
    with pytest.raises(ValueError, match=message):
        trainer(**settings).train(data)


@pytest.mark.parametrize("model", ["cbow-lbl", "skip-lbl"])
def test_words_without_context_are_an_error(model):
    with pytest.raises(LBLError, match="no document has two words"):
        trainer(model).train(["a", "b", "a"])


def test_the_vocabulary_and_the_tally(caplog):
    with caplog.at_level(logging.INFO, "lbl"):
        model = trainer(max_vocab=3).train(["d c c b b", "a a e e e", ""])
    assert (model.words, model.counts.tolist()) == (["e", "a", "b"], [3, 2, 2])
    assert (model.tally.documents, model.tally.words_read, model.tally.words_kept) == (3, 10, 7)
    assert "read 3 documents and 10 words; dropped 3 outside" in caplog.text


def test_a_given_vocabulary_is_used_as_it_is(tmp_path):
    (tmp_path / "counts").write_bytes(b"\xef\xbb\xbfb 2\r\n\r\nunseen\t9\r\n7 1\r\n")
    for given in ({"b": 2, "unseen": 9, 7: 1}, tmp_path / "counts"):
        with pytest.warns(InputWarning, match=r"lacks 1 of the 3 words.*'unseen'"):
            model = trainer(min_count=5).train(["a b 7 b a"], vocabulary=given)
        assert (model.words, model.counts.tolist()) == (["unseen", "b", "7"], [9, 2, 1])
        assert model.history[0].words == 3
    (tmp_path / "counts").write_text("a 1\nb\n")
    with pytest.raises(ValueError, match="counts, line 2"):
        trainer().train(["a b"], vocabulary="counts")


def test_the_library_prints_nothing_unless_asked(corpus, capfd):
    trainer().train(corpus)
    assert capfd.readouterr() == ("", "")
    trainer(progress=True).train(corpus)
    assert "words/s, loss " in capfd.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "glove"}, "cbow-lbl"),
        ({"dim": 0}, "dim"),
        ({"dim": 4097}, "4,096"),
        ({"dim": 10.5}, "dim"),
        ({"epochs": True}, "epochs"),
        ({"window": (0, 0)}, "window"),
        ({"window": (1, 1001)}, "window"),
        ({"lr": 0}, "lr"),
        ({"lr": float("nan")}, "lr"),
        ({"share_noise": "no"}, "share_noise"),
        ({"position_weights": False}, "needs position_weights"),
        ({"model": "vlbl", "prior": "none"}, "tied"),
        ({"vector_size": 5}, "'dim'"),
        ({"epoch": 5}, "did you mean 'epochs'"),
    ],
)
def test_wrong_settings_are_refused_at_once(settings, message):
    with pytest.raises(ValueError, match=message) as caught:
        Trainer(**settings)
    assert isinstance(caught.value, LBLError)


def test_settings_take_numpy_numbers_and_any_letter_case():
    settings = Trainer("D-CBOW", dim=np.int64(8), window=[10, 0]).settings
    assert (settings.model, settings["dim"], settings.window) == ("d-cbow", 8, (10, 0))


def test_a_model_that_cannot_fit_is_refused(corpus, monkeypatch):
    monkeypatch.setattr("lbl._engine.parameters.free_memory", lambda: 1000)
    with pytest.raises(MemoryError, match=r"18 words at dim 12.*lower dim"):
        trainer().train(corpus)
