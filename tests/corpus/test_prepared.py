import copy
import gzip
import io
import json
import pickle
import tarfile
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import Corpus, InputWarning, LBLError, PreparedCorpus
from lbl._corpus import corpus_file
from tests.helpers import MODELS, put, read, topic_sentences, trainer

STORED = Path(__file__).parents[1] / "models"
SENTENCES = [f"{text} Rare{n % 40}, once{n}" for n, text in enumerate(topic_sentences(120))]
OPTIONS = {"id_field": "id", "tokenizer": "words", "lowercase": True}


@pytest.fixture
def text():
    records = ({"id": f"doc é{n // 2}", "text": text} for n, text in enumerate(["", *SENTENCES]))
    return Corpus(put("a.jsonl", "\n".join(map(json.dumps, records))), **OPTIONS)


def assert_same(one, other):
    assert (one.words, one.tally, one._trained.corpus.rules) == (
        other.words,
        other.tally,
        other._trained.corpus.rules,
    )
    assert list(one._trained.corpus.document_ids) == list(other._trained.corpus.document_ids)
    for a, b in zip(*(m._trained.parameters.matrices() for m in (one, other)), strict=True):
        assert a.tobytes() == b.tobytes()


@pytest.mark.parametrize("name", MODELS)
def test_it_trains_to_the_same_bits_as_its_text(name, text):
    prepared = text.prepare(threads=2)
    prepared.save("c")
    for settings in ({"min_count": 1}, {"min_count": 3, "sample": 0.02}, {"max_vocab": 25}):
        expected = (learner := trainer(name, **settings)).train(text)
        for source in (prepared, "c", PreparedCorpus.load("c")):
            assert_same(learner.train(source), expected)


def test_it_is_known_by_its_content_wherever_it_lies(text):
    text.prepare().save(put("in/c.txt", ""))
    data, expected = Path("in/c.txt").read_bytes(), trainer("d-cbow").train(text)
    with tarfile.open("c.tar", "w") as archive:
        archive.add("in/c.txt")
    for source in ("in", "c.tar", put("c.gz", gzip.compress(data)), io.BytesIO(data)):
        assert_same(trainer("d-cbow").train(source), expected)


def test_it_serves_validation_continuing_inference_and_resume(text):
    text.prepare().save("c")
    learner = trainer("d-cbow", min_count=2)
    old = learner.train(Corpus(SENTENCES[:50], tokenizer="words", lowercase=True))
    assert_same(learner.train("c", continue_from=old), learner.train(text, continue_from=old))
    assert np.array_equal(old.infer(Corpus("c")), old.infer(text))
    pairs = ("c", "a.jsonl"), (text, "c"), (text, text)
    assert len({learner.train(a, validation=b).history[-1].validation_loss for a, b in pairs}) == 1
    Corpus("c").prepare().save("c.gz")
    for number, (first, second) in enumerate([(text, "c"), ("c", text), (text, "c.gz")]):
        with pytest.raises(ZeroDivisionError):
            learner.train(first, checkpoint=f"k{number}", callbacks=[lambda *_: 1 / 0])
        assert_same(
            learner.train(second, checkpoint=f"k{number}", resume=True), learner.train(text)
        )


def test_it_mixes_with_text_and_with_others():
    first, second = (Corpus(part, lowercase=True).prepare() for part in (["A b", "c"], ["C d"]))
    second.save("c")
    found = read(first, ["B E"], "c", first)
    assert list(found.values()) == [["a", "b"], ["c"], ["b", "e"], ["c", "d"], ["a", "b"], ["c"]]
    assert list(found) == list("012345")
    assert list(Corpus([first, second]).prepare()) == [*first, *second]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "é", "北京", "7"]), max_size=9), min_size=1))
def test_documents_and_counts_come_back(documents):
    documents = [["a"], *documents]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus_file, "_BLOCK", 4)
        patch.setattr(corpus_file, "_ESCAPE", 4)
        (fresh := Corpus(documents).prepare(threads=1)).save("c")
        for prepared in (fresh, PreparedCorpus.load("c")):
            assert list(prepared) == list(prepared) == documents
            assert len(prepared) == len(documents)
            assert prepared.counts == Counter(token for tokens in documents for token in tokens)
            assert list(prepared.counts.values()) == sorted(prepared.counts.values())[::-1]


def test_ids_beyond_sixteen_bits_and_the_size_of_the_file():
    documents = np.random.default_rng(0).integers(0, 70_000, (20_000, 100))
    Corpus(documents).prepare().save("c")
    assert Path("c").stat().st_size < 3 * documents.size
    assert np.array_equal(np.array(list(PreparedCorpus.load("c")), int), documents)


def test_the_text_stays_on_disk():
    Corpus(put("a", "a b c d e f g h\n" * 1_000_000)).prepare().save("c")
    tracemalloc.start()
    assert len(PreparedCorpus.load("c")) == 1_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path("c").stat().st_size / 4


def test_it_never_changes(text):
    text.prepare().save("c")
    prepared = PreparedCorpus.load("c")
    before = list(prepared)
    trainer(min_count=5).train(prepared)
    Corpus(["other"]).prepare().save("c")
    with pytest.raises(TypeError):
        prepared.counts["cat"] = 0
    with pytest.raises(TypeError):
        prepared.document_ids.sort()
    with pytest.raises(TypeError, match="save"):
        pickle.dumps(prepared)
    assert list(copy.deepcopy(prepared)) == before
    assert prepared.tokenize("Don’t, Cat") == text.tokenize("Don’t, Cat") == ["don't", ",", "cat"]


def test_what_reading_dropped_stays_in_the_tally():
    put("a.jsonl", json.dumps({"text": f"a b {'x' * 2000} {'y' * 5000}"}) + "\nbroken\n")
    with pytest.warns(InputWarning):
        Corpus("a.jsonl", errors="skip").prepare().save("c")
    tally = trainer().train("c").tally
    assert (tally.words_read, tally.words_too_long, tally.skipped_records) == (4, 2, 1)


@pytest.mark.parametrize("name", ["c", "c.gz"])
@pytest.mark.parametrize(
    "option", [{"lowercase": False}, {"tokenizer": "whitespace"}, {"documents": "file"}]
)
def test_an_option_that_contradicts_it_is_refused_by_name(option, name, text):
    text.prepare().save(name)
    trainer().train(Corpus(name, **OPTIONS))
    with pytest.raises(LBLError, match=f"{name} was prepared with {next(iter(option))}="):
        trainer().train(Corpus(name, **option))


@pytest.mark.parametrize("name", ["c", "c.gz"])
def test_other_rules_than_a_models_or_other_texts_are_refused(name, text):
    text.prepare().save(name)
    model = trainer("d-cbow").train(SENTENCES)
    for call in (
        lambda: model.infer(Corpus(name)),
        lambda: trainer("d-cbow").train(name, continue_from=model),
        lambda: trainer().train(SENTENCES, validation=name),
        lambda: trainer().train(Corpus(Corpus(SENTENCES).prepare(), name)),
    ):
        with pytest.raises(LBLError, match=r"was prepared with (lowercase|tokenizer)"):
            call()


def test_any_changed_byte_and_any_cut_is_noticed():
    Corpus(put("a.csv", "id,text\nx,a b\ny,b c\n"), id_field="id").prepare().save("c")
    data = Path("c").read_bytes()
    for at in range(4, len(data), 3):
        put("altered", data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]), put("cut", data[:at])
        for opener in (PreparedCorpus.load, trainer().train):
            with pytest.raises(LBLError, match="altered has been altered"):
                opener("altered")
            with pytest.raises(LBLError, match="cut is cut off"):
                opener("cut")
    with pytest.raises(LBLError, match=r"altered.*text mode"):
        trainer().train(put("lf", data.replace(b"\r\n", b"\n")))
    with pytest.raises(LBLError, match="other bytes follow"):
        PreparedCorpus.load(put("two", data * 2))
    with pytest.raises(LBLError, match="not a prepared corpus"):
        PreparedCorpus.load("a.csv")


def test_a_newer_file_says_so(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(corpus_file, "FORMAT_VERSION", corpus_file.FORMAT_VERSION + 1)
        Corpus(["a b"]).prepare().save("c")
    with pytest.raises(LBLError, match=r"newer.*upgrade"):
        trainer().train("c")


def test_empty_text_is_refused_and_repeated_ids_only_by_d_cbow():
    with pytest.raises(LBLError, match="empty"):
        Corpus(["", ""]).prepare()
    prepared = Corpus(put("a.csv", "id,text\nx,a b\ny,b\nx,c\n"), id_field="id").prepare()
    assert len(trainer().train(prepared)) == 3
    with pytest.raises(LBLError, match="'x' is used twice"):
        trainer("d-cbow").train(prepared)


def test_a_version_1_file_opens():
    prepared = PreparedCorpus.load(STORED / "v1.corpus")
    assert list(prepared) == [["the", "café", ",", "the", "end"], [], ["the", "fog"]]
    assert prepared.document_ids == ["doc é", "empty", "2"]
    assert (prepared.counts["the"], prepared.options.tokenizer) == (3, "words")
    assert read(prepared)["doc é"] == ["the", "café", ",", "|", "the", "end"]


def test_a_version_2_file_opens():
    prepared = PreparedCorpus.load(STORED / "v2.corpus")
    assert list(prepared) == [["北京", "大学"]] and prepared.document_ids == ["7"]
    assert (prepared.options.tokenizer, prepared.options.delimiter) == ("jieba:lcut", "::")
