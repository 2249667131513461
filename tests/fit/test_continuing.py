import json
import logging

import numpy as np
import pytest

from lbl import Corpus, LBLError, Model, Trainer
from lbl._commands.train import main
from lbl._engine._kernels import VECTOR_SUM
from tests.helpers import MODELS, TOPICS, put, topic_sentences, trainer

OLD = topic_sentences(900)
NEW = [sentence.replace("goat", "zebra") for sentence in topic_sentences(300, seed=1)[::3]]


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
@pytest.mark.parametrize("name", MODELS)
def test_new_words_find_their_place_and_absent_words_stay(name, optimizer):
    old = trainer(name, optimizer=optimizer, epochs=5).train(OLD)
    before = [matrix.copy() for matrix in old._trained.parameters.matrices()]
    model = Trainer(epochs=5, threads=1).train(NEW, continue_from=old)
    assert {word for word, _ in model.most_similar("zebra", topn=3)} <= set(TOPICS[0])
    assert {word for word, _ in model.most_similar("cat", topn=3)} <= {*TOPICS[0], "zebra"}
    for word in ("goat", *TOPICS[1]):
        np.testing.assert_allclose(model[word], old[word], rtol=0, atol=1e-9)
    assert not np.allclose(model["cat"], old["cat"], atol=1e-3)
    assert 1e-4 < model._trained.parameters.target[:, VECTOR_SUM].min() < 1e9
    assert model._trained.parameters.target[:, VECTOR_SUM].max() < 1e9
    assert all(map(np.array_equal, before, old._trained.parameters.matrices()))
    assert (model.settings.model, model.settings.dim) == (name, 12)
    assert [report.epoch for report in model.history] == list(range(1, 11))


@pytest.mark.parametrize("name", MODELS)
def test_at_no_rate_every_old_number_follows_its_word(name):
    old = trainer(name).train(OLD)
    model = trainer(name, lr=1e-20).train(["sheep zebra"] * 2000, continue_from=old)
    assert model.words[:2] == ["sheep", "zebra"]
    rows = [model.words.index(word) for word in old.words]
    for kind in ("context", "target"):
        np.testing.assert_allclose(model.vectors(kind)[rows], old.vectors(kind), atol=1e-9)
    np.testing.assert_allclose(model.position_weights, old.position_weights, atol=1e-9)


def test_counts_add_up():
    trainer(min_count=5).train(["a b"] * 6 + ["Three c"] * 3 + ["d a"], checkpoint="m")
    model = Trainer().train(["Three a"] * 3 + ["d e"], continue_from="m")
    assert dict(zip(model.words, model.counts, strict=True)) == {"a": 10, "Three": 6, "b": 6}
    model = Trainer().train(["d c"] * 3, continue_from=model)
    assert model.words == ["a", "Three", "b", "c", "d"]


def test_old_words_outlast_a_stricter_vocabulary():
    old = trainer().train(["a b c"])
    model = trainer(min_count=3, max_vocab=4).train(["x y x y x y x z"], continue_from=old)
    assert model.words == ["x", "a", "b", "c"]


def test_documents_are_added_and_running_ids_go_on():
    old = trainer("d-cbow").train(OLD[:3])
    model = Trainer(threads=1).train(NEW[:2], continue_from=old)
    assert model.document_ids == ["0", "1", "2", "3", "4"]
    assert np.array_equal(model.document_vectors[:3], old.document_vectors)
    assert model.document_vectors[3:].all()
    named = Corpus(put("a.jsonl", json.dumps({"id": "x", "text": "cat dog"})), id_field="id")
    Trainer().train(named, continue_from=model).save("m")
    assert Model.load("m").document_ids[-2:] == ["4", "x"]
    with pytest.raises(ValueError, match="needs an id, as 1 is taken"):
        Trainer().train(["cat dog"], continue_from=trainer("d-cbow").train({1: "cat dog"}))


def test_new_text_is_split_as_the_old_was():
    old = trainer().train(Corpus(["Cat, dog"], tokenizer="words", lowercase=True))
    assert Trainer().train(["CAT!"], continue_from=old).words == ["cat", "!", ",", "dog"]
    with pytest.raises(ValueError, match="lowercase is False, but the model's is True"):
        Trainer().train(Corpus(["CAT!"], lowercase=False), continue_from=old)


@pytest.mark.parametrize(
    ("learner", "arguments", "message"),
    [
        (Trainer("cbow-lbl"), {}, "model is 'cbow-lbl', but .* 'vlbl'"),
        (Trainer(dim=100), {}, "dim is 100, but .* 12"),
        (Trainer(window=4), {}, "window"),
        (Trainer(), {"vocabulary": {"a": 1}}, "leave vocabulary"),
        (Trainer(), {"init_vectors": "v"}, "leave init_vectors"),
    ],
)
def test_what_cannot_be_continued(learner, arguments, message):
    with pytest.raises(ValueError, match=message):
        learner.train(NEW, continue_from=trainer("vlbl").train(OLD[:9]), **arguments)


@pytest.mark.parametrize("length", [1, 10])
@pytest.mark.parametrize("name", MODELS)
def test_starting_vectors(name, length, caplog):
    rng = np.random.default_rng(0)
    given = {word: rng.normal(0, length / 8**0.5, 8) for word in ("CAT", "Dog", "dog", "unicorn")}
    put("v.txt", "4 8\n" + "".join(f"{w} {' '.join(map(str, v))}\n" for w, v in given.items()))
    text, settings = Corpus(OLD, lowercase=True), {"threads": 1, "sample": 0}
    with caplog.at_level(logging.INFO, "lbl"):
        model = Trainer(name, lr=1e-20, **settings).train(text, init_vectors="v.txt")
    np.testing.assert_allclose([model["cat"], model["dog"]], [given["CAT"], given["dog"]], 1e-6)
    assert "2 of the 18 words start from the 4 vectors in v.txt" in caplog.text
    model = Trainer(name, **settings).train(text, init_vectors="v.txt")
    assert {word for word, _ in model.most_similar("cow", topn=3)} <= set(TOPICS[0])


def test_starting_vectors_that_do_not_fit():
    trainer().train(OLD).save("model")
    put("v.txt", "1 2\nunicorn 1 2\n")
    for settings, name, message in [
        ({"dim": 3}, "v.txt", "dim is 3, but the vectors in v.txt have 2"),
        ({}, "v.txt", "none of the 1 words"),
        ({}, "model", "continue_from"),
        ({}, "absent", "absent"),
    ]:
        with pytest.raises(LBLError, match=message):
            Trainer(**settings).train(OLD, init_vectors=name)


def test_the_command_knows_the_kind_of_the_model_that_it_continues(corpus):
    trainer("d-cbow").train(OLD[:3]).save("m")
    line = [str(corpus), "--continue-from", "m", "--save-model", "m", "--epochs", "1"]
    assert main([*line, "--vectors", "both"]) == 2
    assert main([*line, "--document-vectors", "d"]) == 0
    assert len(Model.load("m").document_ids) == 303
