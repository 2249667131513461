"""Phrases, stop words and the tokenizer that drops punctuation."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import Corpus, InputWarning, LBLError, Model, PreparedCorpus
from tests.helpers import MODELS, QUICK, put, run, trainer

RULES = {"tokenizer": "terms", "lowercase": True, "phrases": 2, "phrase_threshold": 5}


def news(count=300):
    rng = np.random.default_rng(0)
    filler = [" ".join(f"w{n}" for n in row) for row in rng.integers(200, size=(count, 12))]
    named = ["the New York Times", "New York", "red, green", "the"]
    return [f"{text} {named[number % 4]}." for number, text in enumerate(filler)]


def word2phrase(documents, threshold):
    counts = Counter(itertools.chain(*documents))
    pairs = Counter(pair for tokens in documents for pair in itertools.pairwise(tokens))
    total, joined = counts.total(), []
    for tokens in documents:
        joined.append(out := [])
        is_free = False
        for before, token in zip([None, *tokens], tokens, strict=False):
            score = (
                (pairs[before, token] - 5) * total / (counts[before] * counts[token])
                if is_free
                else 0
            )
            if is_free := not (score > threshold and "," not in (before, token)):
                out.append(token)
            else:
                out[-1] += f"_{token}"
    return joined


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("threshold", [0, 0.8])
def test_passes_equal_word2phrases(threads, threshold, monkeypatch):
    (
        monkeypatch.setattr("lbl._corpus.scanning.LONGEST_BLOCK", 200),
        monkeypatch.setattr("lbl._corpus.storing._FEW_IDS", 0),
    )
    rng = np.random.default_rng(1)
    words = np.array([",", *(f"w{n}" for n in range(60))])
    documents = [words[rng.zipf(1.3, size) % 61].tolist() for size in rng.integers(300, size=100)]
    prepared = Corpus(documents, phrases=2, phrase_threshold=threshold).prepare(threads=threads)
    expected = word2phrase(word2phrase(documents, threshold), threshold)
    assert list(prepared) == expected != word2phrase(documents, threshold)
    assert prepared.counts == Counter(itertools.chain(*expected))
    assert [prepared.tokenize(" ".join(tokens)) for tokens in documents] == expected


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "c", "a_b", "."]), max_size=30), min_size=1, max_size=4
    ),
    st.lists(st.lists(st.sampled_from("abc"), min_size=2, max_size=4), min_size=1, max_size=4),
)
def test_a_corpus_is_joined_as_one_text_is(documents, listed):
    lines = [" ".join([*tokens, "end"]) for tokens in documents]
    corpus = Corpus(lines, tokenizer="terms", phrase_list=listed, stop_words=["c"])
    with pytest.MonkeyPatch.context() as patch:
        (
            patch.setattr("lbl._corpus.scanning.LONGEST_BLOCK", 16),
            patch.setattr("lbl._corpus.storing._FEW_IDS", 0),
        )
        prepared = corpus.prepare(threads=1)
    assert list(prepared) == list(map(corpus.tokenize, lines))
    assert prepared.counts == Counter(itertools.chain(*prepared))


def test_terms_lists_and_stop_words():
    (
        put("stop", "# common words\nThe, of\n\nand\n"),
        put("known", "New York\nnew_york_city\nBank of America\n"),
    )
    corpus = Corpus([], tokenizer="terms", lowercase=True, stop_words="stop", phrase_list="known")
    text = "The Bank of America, of New York City and New-York: don’t _say_ snake_case 🙂 $5"
    expected = "bank_of_america new_york_city new york don't say snake_case 5"
    assert corpus.tokenize(text) == expected.split()
    for tokenizer, louis in (("whitespace", "St._Louis"), ("terms", "St_._Louis")):
        options = {"tokenizer": tokenizer, "phrase_list": ["St. Louis"], "stop_words": ["e.g."]}
        corpus = Corpus([text := "e.g. St. Louis e g"], **options)
        assert [*corpus.prepare()] == [corpus.tokenize(text)] == [[louis, "e", "g"]]
    assert Corpus([], tokenizer="words", phrase_list=["a_b c"]).tokenize("a b c") == ["a_b_c"]
    with pytest.raises(FileNotFoundError, match="brings none of its own"):
        Corpus([], stop_words="english")
    with pytest.raises(LBLError, match="no words but stop words"):
        Corpus(["a, a"], tokenizer="terms", stop_words={"a"}).prepare()


def test_no_phrase_crosses_punctuation_or_a_record():
    for tokenizer in ("whitespace", "words", "terms"):
        counts = Corpus(news(), **RULES | {"tokenizer": tokenizer}).prepare().counts
        assert any("new_york" in token for token in counts)
        assert not [
            token for token in counts if "red" in token and "_" in token.partition("red")[2]
        ]
    records = [{"id": 1, "text": text} for text in ["new", "york"] * 50]
    assert set(Corpus(records, id_field="id", phrases=1, phrase_threshold=0).prepare().counts) == {
        "new",
        "york",
    }


def test_pruning_is_announced_and_keeps_the_frequent_pairs(monkeypatch):
    monkeypatch.setattr("lbl._corpus.phrase_finding.MEMORY", 2000)
    with pytest.warns(InputWarning, match="had to prune: no pair that occurs fewer than"):
        assert "new_york" in Corpus(news(1000), **RULES).prepare().counts


@pytest.mark.parametrize("name", MODELS)
def test_a_model_keeps_the_rules(name):
    trainer(name).train(Corpus(iter(news()), stop_words=["green"], **RULES)).save("m")
    model = Model.load("m")
    assert model.tokenize("In New York, red, green; New, York") == [
        "in",
        "new_york",
        "red",
        "new",
        "york",
    ]
    assert np.array_equal(model["New York"], model["new_york"]) and "New, York" not in model
    assert "New York" in model and "Red!" not in model
    for word, message in (("Green", "stop words"), ("York", "did you mean 'new_york'")):
        with pytest.raises(KeyError, match=message):
            model[word]
    assert np.array_equal(*model.embed(["w1 New York, green!", "w1 new_york"]))
    more = trainer(name).train(["w1 New York"], continue_from=model, validation=["w2 New York"])
    row = more.words.index("new_york")
    assert (
        more.counts[row] == model.counts[model.words.index("new_york")] + 1 and "york" not in more
    )
    with pytest.raises(LBLError, match="phrases is 1, but the model's is 2"):
        trainer(name).train(Corpus(["a b"], phrases=1), continue_from=model)


def test_resuming_and_a_prepared_corpus():
    corpus = Corpus(news(), stop_words=["green"], **RULES)
    corpus.prepare().save("c")
    whole = trainer().train(corpus)
    with pytest.raises(ZeroDivisionError):
        trainer().train(corpus, checkpoint="k", callbacks=[lambda *_: 1 / 0])
    with pytest.raises(LBLError, match="stop_words is"):
        trainer().train(Corpus(news(), **RULES), checkpoint="k", resume=True)
    for model in (trainer().train(corpus, checkpoint="k", resume=True), trainer().train("c")):
        assert np.array_equal(model.vectors(), whole.vectors()) and model.tokenize("New York") == [
            "new_york"
        ]
    assert PreparedCorpus.load("c").tokenize("New York") == ["new_york"]
    assert np.array_equal(whole.embed(Corpus("c")), whole.embed(news()))
    with pytest.raises(LBLError, match="cannot be read beside text"):
        Corpus("c", ["a b"]).prepare()
    with pytest.raises(LBLError, match="other phrases than the model"):
        whole.embed(Corpus(news(8), stop_words=["green"], **RULES).prepare())


def test_the_commands_do_word2phrases_job():
    text, flags = (
        "\n".join(news()).encode(),
        ["--tokenizer", "terms", "--phrases", 1, "--phrase-threshold", 5],
    )
    joined = run("lbl-prepare", "-", "--tokens", "-", *flags, input=text).stdout
    assert joined.splitlines()[1].endswith(b" New_York")
    assert (
        run("lbl-prepare", "-", "--show", 2, *flags, input=text).stdout.splitlines()
        == joined.splitlines()[:2]
    )
    assert b"\nNew_York " in run("lbl-train", "-", "-o", "-", *flags, *QUICK, input=text).stdout


@pytest.mark.parametrize(("threshold", "is_joined"), [(0.9, True), (1.1, False)])
def test_dropped_punctuation_does_not_raise_a_pairs_score(threshold, is_joined):
    """The score is (10 - 5) * 20 / (10 * 10), and would be three times that with the marks."""
    corpus = Corpus(
        ["new york , , , ,"] * 10, tokenizer="terms", phrases=1, phrase_threshold=threshold
    )
    assert ("new_york" in corpus.prepare().counts) == is_joined
