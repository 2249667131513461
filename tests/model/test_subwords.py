import json
import shutil
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from lbl import Corpus, InputWarning, LBLError, Model, Trainer, evaluate
from lbl._commands import evaluate as evaluate_command
from lbl._commands import train as train_command
from tests.from_gensim import KeyedVectors, load_facebook_vectors
from tests.helpers import MODELS, QUICK, TOPICS, put, topic_sentences, trainer

STORED = Path(__file__).parents[1] / "models"
TEXT = topic_sentences(900)
UNKNOWN = ["horses", "smørrebrøds", "москвы", "القاهرتين", "दिल्लीवाला", "北京市", "naïve🙂"]


@pytest.fixture(scope="module")
def model():
    return trainer("d-cbow", subwords=True, epochs=5).train(Corpus(TEXT, lowercase=True))


@pytest.mark.parametrize("name", MODELS)
def test_an_unknown_word_lands_beside_its_relatives(name):
    plain, model = (trainer(name, subwords=on, epochs=5).train(TEXT) for on in (False, True))
    assert model.settings.subwords == (3, 6) and "horses" not in model
    for word, topic in (("horses", 0), ("smørrebrøds", 1), ("москвы", 2)):
        assert model.most_similar(word, topn=1)[0][0] in TOPICS[topic]
    for a, b in zip(*(m._trained.parameters.word_matrices() for m in (plain, model)), strict=True):
        assert np.array_equal(a, b)
    assert not np.array_equal(plain.vectors(), model.vectors())
    scores = dict(model.complete("horses goats _____ sheeps", ["horsey", "москвы", "qqq"]))
    assert scores["horsey"] > scores["москвы"] > scores["qqq"] == -np.inf
    with pytest.raises(KeyError, match="not in the vocabulary"):
        plain["horses"]


def test_unknown_words_follow_the_models_rules(model):
    assert np.array_equal(model[unicodedata.normalize("NFD", "CAFÉS")], model["cafés"])
    with pytest.raises(KeyError, match="any of its n-grams"):
        model["qqqq"]
    for text in ("", "two horses", "horse" * 200_000):
        with pytest.raises(KeyError, match="not one word") as caught:
            model[text]
        assert len(str(caught.value)) < 200


def test_inference_uses_unknown_words_whatever_else_is_in_the_batch(model):
    texts = ["horses goats sheeps " * 9, "москвы " * 20]
    vectors = model.infer(texts)
    assert vectors.any(axis=1).all()
    many = " ".join(f"horse{n}" for n in range(3000))
    assert np.array_equal(model.infer([many, texts[1], "cat"])[1], vectors[1])
    assert np.array_equal(model.infer(texts), vectors)
    with pytest.warns(InputWarning, match="get zeros"):
        model.infer(["qqqq zzzz"])


@pytest.mark.parametrize("name", ["cbow-lbl", "vlbl"])
def test_saving_resuming_and_continuing(name):
    learner = trainer(name, subwords=(2, 4))
    (model := learner.train(TEXT, validation=TEXT[:9])).save("m")
    seen = []
    with pytest.raises(ZeroDivisionError):
        learner.train(
            TEXT, checkpoint="c", callbacks=[lambda m, _: seen.append(m["horses"]) or 1 / 0]
        )
    assert np.array_equal(Model.load("c")["horses"], seen[0])
    with pytest.raises(LBLError, match="subwords is not set, but was 2,4"):
        trainer(name).train(TEXT, checkpoint="c", resume=True)
    twice = [learner.train(TEXT, checkpoint="c", resume=True) for _ in range(2)]
    for other in (Model.load("m"), *twice):
        assert np.array_equal(other["horses"], model["horses"])
        assert np.array_equal(other.vectors("target"), model.vectors("target"))
    more = ["zebra cat"] * 9
    assert trainer(name).train(more, continue_from="m")["zebras"].any()
    assert trainer(name, subwords=False).train(more, continue_from="m").settings.subwords is None
    model.save_word2vec_format("v.bin")
    assert np.array_equal(
        KeyedVectors.load_word2vec_format("v.bin", binary=True).vectors, model.vectors()
    )
    assert learner.train(more, init_vectors="v.bin")["cats"].any()


def test_an_older_checkpoint_cannot_gain_subwords():
    shutil.copy(STORED / "v1-checkpoint.lbl", "c")
    with pytest.raises(LBLError, match="subwords is 3,6, but was not set"):
        Trainer(subwords=True).train(TEXT, checkpoint="c", resume=True)


def test_a_version_2_file_opens():
    model = Model.load(STORED / "v2-subwords.lbl")
    expected = json.loads((STORED / "v2-expected.json").read_text(encoding="utf-8"))
    for word, vector in expected["subwords"].items():
        assert model[word] == pytest.approx(vector, rel=1e-5)


@pytest.mark.parametrize("subwords", [True, (1, 2), (5, 9), False])
@pytest.mark.parametrize("name", ["cbow-lbl", "vlbl"])
def test_gensim_reads_the_fasttext_file(name, subwords):
    (model := trainer(name, subwords=subwords).train(TEXT)).save_fasttext_format("f.bin")
    theirs = load_facebook_vectors("f.bin")
    assert theirs.index_to_key == model.words and Path("f.bin").stat().st_size < 30_000
    for word in model.words + (UNKNOWN[:5] if subwords else []):
        np.testing.assert_allclose(theirs[word], model[word], atol=1e-5)


@pytest.mark.skipif(not shutil.which("fasttext"), reason="needs fastText's program")
def test_fasttext_reads_its_file(model):
    model.save_fasttext_format("f.bin")
    words, line = model.words + UNKNOWN, ["fasttext", "print-word-vectors", "f.bin"]
    printed = subprocess.check_output(line, input="\n".join(words).encode(), timeout=60).decode()
    theirs = np.array([row.split()[1:] for row in printed.splitlines()], float)
    np.testing.assert_allclose(theirs, [model[word] for word in words], rtol=1e-3, atol=1e-5)


def test_evaluation_says_how_many_words_it_built(model, capsys):
    put("r", "Horses cow 9\nhorses москвы 1\nqqqq cat 5\n")
    put("q", "cat dog horses cow\ncat dog cow horses\n")
    result = evaluate.similarity(model, "r")
    assert (result["asked"], result["built"], result["spearman"]) == (2, 2, pytest.approx(1))
    result = evaluate.analogies(model, "q")
    assert (result["overall"]["asked"], result["built"], result["vocabulary"]) == (1, 1, len(model))
    model.save("m")
    assert evaluate_command.main(["m", "--similarity", "r"]) == 0
    assert "2 word(s) built from their spelling" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--subwords"], (3, 6)),
        (["--subwords", "2,5"], (2, 5)),
        (["--subwords", "--no-subwords"], None),
    ],
)
def test_the_flag(flags, expected, corpus):
    outputs = ["--save-model", "m", "--save-fasttext", "f.bin"]
    assert train_command.main([*flags, str(corpus), *QUICK, *outputs]) == 0
    assert Model.load("m").settings.subwords == expected
    np.testing.assert_allclose(
        load_facebook_vectors("f.bin")["cat"], Model.load("m")["cat"], atol=1e-5
    )


@pytest.mark.parametrize("value", [3, "3,6", (6, 3), (0, 3), (3, 99), (3,)])
def test_a_wrong_value(value):
    with pytest.raises(LBLError, match="subwords"):
        Trainer(subwords=value)


def test_too_little_memory_is_noticed_before_training(monkeypatch):
    monkeypatch.setattr("lbl._subwords.subwords.free_memory", lambda: 1000)
    with pytest.raises(MemoryError, match="subwords need"):
        trainer(subwords=True).train(TEXT, callbacks=[lambda *_: pytest.fail("it trained")])


def test_subwords_can_be_added_to_a_trained_model():
    plain, spelled = (trainer(subwords=on).train(TEXT) for on in (False, True))
    assert np.array_equal(plain.with_subwords()["horses"], spelled["horses"])
    assert np.array_equal(spelled.with_subwords(False).vectors(), plain.vectors())


@pytest.mark.parametrize(
    "where", ["lbl._subwords.fit._columns", "lbl._serving.word2vec.format_rows"]
)
def test_a_signal_after_training_does_not_cost_the_model(where, corpus, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(where, interrupt)
        line = [str(corpus), "-o", "v", "--subwords", "--work-dir", ".", *QUICK]
        assert train_command.main(line) == 130
    (rescued,) = Path().glob("lbl-rescued-*")
    assert rescued.name in capsys.readouterr().err and Model.load(rescued)["horses"].any()
