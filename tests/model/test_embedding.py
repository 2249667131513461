import json

import numpy as np
import pytest

from lbl import Corpus, InputWarning, Model
from lbl._commands.infer import main
from lbl._serving import _bags, topics
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD
from tests.from_gensim import KeyedVectors
from tests.helpers import MODELS, put, topic_sentences, trainer

TEXTS = [text for n in (1, 3, 40, 150_000) for text in topic_sentences(3, n, seed=n)]


def subjects(count, seed, length=40):
    """Document i has a few words of subject i % 20, among words that any may have."""
    rng = np.random.default_rng(seed)
    return [
        " ".join(
            f"s{number % 20}w{rng.integers(8)}" if rng.random() < 0.25 else f"c{rng.zipf(1.5) % 50}"
            for _ in range(length)
        )
        for number in range(count)
    ]


def share_of_right_neighbours(queries, documents):
    units = documents / np.linalg.norm(documents, axis=1, keepdims=True)
    return ((queries @ units.T).argmax(axis=1) % 20 == np.arange(len(queries)) % 20).mean()


@pytest.fixture(scope="module", params=[30, 300], ids=["few documents", "many"])
def model(request):
    with pytest.MonkeyPatch.context() as patch:  # so that some words have no row of their own
        patch.setattr("lbl._fit.topics.MOST_WORDS", 10), patch.setattr(topics, "MOST_WORDS", 10)
        model = trainer(subwords=True).train(
            Corpus(topic_sentences(request.param, 50), subjects(request.param, 0), lowercase=True)
        )
        model.embed(["cat"])
    assert bool(model._trained.topics) == (request.param == 300)
    return model


def test_the_compiled_sum_is_the_stated_one():
    rng = np.random.default_rng(0)
    rows, whitening = rng.normal(size=(9, 5)).astype("f4"), rng.normal(size=(5, 5)).astype("f4")
    terms, words = rng.uniform(0.3, 1.1, (9, 2)).astype("f4"), rng.integers(9, size=30)
    bags = _bags.Bags((rows[:4], terms[:4]), (rows[4:], terms[4:]), whitening)
    bags.add_to(sums := np.zeros((4, 5), "f4"), weights := np.zeros(4, "f4"), 2)
    ids, out = (
        np.array([*words, END_RECORD, END_DOCUMENT, END_DOCUMENT], "u4"),
        np.ones((2, 5), "f4"),
    )
    assert (bags.feed(ids[:7], out), bags.feed(ids[7:], out)) == ((7, 0), (26, 2))
    bags.hand_over()
    amounts = np.bincount(words, minlength=9) ** terms[:, 1]
    expected = (amounts * terms[:, 0]) @ rows @ whitening
    assert np.allclose(out, [expected / np.linalg.norm(expected), np.zeros(5)], atol=1e-5)
    assert np.allclose(sums, np.outer(amounts[:4], out[0])) and np.allclose(weights, amounts[:4])


@pytest.mark.parametrize("name", MODELS)
def test_a_text_lands_beside_its_subject_and_the_file_keeps_that(name):
    model, new = trainer(name, dim=24, epochs=5).train(subjects(600, 0)), subjects(100, 1)
    features = model.embed(new)
    assert (features.shape, features.dtype) == ((100, 24), np.float32)
    assert share_of_right_neighbours(features, model.embed(subjects(100, 2))) > 0.9
    model.save("m")
    assert np.array_equal(Model.load("m").embed(new), features)
    more = trainer(name, dim=24).train([*subjects(5, 3), "novel s1w1 s1w2"], continue_from="m")
    assert (more.embed(new) * features).sum(axis=1).min() > 0.95 and more.embed(["novel"]).any()


def test_a_text_gets_the_same_bits_in_any_company(model):
    texts = [*TEXTS, "cats horses", "goats"]
    together = model.embed(texts, threads=1)
    assert np.array_equal(together, np.vstack([model.embed([text]) for text in texts]))
    assert np.array_equal(together[::-1], model.embed(texts[::-1], threads=5))
    assert np.allclose(np.linalg.norm(together, axis=1), 1)


def test_the_models_rules_and_subwords_apply(model):
    plain, shouted, unseen, other = model.embed(
        ["horse sheep", "HORSE Sheep", "horses", "über señor"]
    )
    assert np.array_equal(plain, shouted) and unseen @ plain > unseen @ other


def test_texts_without_a_known_word_get_zeros_and_are_counted(model):
    with pytest.warns(InputWarning, match="3 of 4 documents.*'b'"):
        features = model.embed({"a": "cat", "b": "", "c": "zzz", "d": None})
    assert features.any(axis=1).tolist() == [True, False, False, False]
    assert model.embed([]).shape == (0, 12)


def test_trained_documents_are_as_good_as_inferred_ones_and_either_query_finds_them():
    texts = subjects(600, 0)
    model, new = trainer("d-cbow", dim=24, epochs=5).train(texts), subjects(100, 1)
    trained = share_of_right_neighbours(model.infer(new), model.document_vectors)
    assert trained >= share_of_right_neighbours(model.infer(new), model.infer(texts)) - 0.03
    for vectors in (model.infer(new), model.embed(new)):
        found = [int(model.similar_documents(vector)[0][0]) for vector in vectors]
        assert (np.array(found) % 20 == np.arange(100) % 20).mean() > 0.8
    assert np.array_equal(model.document(7), model.document_vectors[7])
    with pytest.raises(KeyError, match="'600'"):
        model.document("600")


def test_the_command(capsys):
    (model := trainer().train(topic_sentences())).save("m.lbl")
    texts = {"a b": "cat dog", "c": "über"}
    put("in.jsonl", "\n".join(json.dumps({"url": id, "text": text}) for id, text in texts.items()))
    line, expected = ["m.lbl", "in.jsonl", "--id-field", "url", "--embed", "-o"], model.embed(texts)
    assert main([*line, "f.npy"]) == main([*line, "f.bin"]) == 0
    assert np.array_equal(np.load("f.npy"), expected)
    with open("f.ids.txt") as ids:
        assert ids.read() == "a%20b\nc\n"
    assert np.array_equal(KeyedVectors.load_word2vec_format("f.bin", binary=True)["c"], expected[1])
    assert main([*line, "f", "--epochs", "2"]) == main(["m.lbl", "in.jsonl", "-o", "f"]) == 2
    assert "--embed" in capsys.readouterr().err.splitlines()[-1]


def test_continuing_on_other_words():
    model, seen = trainer(dim=24).train(subjects(600, 0)), []
    other = [text.replace("s", "t").replace("c", "d") for text in subjects(300, 1)]
    more = trainer(dim=24).train(
        other, continue_from=model, callbacks=[lambda live, _: seen.append(live.embed(["t1w1"]))]
    )
    features = more.embed(other)
    assert seen[0].any() and (features @ features.T).mean() < 0.3


def test_a_few_texts_over_and_over_do_not_flatten_the_features():
    model = trainer(dim=24).train(subjects(3, 0, 400) * 300)
    assert np.linalg.matrix_rank(model.embed(subjects(100, 1)), tol=0.05) > 12
