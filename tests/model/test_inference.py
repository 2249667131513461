import json

import numpy as np
import pytest

from lbl import Corpus, InputWarning, Trainer
from lbl._commands.infer import main
from tests.from_gensim import KeyedVectors
from tests.helpers import put, run, topic_sentences, trainer

# Shorter than a window, longer than a strip, and longer than an extent of the cache.
TEXTS = [text for n in (1, 3, 40, 2500, 17_000) for text in topic_sentences(3, n, seed=n)]


@pytest.fixture(scope="module")
def model():
    text = Corpus(topic_sentences(90, 100), lowercase=True)
    return trainer("d-cbow", epochs=10, window=1, sample=0.02).train(text)


def test_a_new_document_lands_among_its_topic(model):
    vectors = model.infer(topic_sentences(6, 100, seed=9))
    assert (vectors.shape, vectors.dtype) == ((6, 12), np.float32)
    for number, vector in enumerate(vectors):
        assert {int(id) % 3 for id, _ in model.similar_documents(vector, topn=5)} == {number % 3}


def test_a_text_gets_the_same_bits_in_any_company_and_the_model_stays(model):
    before = [matrix.tobytes() for matrix in model._trained.parameters.matrices()]
    together = model.infer(TEXTS, threads=1)
    assert np.array_equal(together, np.vstack([model.infer([text]) for text in TEXTS]))
    assert np.array_equal(together[::-1], model.infer(TEXTS[::-1], threads=5))
    assert before == [matrix.tobytes() for matrix in model._trained.parameters.matrices()]


def test_the_models_rules_apply_and_unknown_words_are_dropped(model):
    unknown = " ".join(map(str, range(30)))  # more distinct tokens than the model has words
    vectors = [model.infer([text]) for text in ("cat dog", "CAT x Dog")]
    with pytest.warns(InputWarning, match="94% of the tokens have no vector"):
        vectors.append(model.infer([f"{unknown} cat dog"]))
    assert np.array_equal(vectors[0], vectors[1]) and np.array_equal(vectors[0], vectors[2])


def test_texts_without_a_known_word_get_zeros_and_are_counted(model):
    with pytest.warns(InputWarning, match="3 of 4 documents.*'1'"):
        vectors = model.infer(["cat", "", "unicorn", None])
    assert vectors.any(axis=1).tolist() == [True, False, False, False]
    assert model.infer([]).shape == (0, 12)


def test_subsampling_never_leaves_a_known_text_at_zero():
    model = Trainer("d-cbow", sample=1e-7, dim=4, epochs=1).train(topic_sentences(3000))
    assert model.infer(["cat", "dog cow"]).all()


def test_a_bare_token_list_gets_a_warning(model):
    with pytest.warns(InputWarning, match=r"\[tokens\]"):
        model.infer(["cat", "dog", "cow"])


def test_only_d_cbow_infers():
    with pytest.raises(ValueError, match="train d-cbow"):
        trainer().train(["a b"]).infer(["a"])


def test_the_command(model, capsys):
    model.save("m.lbl")
    texts = {"a b": "Cat dog", "c": "unicorn"}
    put("in.jsonl", "\n".join(json.dumps({"url": id, "text": text}) for id, text in texts.items()))
    done = run("lbl-infer", "m.lbl", "in.jsonl", "--id-field", "url", "-o", "d.bin")
    assert done.returncode == 0 and b"1 of 2 documents" in done.stderr
    written = KeyedVectors.load_word2vec_format("d.bin", binary=True)
    assert written.index_to_key == ["a%20b", "c"]
    assert np.array_equal(written["a%20b"], model.infer(["cat dog"])[0])
    for line, message in [("-o m.lbl", "also an input"), ("-o d --no-lowercase", "the model's")]:
        assert main(["m.lbl", "in.jsonl", *line.split()]) == 2
        assert message in capsys.readouterr().err


def test_a_trained_documents_vector_is_its_inferred_one_plus_its_features():
    sentences = topic_sentences(150, 40)
    model = trainer("d-cbow").train(sentences)
    inferred = model.infer(sentences, epochs=2)
    added = 0.3 * np.linalg.norm(inferred, axis=1)[:, None] * model.embed(sentences)
    np.testing.assert_allclose(model.document_vectors, inferred + added, atol=1e-5)
