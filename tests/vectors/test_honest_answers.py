"""Where the vectors cannot answer, they say so."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from lbl import Corpus, InputWarning, LBLError, Vectors
from lbl._commands import query
from lbl._corpus.cache import CacheFile
from lbl.sklearn import TextEmbedder
from tests.helpers import MODELS, put, topic_sentences, trainer

CASES = Path(__file__).parents[1] / "cases"
PROSE = ["The Cat, the Dog, and Horse.", "The Café, the Señor, and Łódź!"]
PLAIN = ["the cat the dog and horse", "the café the señor and łódź"]


@pytest.fixture(scope="module")
def model():
    return trainer().train([*topic_sentences(), *["the and 1 2"] * 5])


def written(matrix, name="v.txt"):
    lines = (f"w{n} {' '.join(map(str, row))}\n" for n, row in enumerate(matrix))
    return Vectors.load(put(name, "".join(lines)))


@pytest.mark.parametrize("kind", [list, iter])
def test_other_peoples_vectors_read_prose(model, kind):
    model.save_word2vec_format("v.bin")
    vectors = Vectors.load("v.bin")
    assert np.array_equal(vectors.embed(kind(PROSE)), vectors.embed(PLAIN))
    assert np.array_equal(vectors.embed(kind(["Cat cat, dog"])), vectors.embed(["cat cat dog"]))
    assert vectors.tokenize("The Cat, zebra!") == ["the", "cat", "zebra!"]


@pytest.mark.parametrize("kind", [list, iter])
@pytest.mark.parametrize(
    ("texts", "cause"),
    [(PROSE, "67% .* capitals or punctuation"), (["cat u v w x y z", "q"], "zeros.*88%")],
)
def test_many_unknown_tokens_get_one_warning(model, kind, texts, cause):
    with pytest.warns(InputWarning, match=cause) as caught:
        model.embed(kind(texts))
    assert len(caught) == 1


@pytest.mark.parametrize("text", ["[1, 2, ...]", "['a', 'b", "b'\\xff'", "\ud800", "['\\x']"])
@pytest.mark.parametrize("kind", [list, iter])
def test_embed_refuses_no_string(model, text, kind):
    with pytest.warns(InputWarning, match="zeros"):
        features = model.embed(kind(["cat", text]))
    assert np.array_equal(features[0], model.embed(["cat"])[0])


@pytest.mark.parametrize("kind", [list, iter, np.array])
def test_embed_needs_no_disk(model, kind, monkeypatch):
    def fail(*_, **__):
        raise FileNotFoundError(2, "No usable temporary directory")

    expected = model.embed(["cat dog"])
    monkeypatch.setattr(tempfile, "gettempdir", fail)
    monkeypatch.setattr(tempfile, "TemporaryFile", fail)
    assert (model.embed(kind(["cat dog"] * 1000)) == expected).all()


def test_ids_move_to_disk_when_they_outgrow_memory():
    file, ids = CacheFile(".", in_memory=8), np.arange(12, dtype=np.uint32)
    first, second = file.reserve(4), file.reserve(4)
    file.write(second, ids[4:8]), file.write(first, ids[:4])
    assert file.read(2, 5).tolist() == ids[2:7].tolist() and file._descriptor is None
    file.write(file.reserve(4), ids[8:])
    assert file.read(0, 12).tolist() == ids.tolist() and file._descriptor is not None


@pytest.mark.parametrize("name", MODELS)
def test_an_item_that_is_only_ever_alone_has_no_neighbours(name):
    baskets = Corpus([*topic_sentences(), *["radio", "kettle", "radio radio"] * 20], separator=" ")
    model = trainer(name).train(baskets)
    assert not model["radio"].any() and model["cat"].any()
    assert "kettle" not in dict(model.most_similar("cat", topn=100))
    with pytest.warns(InputWarning, match="'radio' has a vector of zeros"):
        assert model.most_similar("radio") == []
    with pytest.warns(InputWarning, match="'radio' has a vector of zeros"):
        assert model.nearest(["cat", "radio"])[0][1].max() == -1
    with pytest.warns(InputWarning, match="leaves out.*'radio'"):
        assert model.doesnt_match(["cat", "dog", "radio", "café"]) == "café"
    for freeze in (False, True):
        text = [["radio", "cat", "dog"]] * 50
        more = trainer(name).train(text, continue_from=model, freeze=freeze)
        assert more["radio"].any() and not more["kettle"].any()


def test_the_command_fails_on_a_row_of_zeros(capsys):
    assert query.main([str(CASES / "zero-row.txt"), "radio"]) == 1
    assert "'radio' has a vector of zeros" in capsys.readouterr().err


def test_a_rotation_rests_on_words_that_agree():
    one, other = np.random.default_rng(0).normal(size=(2, 200, 8)) + 1
    with pytest.warns(InputWarning, match="hardly better than chance"):
        written(one).aligned_to(written(other))
    assert written(one).aligned_to(written(one + other / 4)).similarity("w0", one[0]) > 0.9
    other[3:] = 0
    with pytest.warns(InputWarning, match="3 shared words"):
        written(one).aligned_to(written(other))


def test_float16_keeps_every_direction_or_refuses():
    matrix = np.array([[1, 1e-9], [0, 0], [1, 2]])
    with np.errstate(all="raise"):
        written(matrix).save_vectors("v", dtype="float16")
    with pytest.raises(LBLError, match="too small for float16"):
        written(matrix * 1e-9).save_vectors("v", dtype="float16")
    with pytest.raises(LBLError, match="beyond float16"):
        written(matrix * 1e5).save_vectors("v", dtype="float16")


def test_rows_are_not_taken_for_words(model):
    for arguments in ({"among": range(9)}, {"exclude": [[1, 2]]}, {"among": np.arange(9)}):
        with pytest.raises(LBLError, match="not rows"):
            model.nearest(["cat"], **arguments)
    with pytest.raises(LBLError, match="not rows"):
        model.nearest(np.arange(1, 3))
    items = trainer().train([[1, 2, 3, 4]] * 5)
    assert items.nearest([1], among=range(3), topn=2)[0].tolist() == [[items.index(2), -1]]


def test_topn_may_be_as_large_as_it_likes(model):
    assert model.nearest(["cat"], topn=sys.maxsize)[0].shape == (1, len(model))


def test_files_without_dense_vectors_are_named():
    with pytest.raises(LBLError, match="is empty"):
        Vectors.load(CASES / "no-vectors.txt")
    with pytest.raises(LBLError, match="sparse"):
        Vectors.load(put("v.txt", "cat 1:0.5 7:2\ndog 3:1\n"))


def test_an_arrow_table_is_embedded(model):
    features = TextEmbedder(model).fit_transform(pa.table({"text": PLAIN}))
    assert np.array_equal(features, model.embed(PLAIN))
