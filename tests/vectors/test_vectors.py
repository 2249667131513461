import inspect
import json
import pickle
import re
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from lbl import Corpus, LBLError, Model, Trainer, Vectors
from lbl._commands import infer, prepare, query, train
from lbl._serving.contents import parsed, serialized
from lbl.sklearn import TextEmbedder
from tests.helpers import QUICK, put, topic_sentences, trainer

TESTS = Path(__file__).parents[1]
TEXTS = ["Cat, dog and the horse", "cats über 北京 cat cat", ["cow", "goat"], "['cat', 'dog']"]
RULES = {
    "tokenizer": "terms",
    "lowercase": True,
    "stop_words": ["not"],
    "phrase_list": ["cow goat"],
}


@pytest.fixture(scope="module")
def model():
    return trainer("ivlbl", subwords=True).train(Corpus(topic_sentences(), **RULES))


def saved(model, **options):
    model.save_vectors("v", **options)
    return Vectors.load("v")


@pytest.mark.parametrize("kind", [None, "target", "both"])
def test_the_file_answers_as_the_model_does(model, kind):
    vectors = saved(model, kind=kind)
    model.save("m")
    own = Vectors.load("m", kind=kind)
    assert (vectors.words, list(vectors.counts)) == (model.words, list(model.counts))
    assert np.array_equal(vectors.vectors(), model.vectors(kind))
    assert np.array_equal(vectors[["Cat", "cats", "cow goat"]], own[["cat", "cats", "cow_goat"]])
    assert np.array_equal(vectors.embed(TEXTS), model.embed(TEXTS))
    assert vectors.most_similar("cat") == pickle.loads(pickle.dumps(vectors)).most_similar("cat")
    assert np.array_equal(safetensors.numpy.load_file("v")["vectors"], model.vectors(kind))
    assert vectors.index("CAT") == model.words.index("cat") and "not-cat" not in vectors


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_one_text_has_the_bits_of_a_batch(model, dtype, monkeypatch):
    monkeypatch.setattr("lbl._serving.topics.MOST_WORDS", 5)
    for source in (model, trainer().train(topic_sentences(20))):
        vectors = saved(source, dtype=dtype)
        texts = [[*text.split(), "cat"] if isinstance(text, str) else text for text in TEXTS]
        texts += topic_sentences(9)
        batch = vectors.embed(iter(texts))
        assert np.array_equal(batch, [vectors.embed([text])[0] for text in texts])
        assert batch == pytest.approx(source.embed(texts), abs=0.02)


def test_a_short_text_opens_no_file_and_starts_no_thread(model, monkeypatch):
    vectors, fresh, opened = saved(model), Model(model._trained), []
    monkeypatch.setattr(threading.Thread, "start", None)
    sys.addaudithook(
        lambda event, what: event == "open" and opened is not None and opened.append(what)
    )
    vectors.embed(["a cats"]), fresh.embed(["a cats"])
    seen, opened = opened, None
    assert not seen


@given(st.integers(0, 70), st.booleans(), st.randoms())
def test_nearest_equals_a_plain_search(topn, limits, random):
    rng = np.random.default_rng(random.getrandbits(32))
    matrix, words = rng.normal(size=(70, 5)), [f"w{n}" for n in range(70)]
    matrix[3] = 0
    vectors = Vectors.load(
        put(
            "w",
            "".join(f"{w} {' '.join(map(str, r))}\n" for w, r in zip(words, matrix, strict=True)),
        )
    )
    among = random.sample(words, 40) if limits else None
    exclude = [{*random.sample(words, 5), "unknown"} for _ in range(3)]
    rows, cosines = vectors.nearest(words[:3], topn=topn, exclude=exclude, among=among)
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
    for n in range(3):
        allowed = set(among or words) - exclude[n] - {"w3", words[n]}
        best = [row for row in np.argsort(-units @ units[n]) if words[row] in allowed][:topn]
        assert rows[n].tolist() == best + [-1] * (topn - len(best))
        assert cosines[n, : len(best)] == pytest.approx(units[best] @ units[n], abs=1e-5)
    assert vectors.nearest(matrix[:2], topn=1)[0].tolist() == [[0], [1]]


def test_alignment_undoes_a_rotation(model):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12)))[0]
    other = model.to_gensim()
    other.vectors = other.vectors @ turn
    other.save_word2vec_format("o")
    aligned = model.aligned_to(Vectors.load("o"))
    assert aligned[["cat", "cats"]] == pytest.approx(model[["cat", "cats"]] @ turn, abs=1e-3)
    assert aligned.embed(TEXTS) == pytest.approx(model.embed(TEXTS) @ turn, abs=1e-3)


def test_files_that_are_not_whole(model):
    vectors, data = saved(model), Path("v").read_bytes()
    for size in (5, 20, 900, len(data) - 1):
        with pytest.raises(LBLError, match="cut off"):
            Vectors.load(put("cut", data[:size]))
    safetensors.numpy.save_file({"weight": np.ones((2, 2))}, "other")
    with pytest.raises(LBLError, match="not one of lbl's"):
        Vectors.load("other")
    with pytest.raises(LBLError, match="newer"):
        Vectors.load(put("new", data.replace(b'version\\": 2', b'version\\": 9')))
    trainer().train(["a b"]).save_vectors("v")
    assert np.array_equal(vectors["cat"], model["cat"])


@pytest.mark.filterwarnings("ignore")
@given(
    changes=st.lists(
        st.tuples(st.floats(0, 1) | st.floats(0, 0.1), st.sampled_from(b"\0\xff19")), max_size=9
    )
)
def test_altered_bytes_give_answers_or_errors(model, changes):
    data = bytearray(b"".join(serialized(model._served._contents, "float16")))
    for place, byte in changes:
        data[int(place * (len(data) - 1))] = byte
    with suppress(LBLError):
        vectors = Vectors(parsed(bytes(data), "v"))
        assert vectors.embed(TEXTS).shape == (4, 12) and len(vectors.most_similar("cats")) <= 10


def test_a_version_1_file_opens():
    vectors = Vectors.load(TESTS / "models" / "v1.vectors")
    expected = json.loads((TESTS / "models" / "v2-expected.json").read_text(encoding="utf-8"))
    assert vectors.embed(["New York cat"])[0] == pytest.approx(expected["features"], abs=1e-5)


def test_equal_runs_write_equal_bytes_and_nothing_private():
    put("a", "\n".join([*topic_sentences(), "account-47114711x"]))
    Path("secret-folder").mkdir()
    for name in "12":
        flags = ["--save-vectors", name, "--save-model", "m", "--work-dir", "secret-folder"]
        assert train.main(["a", *QUICK, "--min-count", "2", *flags, "--checkpoint", "c"]) == 0
    assert Path("1").read_bytes() == Path("2").read_bytes()
    assert [b"47114711x" in Path(name).read_bytes() for name in "1mc"] == [False, False, True]
    assert not any(b"secret" in Path(name).read_bytes() for name in "1mc")
    assert infer.main(["1", "a", "--embed", "-o", "f.npy"]) == 0
    assert np.array_equal(
        np.load("f.npy")[:2], TextEmbedder("1").fit([]).transform(topic_sentences(2))
    )


def test_a_bare_string_is_refused():
    model, name = trainer("d-cbow").train(topic_sentences(9)), put("notes.txt", "cat dog")
    for ask in (model.embed, model.infer):
        with pytest.raises(TypeError, match="bare string"):
            ask("notes.txt")
        assert np.array_equal(ask(name), ask(["cat dog"]))


def test_no_command_writes_over_an_input():
    put("a", "cat dog"), put("f", "cat 1 2\n")
    assert train.main(["a", "--init-vectors", "f", "-o", "f", "--min-count", "1"]) == 2
    assert prepare.main(["a", "--stop-words", "f", "--tokens", "f"]) == 2
    assert Path("f").read_text() == "cat 1 2\n"


def test_an_item_with_a_dash_is_no_subtraction(capsys):
    flags = [*QUICK, "--separator", ",", "-o", "items.bin"]
    assert train.main([str(TESTS / "cases" / "dash-items.txt"), *flags]) == 0
    assert query.main(["items.bin", "The Gulls - Harbour", "--json"]) == 0
    words = {near["word"] for near in json.loads(capsys.readouterr().out)["neighbours"]}
    assert words == {"The%20Gulls", "Harbour", "Dune", "Kelp%20-%20Low%20Tide"}


@pytest.mark.parametrize("settings", [{}, {"subwords": False}])
@pytest.mark.parametrize("refine", [False, True])
def test_freezing_keeps_rows_and_what_subwords_gave_out(settings, refine):
    old = trainer(subwords=True, refine=refine).train(topic_sentences())
    more = ["yak yak cat goat goat goat"] * 400
    new = trainer(**settings).train(more, continue_from=old, freeze=True, checkpoint="c")
    new.save("m")
    for model in (new, Model.load("m"), Model.load("c")):
        assert model.words == [*old.words, "yak"] and model["yak"].any()
        assert np.array_equal(model.vectors()[:-1], old.vectors())
        assert settings or np.array_equal(model["cats"], old["cats"])


def test_a_known_document_goes_on_from_its_vector():
    old = trainer("d-cbow").train(dict(zip("abc", topic_sentences(3), strict=True)))
    more = {"new": "cat dog", "b": "cat dog cow", "a": ""}
    for resume in (False, True):
        new = trainer("d-cbow").train(more, continue_from=old, checkpoint="c", resume=resume)
        assert new.document_ids == ["a", "b", "c", "new"]
        assert (new.document_vectors[:3] == old.document_vectors).all(1).tolist() == [1, 0, 1]


def test_help_shows_the_parameters():
    assert inspect.signature(Trainer).parameters["dim"].default == 100
    assert inspect.signature(Corpus).parameters["tokenizer"].default == "whitespace"


def test_a_frequent_word_after_frozen_ones_is_thinned_out():
    old = trainer(sample=1e-2).train(topic_sentences() + [f"rare{n} cat" for n in range(9)])
    new = trainer(sample=1e-2).train(["yak " * 50 + "cat"] * 400, continue_from=old, freeze=True)
    assert new.history[-1].trained_words < new.history[-1].words / 4


def test_a_rare_phrase_stays_out_of_the_files():
    prepared = Corpus(
        topic_sentences() + ["John Doe"] * 9 + ["New York"] * 30, phrases=1, phrase_threshold=50
    ).prepare()
    model = trainer(min_count=20).train(prepared)
    model.save("m"), model.save_vectors("v")
    assert "John_Doe" in prepared.counts and model.tokenize("New York") == ["New_York"]
    assert not any(b"Doe" in Path(name).read_bytes() for name in "mv")
    with pytest.warns(UserWarning, match="9 of 339"):
        model.embed(prepared)


def test_a_phrase_outside_a_given_vocabulary_stays_out_of_the_files():
    text = Corpus(topic_sentences() + ["John Doe"] * 30, phrases=1, phrase_threshold=50)
    model = trainer().train(text, vocabulary={"cat": 50, "dog": 50})
    model.save("m")
    assert model.tokenize("John Doe") == ["John", "Doe"]
    assert b"Doe" not in Path("m").read_bytes()


def test_rows_are_not_taken_for_words(model):
    rows, _ = model.nearest(model["cat"], topn=3)
    for wrong in ({"exclude": rows}, {"among": [["dog"]]}):
        with pytest.raises(TypeError, match="takes words"):
            model.nearest(["cat"], **wrong)


def test_exported_items_are_aligned():
    model = trainer(dim=2).train(Corpus(["a b,c d,e f"] * 9, separator=","))
    model.save_word2vec_format("w")
    for one, other in ((model, Vectors.load("w")), (Vectors.load("w"), model)):
        assert one.aligned_to(other).vectors() == pytest.approx(model.vectors(), abs=1e-4)


def test_serving_imports_nothing_of_training_or_of_the_readers():
    trainer().train(topic_sentences()).save_vectors("served")
    program = (
        "import lbl, sys; vectors = lbl.Vectors.load('served'); vectors.nearest(['cat']); "
        "vectors.embed(['cat dog']); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    unwanted = (
        r"lbl\._(engine|fit|corpus|trained|model|compare|text\.(tables|json_records|parquet))"
    )
    assert "lbl._serving.neighbours" in modules
    assert not [name for name in modules if re.match(unwanted, name)]
