import json
import os
import pickle
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest

from lbl import Corpus, InputWarning, LBLError
from lbl._commands.query import main
from tests.helpers import command, run, started, trainer

WORDS = [
    "king",
    "kings",
    "man",
    "woman",
    "new york",
    "x-ray",
    "c++",
    "$a$",
    *map("w{}".format, range(400)),
]


@pytest.fixture(scope="module")
def model():
    text = np.random.default_rng(0).choice(WORDS, (300, 20)).tolist()
    return trainer("d-cbow").train(Corpus(text, tokenizer="none"))


def assert_alike(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [cosine for _, cosine in ours] == pytest.approx([c for _, c in theirs], abs=1e-5)


def test_results_equal_gensims(model):
    theirs, vector = model.to_gensim(), 3 * model["w1"]
    for terms in (
        {"positive": "king"},
        {"positive": ["king", "woman"], "negative": ["man"]},
        {"positive": [vector, "w2"], "negative": "w3"},
        {"positive": vector},
        {"negative": [("man", 2.0), "w4"]},
    ):
        assert_alike(model.most_similar(**terms), theirs.most_similar(**terms))
        few = model.most_similar(**terms, topn=90, restrict=60)
        assert_alike(few, theirs.most_similar(**terms, topn=90, restrict_vocab=60))
    assert_alike(model.most_similar(("king", 2)), model.most_similar("king"))
    assert_alike(model.most_similar(vector.tolist()), theirs.similar_by_vector(vector))
    assert model.similarity("king", "man") == pytest.approx(
        theirs.similarity("king", "man"), abs=1e-6
    )
    for first in range(20):
        assert model.doesnt_match(WORDS[first:][:4]) == theirs.doesnt_match(WORDS[first:][:4])


def test_wv_and_dv_share_the_matrices(model):
    assert np.shares_memory(model.wv.vectors, model.vectors()) and model.wv is model.wv
    assert_alike(model.wv.most_similar("king"), model.most_similar("king"))
    assert np.shares_memory(model.dv.vectors, model.document_vectors)
    assert_alike(model.dv.most_similar("7"), model.similar_documents("7"))
    assert model.wv.get_vecattr("king", "count") == model.counts[model.words.index("king")]


def test_wrong_questions(model):
    with pytest.raises(
        KeyError, match="'kign' is not in the vocabulary; did you mean 'king'"
    ) as caught:
        model.most_similar(positive=["kign"])
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.warns(InputWarning, match="leaves out 1 word"):
        assert model.doesnt_match(["king", "king", "man", "zzz"]) == "man"
    for ask in (
        model.most_similar,
        lambda: model.most_similar(np.ones(3)),
        lambda: model.doesnt_match("a b"),
    ):
        with pytest.raises(LBLError):
            ask()


@pytest.mark.parametrize("file", ["m.lbl", "v.bin"])
@pytest.mark.parametrize(
    ("query", "positive", "negative"),
    [
        (["king - man + woman"], ["king", "woman"], ["man"]),
        (["king", "-", "man", "+", "woman"], ["king", "woman"], ["man"]),
        (["king-man+woman"], ["king", "woman"], ["man"]),
        (["man : king :: woman"], ["king", "woman"], ["man"]),
        (["new york - x-ray + c++"], ["new york", "c++"], ["x-ray"]),
        (["king new york"], ["king", "new york"], []),
    ],
)
def test_the_command(model, file, query, positive, negative, capsys):
    model.save("m.lbl"), model.save_word2vec_format("v.bin")
    assert main([file, *query, "--json", "--topn", "3"]) == 0
    found = [
        (n["word"].replace("%20", " "), n["cosine"])
        for n in json.loads(capsys.readouterr().out)["neighbours"]
    ]
    assert_alike(found, model.most_similar(positive=positive, negative=negative, topn=3))


def test_queries_from_a_pipe_and_their_plot(model):
    model.save("m.lbl")
    done = run("lbl-query", "m.lbl", "--plot", "p.svg", input=b"kign\n\n$a$\nman\n")
    assert done.returncode == 1 and b"did you mean 'king'" in done.stderr
    assert len(done.stdout.splitlines()) == 22
    labels = ["$a$", "man", *(word for word, _ in model.most_similar("man"))]
    assert all(f"<!-- {word} -->" in Path("p.svg").read_text() for word in labels)


def test_at_a_terminal_it_edits_lines_and_survives_an_unknown_word(model):
    model.save("m.lbl")
    ours, theirs = pty.openpty()

    def until_prompt(said=b""):
        while not said.endswith(b"\n> "):
            said += os.read(ours, 4096).replace(b"\x1b[?2004h", b"")
        return said

    line, ends = (
        command("lbl-query", "m.lbl"),
        {"stdin": theirs, "stdout": theirs, "stderr": subprocess.STDOUT},
    )
    with started(line, env=os.environ | {"TERM": "dumb"}, **ends) as process:
        os.close(theirs), until_prompt(), os.write(ours, b"zzz\n")
        assert b"not in the vocabulary" in until_prompt()
        os.write(ours, b"ing\x01k\n")  # Ctrl-A goes to the line's start
        assert model.most_similar("king")[0][0].encode() in until_prompt()
        os.write(ours, b"\x04")
        assert process.wait(30) == 0
    os.close(ours)


def test_dv_warns_where_an_integer_would_name_another_document():
    with pytest.warns(UserWarning, match="document 17"):
        assert len(trainer("d-cbow").train({1: "a b", 2: "b c"}).dv) == 2
