"""Small files of kinds that people really have, in tests/cases."""

import json
import logging
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from lbl import Corpus, InputWarning, LBLError, Model, Vectors, evaluate
from tests.from_gensim import Word2Vec
from tests.helpers import QUICK, put, read, run, texts, trainer

CASES = Path(__file__).parents[1] / "cases"
EVENTS = {"events": True, "text_field": "item", "id_field": "user", "time_field": "time"}


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("token-lists.csv", {}, ["the|ferry|waited", "the|crew's|nets"]),
        ("token-lists.jsonl", {"tokenizer": "none"}, ["the|u.s.|ferry", "new york|harbour"]),
        ("token-lists.jsonl", {}, ["the|u.s.|ferry", "new|york|harbour"]),
        ("spark.csv", {}, ['the|mate|said|"cast|off,|now"|and|left', "the|ferry|waited"]),
        (
            "headerless.tsv",
            {"header": False, "text_field": 2, "id_field": 1},
            {"f1": "the|ferry|waited", "f2": "the|crew|mended|nets", "f3": "fog|lifted"},
        ),
        ("leading-id.txt", {"leading_id": True}, {"u1": "17|4|23", "u2": "4|9"}),
        (
            "baskets.txt",
            {"separator": ","},
            ["oat milk|rye bread|eggs", "eggs|oat milk", "rye bread"],
        ),
        ("events.csv", EVENTS, {"u2": "Eggs|Rye Bread", "u1": "Oat Milk|Eggs|Rye Bread"}),
        ("array.json", {"id_field": "id"}, {"a": "the|ferry|waited", "b": "fog|lifted"}),
        ("extracted.jsonl", {}, ["research|&|development|took|<5|years"]),
        ("turkish.txt", {"lowercase": True}, ["izmir|limanı"] * 2),
    ],
)
def test_the_right_tokens(name, options, expected):
    found = {id: "|".join(tokens) for id, tokens in read(CASES / name, **options).items()}
    if isinstance(expected, dict):
        assert list(found.items()) == list(expected.items())
    else:
        assert list(found.values()) == expected


def test_a_stored_model_keeps_its_rule_for_turkish():
    old = Model.load(CASES.parent / "models" / "v1-vlbl.lbl")
    old.save("old")
    trainer().train(Corpus(["a b"], lowercase=True)).save("new")
    assert Model.load("old").tokenize("İzmir") == ["i\u0307zmir"]
    assert Model.load("new").tokenize("İzmir") == ["izmir"]


def test_other_json_keeps_its_entities():
    assert texts(put("a.jsonl", '{"id": "1", "text": "a &amp; b"}')) == ["a &amp; b"]


def test_the_first_record_does_not_settle_the_text_field():
    with pytest.raises(LBLError, match=r"line 2.*'title'.*'text'"):
        texts(CASES / "late-text.jsonl")
    with pytest.raises(LBLError, match=r"item 1.*'title'.*'body'"):
        texts([{"title": "Tides"}, {"title": "Fog", "body": "the ferry waited"}])
    assert texts([{"body": "a b"}, {"id": 1, "Body": "c"}]) == ["a b", "c"]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_an_empty_column_names_the_one_that_is_not(name):
    frame = pytest.importorskip("pandas").read_csv(
        CASES / "empty-column.csv", keep_default_na=False
    )
    frame.to_csv("a.csv"), frame.to_parquet("a.parquet")
    frame.to_json("a.jsonl", orient="records", lines=True)
    with pytest.raises(LBLError, match=r"'text' .*'body'.* is empty in every row"):
        trainer().train(name)


@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("dump.xml", "Wikipedia dump.*WikiExtractor"),
        ("treebank.conllu", "CoNLL-U"),
        ("labelled.txt", "fastText"),
        ("sign-in.txt", "web page"),
    ],
)
def test_what_is_not_prose_is_refused(name, what):
    large = put("large", (CASES / name).read_bytes() * 3000)
    for source in (CASES / name, large):
        with pytest.raises(LBLError, match=what):
            texts(source)
        assert len(texts(source, format="text")) == len(source.read_bytes().splitlines())


def test_training_shows_what_was_read():
    said = run("lbl-train", CASES / "spark.csv", "-o", "v", *QUICK).stderr.decode()
    assert "the text in 'text'" in said and "the first document: 'the' 'mate' 'said'" in said
    assert "most frequent: 'the' 2, '\"cast' 1" in said


def test_the_opening_is_cut_short(caplog):
    with caplog.at_level(logging.INFO, "lbl"):
        trainer().train([[], range(20), range(5)])
    assert "document: '0' '1' '2' '3' '4' '5' '6' '7' '8' '9' '10' '11' ...\n" in caplog.text


@pytest.mark.parametrize(
    "name", ["ratings-two-numbers.tsv", "ratings-first.csv", "ratings-gaps.csv"]
)
def test_ratings(name):
    result = evaluate.similarity(CASES / "vectors.txt", CASES / name)
    assert (result["spearman"], result["total"]) == (pytest.approx(1), 3)


def test_a_doubtful_column_of_ratings_is_never_taken_in_silence():
    rows, vectors = "ferry,boat,1,9\nferry,net,2,5\nferry,fog,3,1\n", CASES / "vectors.txt"
    with pytest.raises(LBLError, match=r"'x', 'y'.*--rating-column"):
        evaluate.similarity(vectors, put("a.csv", "a,b,x,y\n" + rows))
    assert evaluate.similarity(vectors, "a.csv", column="Y")["spearman"] == pytest.approx(1)
    with pytest.warns(InputWarning, match="columns 3, 4"):
        assert evaluate.similarity(vectors, put("b.csv", rows.replace(",", ";")))[
            "spearman"
        ] == pytest.approx(-1)
    assert evaluate.similarity(vectors, "b.csv", column=4)["spearman"] == pytest.approx(1)


def test_a_column_of_ratings_without_words_is_refused():
    with pytest.raises(LBLError, match="line 1: expected two words and a rating"):
        evaluate.similarity(CASES / "vectors.txt", put("a.csv", "1.5\n2.5\n"), column=1)


def test_analogies_in_a_table():
    for questions in (CASES / "analogies.csv", put("a.csv", "ferry;boat;fog;net\n")):
        overall = evaluate.analogies(CASES / "vectors.txt", questions)["overall"]
        assert (overall["correct"], overall["total"]) == (1, 1)


def test_a_named_member_of_a_zip_file_is_taken_if_there_is_just_one():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("license_plates.txt", "1 2\nAB1 1 0\n")
        archive.writestr("twice.txt", "cat 1 0\n")
        with pytest.warns(UserWarning, match="Duplicate"):
            archive.writestr("twice.txt", "dog 0 1\n")
    assert Vectors.load("a.zip/license_plates.txt").words == ["AB1"]
    with pytest.raises(LBLError, match="several files called twice"):
        Vectors.load("a.zip/twice.txt")


def test_a_word_that_is_paired_with_itself_is_no_miss():
    pairs = "ferry,ferry,10\nferry,boat,9\nferry,net,5\nferry,fog,1\nnet,fog,2\n"
    assert evaluate.similarity(CASES / "vectors.txt", put("a.csv", pairs))["hits"] == 100


def test_odd_keys_and_zipped_vectors():
    with zipfile.ZipFile("one.zip", "w") as archive:
        archive.write(CASES / "odd-keys.txt", "v.txt")
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.write(CASES / "odd-keys.txt", "v.txt"), archive.writestr("w.txt", "")
    for name in (CASES / "odd-keys.txt", "one.zip", "two.zip/v.txt"):
        assert evaluate.analogies(name, CASES / "analogies.csv")["vocabulary"] == 5
        model = trainer(dim=2).train(["ferry fog net"], init_vectors=name, freeze=True)
        assert model["fog"].tolist() == [0, 1]
    with pytest.raises(LBLError, match=r"v\.txt, w\.txt; name one, as in two\.zip/v\.txt"):
        evaluate.analogies("two.zip", CASES / "analogies.csv")


def test_a_gensim_model_is_never_unpickled(monkeypatch):
    theirs = Word2Vec([["a", "b"]], min_count=1, vector_size=12)
    theirs.save("w2v.model")
    monkeypatch.delattr(pickle, "load"), monkeypatch.delattr(pickle, "loads")
    for use in (
        Model.load,
        lambda name: evaluate.analogies(name, CASES / "analogies.csv"),
        lambda name: trainer().train(["a b"], init_vectors=name),
    ):
        with pytest.raises(LBLError, match="save_word2vec_format"):
            use("w2v.model")
    for given in (theirs.wv, trainer().train(["a b"])):
        model = trainer().train(["a b c"], init_vectors=given, freeze=True)
        assert np.array_equal(model["a"], given["a"])


def test_word2vecs_vocabulary():
    with pytest.warns(InputWarning, match="lacks 1 of the 3"):
        model = trainer().train(["the ferry"], vocabulary=CASES / "word2vec-vocab.txt")
    assert model.words == ["the", "ferry", "10\xa0km"]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_is_read_across_blocks(indent, monkeypatch):
    (
        monkeypatch.setattr("lbl._io.blocks.BLOCK", 7),
        monkeypatch.setattr("lbl._text.decoding.HEAD", 1),
    )
    monkeypatch.setattr("lbl._corpus.files.HEAD", 1)
    records = [{"id": 10**n, "text": 'é"\\ ' * n, "more": [None, True]} for n in range(30)]
    put("a.json", json.dumps(records, indent=indent))
    assert read("a.json", id_field="id", format="json") == {
        str(record["id"]): record["text"].split() for record in records
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"text": "a"},\n{"text": "b"}', "line 2: the array is cut off"),
        ('[{"text": "a"},\n{"text": "b', "line 2: broken JSON"),
        ('[{"text": "a"}\n{"text": "b"}]', "line 2: broken JSON"),
        ('[{"text": "a"}]\n[{"text": "b"}]', "line 2: more follows"),
    ],
)
def test_a_broken_json_array(content, message):
    with pytest.raises(LBLError, match=message):
        texts(put("a.json", content))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["\"['a' 'b']\"", "[]", "\"[np.str_('c'), 4]\""], ["a b", "", "c 4"]),
        (['"[""\\u00e9"", ""b""]"'], ["é b"]),
        (["[1]", "prose"], ["1", "prose"]),
        (['"say \\"a\\""', '"a \\", b\\" c\\\\"'], ['say "a"', 'a ", b" c\\']),
        (['"C:\\"', '"a ""b"""'], ["C:\\", 'a "b"']),
    ],
)
def test_lists_and_backslashes_in_cells(cells, expected):
    rows = "".join(f"{number},{cell}\n" for number, cell in enumerate(cells))
    assert texts(put("a.csv", f"id,text\n{rows}")) == expected


def test_a_list_that_numpy_cut_short_is_an_error():
    with pytest.raises(LBLError, match="line 2: numpy wrote"):
        texts(put("a.csv", "id,text\n1,[1 2 3 ... 8 9]\n2,[1]\n"))


def test_a_table_without_a_header_is_not_cut_at_its_commas():
    options = {"header": False, "text_field": 2, "id_field": 1}
    assert texts(put("a.tsv", "f1\tWell, a\nf2\tSo, b\n"), **options) == ["Well, a", "So, b"]
    assert texts(put("b.csv", "f1;a,b\nf2;c,d\n"), separator=",", **options) == ["a b", "c d"]
    with pytest.raises(LBLError, match="--delimiter"):
        texts("b.csv", **options)
    assert texts("b.csv", delimiter=";", **options) == ["a,b", "c,d"]


def test_an_odd_list_is_a_broken_record():
    with pytest.raises(LBLError, match="line 3: the list"):
        texts(put("a.csv", "id,text\n1,['x']\n2,\"['a', {}]\"\n"))


def test_an_array_of_texts_with_brackets():
    assert texts(put("a.json", '["see [1][2]", "c"]')) == ["see [1][2]", "c"]


@pytest.mark.parametrize(
    "content",
    [
        "grade,word1,word2,sd\n9,ferry,boat,0.1\n5,ferry,net,0.5\n",
        "word1,word2,raters,mean\nferry,boat,1,9%\nferry,net,2,5%\n",
        "w1,w2,sim_error,value\nferry,boat,1,9\nferry,net,2,5\n",
        "ferry,boat,N/A\nferry,net,5\n",
    ],
)
def test_other_numbers_are_not_taken_for_ratings(content):
    with pytest.raises(LBLError):
        evaluate.similarity(CASES / "vectors.txt", put("a.csv", content))


def test_analogies_that_only_end_like_a_table():
    put("a", "ferry boat fog net\nferry\tboat\tfog\tnet\n1,000,000,000 a b c\n")
    assert evaluate.analogies(CASES / "vectors.txt", "a")["overall"]["total"] == 3
