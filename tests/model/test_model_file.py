import json
import os
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from lbl import Corpus, LBLError, Model
from tests.helpers import MODELS, put, topic_sentences, trainer

STORED = Path(__file__).parents[1] / "models"


def tiny(name, **settings):
    records = ({"id": f"doc é{n}", "text": text} for n, text in enumerate(topic_sentences(9, 30)))
    put("a.jsonl", "\n".join(map(json.dumps, [*records, {"id": "last", "text": "Rare"}])))
    corpus = Corpus("a.jsonl", id_field="id", tokenizer="words", lowercase=True)
    return trainer(name, dim=3, window=(2, 1), min_count=2, **settings).train(corpus)


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_whole(name, optimizer):
    model = tiny(name, optimizer=optimizer)
    model.save("m.lbl")
    loaded = Model.load("m.lbl")
    before, after = model._trained, loaded._trained
    for field in ("settings", "recipe", "history"):
        assert getattr(after, field) == getattr(before, field)
    assert (after.corpus.rules, after.corpus.tally) == (before.corpus.rules, before.corpus.tally)
    assert (loaded.words, loaded.counts.tolist()) == (model.words, model.counts.tolist())
    assert list(after.corpus.document_ids) == list(before.corpus.document_ids)
    assert not len(after.corpus.rare_tokens)
    assert np.array_equal(loaded["CAT"], model["cat"])
    assert loaded.complete("cat _____", model.words) == model.complete("cat _____", model.words)
    for old, new in zip(before.parameters.matrices(), after.parameters.matrices(), strict=True):
        assert np.array_equal(old[:, :-2], new[:, :-2]) and np.array_equal(old[:, -1], new[:, -1])
    if not model.settings.architecture.tied:
        assert np.array_equal(before.parameters.target, after.parameters.target)


@pytest.mark.parametrize("name", MODELS)
def test_version_1_files_open(name):
    model = Model.load(STORED / f"v1-{name}.lbl")
    expected = json.loads((STORED / "v1-expected.json").read_text(encoding="utf-8"))[name]
    assert (model.settings.model, model.settings.window, len(model.history)) == (name, (2, 1), 2)
    assert model["CAFÉ"].tolist() == expected["café"]
    assert model.complete("cat _____", ["dog"])[0][1] == pytest.approx(expected["completion"])
    if name == "d-cbow":
        assert model.document_ids[0] == "doc é0"
        assert model.document_vectors[0].tolist() == expected["document"]


def test_numpy_reads_the_file_without_pickle():
    model = tiny("ivlbl")
    model.save("m.lbl")
    with np.load("m.lbl", allow_pickle=False) as arrays:
        assert np.array_equal(arrays["target"], model.vectors("target"))
        assert json.loads(bytes(arrays["lbl"]))["format_version"] == 4


def test_a_compressed_name_and_running_ids():
    trainer("d-cbow").train(["a b", "", "b a"]).save("m.lbl.zst")
    assert Model.load("m.lbl.zst").document_ids == ["0", "1", "2"]


def test_a_model_can_cross_to_another_process():
    model = tiny("d-cbow")
    code = "import pickle, sys; print(ascii(pickle.load(sys.stdin.buffer).most_similar('cat')))"
    there = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(model))
    assert there.decode().strip() == ascii(model.most_similar("cat"))


def test_saving_makes_no_second_copy():
    model = trainer(dim=2000, epochs=1, noise=1, window=1).train([range(5000)])
    tracemalloc.start()
    model.save(os.devnull), model.save_word2vec_format(os.devnull, binary=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.vectors().nbytes / 4


def test_any_changed_byte_and_any_cut_is_noticed():
    tiny("d-cbow").save("m.lbl")
    data = Path("m.lbl").read_bytes()
    for at in [*range(0, len(data), 23), *range(len(data) - 100, len(data))]:
        with pytest.raises(LBLError, match="altered" if at < len(data) - 100 else "altered|cut"):
            Model.load(put("bad", data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]))
        with pytest.raises(LBLError, match="cut off"):
            Model.load(put("bad", data[:at]))


def test_foreign_and_newer_files_say_so(monkeypatch):
    model = tiny("vlbl")
    np.savez("other.npz", a=[1])
    model.save_word2vec_format("v.bin")
    for name in ("other.npz", "v.bin"):
        with pytest.raises(ValueError, match="not an lbl model"):
            Model.load(name)
    with monkeypatch.context() as patch:
        patch.setattr("lbl._trained.members.FORMAT_VERSION", 99)
        tiny("vlbl", subwords=True).save("m.lbl")
    with pytest.raises(ValueError, match="version 99, which is newer"):
        Model.load("m.lbl")
    with pytest.raises(FileNotFoundError):
        Model.load("absent")


def test_a_version_1_checkpoint_resumes():
    shutil.copy(STORED / "v1-checkpoint.lbl", "c")
    stored = Model.load("c")
    text = ["a b c a b", "c a rare b"] * 300
    model = trainer("d-cbow", dim=3, min_count=400).train(text, checkpoint="c", resume=True)
    assert (len(stored.history), len(model.history)) == (1, 2)
    assert model.history[0] == stored.history[0] and model.history[1].words == 2400
