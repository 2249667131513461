import gzip
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import Corpus, LBLError
from lbl._io import output
from lbl._serving._rows import format_rows
from tests.from_gensim import KeyedVectors
from tests.helpers import put, topic_sentences, trainer


def numbers_as_text(rows):
    return bytes(format_rows(b"key\n", rows, False)).split(b" ")[1:]


@pytest.fixture(scope="module")
def model():
    return trainer("vlbl", dim=7).train(topic_sentences())


@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".xz", ".zst"])
@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_gensim_loads_equal_arrays(model, name, compression):
    model.save_word2vec_format(name + compression, vocab_path="counts" + compression)
    keyed = KeyedVectors.load_word2vec_format(
        name + compression, fvocab="counts" + compression, binary=name == "v.bin"
    )
    assert keyed.index_to_key == model.words
    assert np.array_equal(keyed.vectors, model.vectors("target"))
    assert [keyed.get_vecattr(word, "count") for word in model.words] == model.counts.tolist()
    assert sorted(os.listdir()) == ["counts" + compression, name + compression]


def test_kinds_of_vectors(model):
    context, target, both = (model.vectors(kind) for kind in ("context", "target", "both"))
    unit = [m / np.linalg.norm(m, axis=1, keepdims=True) for m in (context, target)]
    np.testing.assert_allclose(both, np.hstack(unit), atol=1e-6)
    model.save_word2vec_format("both.bin", binary=False, kind="both")
    assert np.array_equal(KeyedVectors.load_word2vec_format("both.bin").vectors, both)
    assert not any(m.flags.writeable for m in (context, target, both, model.counts))
    with pytest.raises(ValueError, match="one vector for each word"):
        trainer().train(["a b"]).save_word2vec_format("tied.bin", kind="both")
    assert os.listdir() == ["both.bin"]


def test_the_rows_cannot_be_mislabelled(model):
    with pytest.raises(TypeError, match="change a copy"):
        model.words.sort()


def test_neighbours_agree_with_gensim(model):
    keyed = model.to_gensim()
    ours, theirs = model.most_similar("café", topn=5), keyed.most_similar("café", topn=5)
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)
    assert keyed.get_vecattr("cat", "count") == model.counts[model.words.index("cat")]


def test_keys_are_looked_up_under_the_models_rules():
    model = trainer().train(Corpus([["Café", 12, "x"]], lowercase=True))
    assert np.array_equal(model["CAFE\u0301"], model["café"])
    assert 12 in model and np.int32(12) in model and None not in model
    with pytest.raises(KeyError, match="'tea' is not in the vocabulary") as caught:
        model["tea"]
    assert isinstance(caught.value, LBLError)


def test_a_missing_extra_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(ImportError, match=r"lbl\[gensim\]"):
        model.to_gensim()


@given(st.lists(st.floats(width=32, allow_nan=False), min_size=1))
def test_text_gives_float32_back_exactly(values):
    rows = np.array([values], np.float32)
    assert np.array(numbers_as_text(rows), np.float32).tobytes() == rows.tobytes()


def test_text_gives_random_bit_patterns_back():
    values = np.random.default_rng(0).integers(0, 2**32, 200_000, np.uint32).view(np.float32)
    values = np.concatenate(
        [values[np.isfinite(values)], np.float32(10) ** np.arange(-9, 9, dtype="f")]
    )
    assert np.array_equal(np.array(numbers_as_text(values[None]), np.float32), values)


def test_document_ids_are_escaped_on_export():
    put("d.jsonl", '{"id": "a b\\u00a0100%", "text": "x y"}\n{"id": "é", "text": ""}\n')
    model = trainer("d-cbow").train(Corpus("d.jsonl", id_field="id"))
    model.save_document_vectors("d.bin")
    keyed = KeyedVectors.load_word2vec_format("d.bin", binary=True)
    assert model.document_ids == ["a b 100%", "é"]
    assert keyed.index_to_key == ["a%20b%20100%25", "é"]
    assert np.array_equal(keyed.vectors, model.document_vectors)


def test_a_symlink_and_the_old_files_mode_survive(model):
    put("real/v.txt", "old").chmod(0o640)
    os.symlink("real/v.txt", "link.txt")
    model.save_word2vec_format("link.txt")
    assert Path("link.txt").is_symlink() and Path("real/v.txt").read_bytes().startswith(b"18 7\n")
    assert Path("real/v.txt").stat().st_mode & 0o777 == 0o640


def test_a_failed_write_keeps_the_old_file():
    put("v.txt", "old")
    with (
        pytest.raises(OSError, match=r"cannot write v\.txt: No space"),
        output.write("v.txt") as file,
    ):
        file.write(b"half")
        raise OSError(28, os.strerror(28))
    assert os.listdir() == ["v.txt"] and Path("v.txt").read_text() == "old"


def test_a_killed_write_is_cleared_by_the_next_but_a_live_one_is_not():
    code = "import os; from lbl._io.output import write\nwith write('v'): os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", code])
    assert len(os.listdir()) == 1
    with output.write("v") as outer:
        with output.write("v") as inner:
            inner.write(b"first")
        outer.write(b"last")
    assert os.listdir() == ["v"] and Path("v").read_text() == "last"


def test_a_pipe_is_written_directly(model):
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_bytes()))
    reader.start()
    model.save_word2vec_format("pipe")
    reader.join()
    model.save_word2vec_format("file")
    assert received == [Path("file").read_bytes()] and Path("pipe").is_fifo()


def test_a_url_is_written_directly(model, monkeypatch):
    def open_url(address, mode, **_):
        assert address == "store://bucket/v.txt.gz"
        return open("uploaded.gz", mode)

    with pytest.raises(LBLError, match="cannot write store://"):
        model.save_word2vec_format("store://bucket/v.txt.gz")
    monkeypatch.setattr("smart_open.transport.get_transport", lambda _: None)
    with monkeypatch.context() as patch:
        patch.setattr("smart_open.open", open_url)
        model.save_word2vec_format("store://bucket/v.txt.gz")
    assert gzip.decompress(Path("uploaded.gz").read_bytes()).startswith(b"18 7\n")
