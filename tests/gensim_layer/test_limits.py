"""What `lbl.gensim` refuses, what it stores, and `patch`."""

import pickletools
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from lbl import LBLError
from tests.helpers import topic_sentences, trainer

theirs = pytest.importorskip("gensim.models")
ours = pytest.importorskip("lbl.gensim")
SENTENCES = [text.split() for text in topic_sentences(30)]


def unread():
    raise AssertionError("the text was read")
    yield


@pytest.mark.parametrize(
    "arguments",
    [{"trim_rule": len}, {"max_vocab_size": 9}, {"sorted_vocab": 0}, {"size": 9}, {"window": 5000}],
)
def test_an_argument_is_refused_by_name_before_any_work(arguments):
    with pytest.raises(LBLError, match=next(iter(arguments))):
        ours.Word2Vec(unread(), **arguments)


def test_methods_and_hooks_are_refused_by_name():
    model = ours.Word2Vec(SENTENCES)
    with pytest.raises(LBLError, match="predict_output_word"):
        model.predict_output_word(["cat"])
    assert not hasattr(model, "syn1neg")
    with pytest.raises(LBLError, match="_do_train_job"):
        type("Walker", (ours.Word2Vec,), {"_do_train_job": len})
    with pytest.raises(LBLError, match="syn1neg"):
        model.syn1neg = None
    model.helper = len
    with pytest.raises(LBLError, match="'helper'"):
        model.save("m")
    model.wv.vectors_lockf = np.zeros(18)
    with pytest.raises(LBLError, match="vectors_lockf"):
        model.train(SENTENCES)


def test_an_error_in_the_programs_own_sentences_reaches_it():
    with pytest.raises(AssertionError, match="was read"):
        ours.Word2Vec(unread())


def test_no_file_holds_a_pickle_and_none_is_opened():
    ours.Word2Vec(SENTENCES).save("ours")
    assert zipfile.ZipFile("ours").namelist() == ["lbl-gensim.json", "wv.vectors.npy", "model.lbl"]
    theirs.Word2Vec(SENTENCES).save("theirs")
    assert list(pickletools.genops(Path("theirs").read_bytes()))
    with pytest.raises(LBLError, match="saved by gensim itself"):
        ours.Word2Vec.load("theirs")
    Path("cut").write_bytes(Path("ours").read_bytes()[:-30])
    with pytest.raises(LBLError, match="cut off"):
        ours.Word2Vec.load("cut")


def test_a_file_of_format_version_1_opens():
    model = ours.Doc2Vec.load(Path(__file__).parents[1] / "models" / "v1.gensim")
    assert model.wv.index_to_key == ["a b", 7, "c"] and model.dv.index_to_key == [0, "x"]
    assert model.infer_vector(["a b", 7, "a b"]) == pytest.approx(model.dv["x"], abs=1e-5)


PATCHED = """
import gensim, lbl.gensim
lbl.gensim.patch(), lbl.gensim.patch()
from gensim.models import *
from gensim.models.doc2vec import Doc2Vec as InModule, TaggedDocument
for name in ("Word2Vec", "FastText", "Doc2Vec"):
    module = getattr(gensim.models, name.lower())
    assert globals()[name] is getattr(module, name) is getattr(lbl.gensim, name)
assert InModule is lbl.gensim.Doc2Vec and KeyedVectors.__module__.startswith("gensim.")
assert gensim.models.fasttext.load_facebook_vectors("ft.bin")["cats"].any()
assert gensim.models.FastText([["a", "b"]] * 9).wv["a"].any()
"""


def test_patch_replaces_the_three_classes_and_nothing_else():
    trainer(subwords=True).train(SENTENCES).save_fasttext_format("ft.bin")
    done = subprocess.run([sys.executable, "-c", PATCHED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_another_text_of_the_same_length_is_not_taken_for_the_first():
    tagged = theirs.doc2vec.TaggedDocument
    first, second = ([tagged(words, ["tag"]) for words in SENTENCES[n::3]] for n in (0, 1))
    model = ours.Doc2Vec(first + second, min_count=1, vector_size=8, workers=1)
    model.train(second + first, epochs=1)
    assert model._n_documents["tag"] == 20
    model.train(first + first, epochs=1)
    assert model._n_documents["tag"] == 40
