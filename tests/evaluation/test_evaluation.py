import dataclasses
import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from lbl import Corpus, InputWarning, LBLError, Model, evaluate
from lbl._commands.evaluate import main
from lbl._engine.noise import keep_probabilities
from lbl._evaluation.ratings import read_ratings
from lbl._model.opening import vectors_of
from tests.from_gensim import KeyedVectors, datapath
from tests.helpers import MODELS, put, topic_sentences, trainer


@pytest.fixture(scope="module")
def analogy_world():
    """Noisy vectors for which about half of the analogies hold, with twins in other letter case."""
    rng = np.random.default_rng(0)
    stems, relation = rng.normal(size=(400, 12)), rng.normal(size=12)
    words = [f"{form}{n}" for form in ("one", "many") for n in range(400)]
    vectors = np.vstack([stems, stems + relation]) + rng.normal(0, 0.3, (800, 12))
    words += [word.title() for word in words[::3]]
    vectors = np.vstack([vectors, vectors[::3] + rng.normal(0, 0.3, vectors[::3].shape)])
    order = rng.permutation(len(words))
    keyed = KeyedVectors(12)
    keyed.add_vectors([words[i] for i in order], vectors[order])
    lines = [f"ONE{a} many{a} one{b} Many{b}" for a, b in rng.integers(0, 410, (1200, 2)) if a != b]
    return keyed, "\n".join([": things", *lines[:1000], ": gram-plural", *lines[1000:], ""])


@pytest.mark.parametrize("restrict", [700, 30000])
def test_analogies_agree_with_gensim(analogy_world, restrict, monkeypatch):
    monkeypatch.setattr("lbl._evaluation.analogies._WORDS_AT_ONCE", 300)
    keyed, questions = analogy_world
    _, sections = keyed.evaluate_word_analogies(put("q", questions), restrict_vocab=restrict)
    ours = evaluate.analogies(keyed, "q", restrict=restrict)
    for name, theirs in zip(("semantic", "syntactic", "overall"), sections, strict=True):
        assert ours[name]["correct"] == len(theirs["correct"])
        assert ours[name]["asked"] == len(theirs["correct"]) + len(theirs["incorrect"])
    assert 20 < ours["overall"]["accuracy"] < 90
    assert ours["overall"]["asked"] < ours["overall"]["total"]


def test_questions_without_sections_and_with_tabs_and_crlf(analogy_world):
    keyed, questions = analogy_world
    bare = [line.replace(" ", "\t") for line in questions.splitlines() if line[0] != ":"]
    result = evaluate.analogies(keyed, put("bare", "\ufeff" + "\r\n".join(bare)))
    assert result["overall"] == evaluate.analogies(keyed, put("q", questions))["overall"]
    assert result["semantic"]["accuracy"] is None


def test_similarity_agrees_with_gensim():
    ratings = datapath("wordsim353.tsv")
    model = trainer().train(Corpus(datapath("lee_background.cor"), tokenizer="words"))
    _, spearman, unknown = model.to_gensim().evaluate_word_pairs(ratings)
    ours = evaluate.similarity(model, ratings)
    assert ours["spearman"] == pytest.approx(spearman.statistic)
    assert ours["coverage"] == pytest.approx(100 - unknown)
    for separator in " ,;":
        lines = [line for line in Path(ratings).read_text().splitlines() if line[0] != "#"]
        put("other", "\n".join(["one\ttwo\tscore", *lines]).replace("\t", separator))
        assert evaluate.similarity(model, "other")["spearman"] == ours["spearman"]


@pytest.mark.parametrize("dim", [2, 9])
@pytest.mark.parametrize("writer", ["ours", "gensim", "headless"])
@pytest.mark.parametrize("binary", [True, False])
def test_any_word2vec_file_is_read_by_its_content(binary, writer, dim):
    model = trainer(dim=dim).train(topic_sentences())
    if writer == "ours":
        model.save_word2vec_format("v.gz", binary=binary)
    else:
        header = binary or writer == "gensim"
        model.to_gensim().save_word2vec_format("v.gz", binary=binary, write_header=header)
    subject = vectors_of("v.gz")
    assert subject.words == model.words and np.array_equal(subject.vectors(), model.vectors())


@pytest.mark.parametrize(
    ("broken", "content", "message"),
    [
        ("vectors", "2 2\na 1 2\nb 1\n", "line 3: expected a word and 2 numbers"),
        ("vectors", "2 2\na 1 x\nb 1 2\n", "line 2"),
        ("vectors", "2 2\na 1 2\nb nan 2\n", "line 3"),
        ("vectors", "3 2\na 1 2\nb 1 2\n", "line 3: the file ends after 2"),
        ("vectors", "1 2\na 1 2\nb 1 2\n", "line 3: there are more"),
        ("vectors", b"2 2\na " + bytes(8) + b"\nb " + bytes(5), "line 3.*cut off"),
        ("vectors", "plain prose\n", "line 1"),
        ("vectors", "", "line 1"),
        ("questions", ": s\na b a b\na b c\n", "line 3: expected four words"),
        ("vectors", b"2 2\nnew york " + bytes(8) + b"\nb " + bytes(8), "line 3.*has a space"),
        ("vectors", "word 12\nother 7\n", "line 1"),
        ("questions", "New York\tUSA\tParis\n", "line 1"),
        ("ratings", "a b 1\na b many\n", "line 2"),
        ("ratings", "a b NaN\na b 1\n", "line 1"),
        ("ratings", "a b 1\nNew York city 7.5\n", "line 2"),
        ("ratings", "a,b,7.0,0.5\nc,d,1,2.5\nc,d,,0.3\n", "line 3"),
        ("ratings", "a,b,7,5\nc,d,1,25\n", "line 1.*decimal"),
    ],
)
def test_a_broken_file_gets_an_error_that_names_the_line(broken, content, message):
    put("vectors", "2 2\na 1 2\nb 1 2\n"), put("questions", "a b a b"), put("ratings", "a b 1")
    put(broken, content)
    with pytest.raises(LBLError, match=f"{broken}.*{message}"):
        evaluate.analogies("vectors", "questions"), evaluate.similarity("vectors", "ratings")


@pytest.mark.parametrize("name", MODELS)
def test_every_model_completes_sentences(name):
    corpus = Corpus(topic_sentences(1500), tokenizer="words", lowercase=True)
    model = trainer(name, epochs=3).train(corpus)
    ranked = model.complete("Cat, dog _____ unknown horse.", ["unknown", "über", "COW", "москва"])
    assert ranked[0][0] == "COW" and ranked[-1] == ("unknown", -np.inf)
    put(
        "q.csv",
        'id,question,a),b)\n1,"cat, _____ dog",cow,café\n2,über _____,cow,café\n3,_____,x,y',
    )
    result = evaluate.completion(model, "q.csv", put("a.csv", "id,answer\n2,b\n1,a\n3,a\n"))
    assert (result["correct"], result["total"], result["known"]) == (2, 3, 2)
    with pytest.raises(ValueError, match="exactly one gap"):
        model.complete("no gap", ["cow"])


@pytest.mark.parametrize("name", ["vlbl", "ivlbl"])
def test_a_completions_score_adds_up_log_probabilities(name):
    model = trainer(name, window=(2, 0), window_weights="flat").train(topic_sentences())
    rows = [model.words.index(word) for word in ("cat", "cow", "dog")]
    r, q = model.vectors("context")[rows], model.vectors("target")[rows]
    b = model._trained.parameters.biases(model.settings, model.counts)[rows]
    expected = {"vlbl": r[0] @ q[1] + b[1] + r[1] / 2 @ q[2], "ivlbl": r[1] @ q[0] + b[0]}[name]
    assert model.complete("cat _____ dog", ["cow"])[0][1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["cbow-lbl", "skip-lbl"])
def test_a_completions_score_is_the_expectation_over_subsampling(name):
    model = trainer(name, window=(1, 2), sample=0.01).train(topic_sentences())
    whole = Model(
        dataclasses.replace(model._trained, settings=dataclasses.replace(model.settings, sample=0))
    )
    words = ["cat", "über", "dog", "goat", "北京"]
    keep = keep_probabilities(model.counts, 0.01)[[model.words.index(word) for word in words]]
    expected = 0
    for kept in itertools.product([True, False], repeat=5):
        left = list(
            itertools.compress([*words[:2], "_____", *words[2:]], [*kept[:2], True, *kept[2:]])
        )
        expected += (
            np.where(kept, keep, 1 - keep).prod() * whole.complete(" ".join(left), ["cow"])[0][1]
        )
    assert keep.max() < 0.9
    assert model.complete("cat über _____ dog goat 北京", ["cow"])[0][1] == pytest.approx(expected)


@pytest.mark.parametrize(
    "content",
    [
        'a,b,"7,5"\nc,d,"1,0"\n',
        ",w1,w2,s\n0,a,b,7.5\n1,c,d,1\n",
        "Word 1,Word 2,Human (mean),1,2\na,b,7.5,7,8\nc,d,1,1,1\n",
        "word1\tword2\tPOS\tSimLex999\tconc\na\tb\tA\t7.5\t2\nc\td\tN\t1\t3\n",
        "a  b  7,5 \r\n\r\nc d 1\r\n",
    ],
)
def test_ratings_as_people_have_them(content):
    assert read_ratings(str(put("r", content))) == [("a", "b", 7.5), ("c", "d", 1)]


def test_other_tools_text_vectors():
    assert vectors_of(put("v", "2 2\na\t1\t2\nb\t3\t4\n")).vectors().tolist() == [[1, 2], [3, 4]]
    assert vectors_of(put("v", "PKK 1 2\n. . . 3 4\n")).words == ["PKK", ". . ."]
    with pytest.warns(InputWarning, match="line 2 has no line end"):
        vectors_of(put("v", "1 2\na 1 0.1"))


def test_a_completions_columns_cannot_shift():
    model = trainer("ivlbl").train(topic_sentences())
    (
        put("a", "id,answer\n1,a"),
        put("q", "id,question,source,a),b),notes\n1,cat _____,x,cow,café,dog"),
    )
    assert evaluate.completion(model, "q", "a")["accuracy"] == 100
    put("q", "1,cat _____,cow,cow")
    assert evaluate.completion(model, "q", "a")["accuracy"] == 0
    for row in ("1,cat _____, said he,cow,café", "1,cat _____,cow", '1,cat _____,cow,"café\n2,'):
        with pytest.raises(ValueError, match="q, line 2"):
            evaluate.completion(model, put("q", "id,question,a),b)\n" + row), "a")
    with pytest.warns(InputWarning, match="no word of"):
        model.complete("Cat, _____.", ["cow"])


def test_the_command(capsys):
    model = trainer("vlbl").train(topic_sentences())
    model.save("m.lbl"), model.save_word2vec_format("v.bin")
    put("q", ": gram\ncat dog cow goat\ncat dog cow absent"), put("r", "cat dog 9\ncat über 1")
    put("c", "id,question,a),b)\n1,cat _____,cow,café"), put("a", "id,answer\n1,a")
    tests = ["--analogies", "q", "--similarity", "r", "--restrict", "100"]
    assert main(["m.lbl", *tests, "--completion", "c", "a", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "analogies": [evaluate.analogies("v.bin", "q", restrict=100)],
        "similarity": [evaluate.similarity(model, "r")],
        "completion": evaluate.completion("m.lbl", "c", "a"),
    }
    assert main(["v.bin", *tests]) == 0
    table = capsys.readouterr().out
    assert "restricted to 100" in table and "Spearman 1.000 on 2 of 2" in table
    assert main(["v.bin", "--completion", "c", "a"]) == 2
    assert "--save-model" in capsys.readouterr().err
    assert (main(["v.bin"]), main(["absent", *tests])) == (2, 1)
