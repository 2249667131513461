"""Input that once was misread gives the plain result, or a refusal that names the cause."""

import datetime as dt
import json
import pickle
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.base import clone

from lbl import Corpus, LBLError, Model, evaluate
from lbl._commands import query
from lbl.sklearn import TextEmbedder
from tests.helpers import put, read, texts, topic_sentences, trainer

CASES = Path(__file__).parents[1] / "cases"
LOG = {"events": True, "header": False, "id_field": 1}
EVENTS = {"events": True, "id_field": "who", "text_field": "item"}


@pytest.mark.parametrize("tokenizer", ["words", "terms"])
def test_scripts(tokenizer):
    assert len(" ".join(texts(CASES / "hebrew.txt", tokenizer=tokenizer)).split()) == 5
    for name in ("tatweel.txt", "edge-joiner.txt"):
        marked, plain = texts(CASES / name, tokenizer=tokenizer)
        assert marked == plain
    assert texts(['"שלום" a"b'], tokenizer=tokenizer)[0].replace('"', "").split() == [
        "שלום",
        "a",
        "b",
    ]


def test_an_emoji_is_one_token():
    emoji = [
        "👨\u200d👩\u200d👧",
        "🇫🇷",
        "🇩🇪",
        "🏳\ufe0f\u200d🌈",
        "👍🏽",
        "🏴\U000e0067\U000e0062\U000e007f",
    ]
    assert texts(["".join(emoji)], tokenizer="words") == [" ".join(emoji)]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("quote-pair.tsv", {"text_field": 3, "time_field": 2}, {"Kelp", '"Wild Gull', "Fog Bank"}),
        (
            "stray-quote.tsv",
            {"text_field": 4, "time_field": 2},
            {"Low Tide", '"Harbour, Part One', "Dune"},
        ),
        ("ratings.dat", {"delimiter": "::", "text_field": 2, "time_field": 4}, {"7", "31", "12"}),
        ("log.zip/log/plays.data", {"text_field": 2, "time_field": 3}, {"7", "31", "12"}),
    ],
)
def test_logs(name, options, expected):
    assert set(Corpus(f"{CASES}/{name}", **LOG, **options).prepare().counts) == expected


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.txt", (CASES / "zero-width-spaces.txt").read_bytes(), {}, "U\\+200B.*tokenizer"),
        ("a.csv", (CASES / "pointer.csv").read_bytes(), EVENTS, "Git LFS"),
        ("a.csv", "milk,eggs\nrye\n", {"separator": ","}, "text_field.*format"),
        ("a.txt", '"MILK,BREAD"\n"TEA,JAM"\n', {"separator": ","}, "baskets in quotes"),
        ("a.txt", 'user,items\n1,"milk,eggs"\n2,rye\n', {"separator": ","}, "baskets in quotes"),
        ("a.json", '{"text": ["a b", "b c"], "y": [1, 2]}', {}, "columns.*format"),
        ("a.txt", "id\tbody\n1\ta b\n", {"text_field": "bdy"}, "'id', 'body'"),
        ("a.csv", "who,item\n1,a\nNA,b\n", EVENTS, "line 3.*'NA'.*format"),
        ("a.csv", "who,item\n1.2345678901234568e+18,a\n", EVENTS, "lost digits"),
        ("a.csv", "text\na b\n", {"documents": "file"}, "documents cannot apply"),
        ("_delta_log/0.json", "{}", {"errors": "skip"}, "Delta table"),
    ],
    ids=range(11),
)
def test_refusals(name, content, options, cause):
    with pytest.raises(LBLError, match=cause):
        texts(put(name, content), **options)


def test_a_value_means_the_same_wherever_it_stands():
    cells = [""] * 70 + [str(["ferry"] * 20_000), '["war" and peace]', "['a', 'b']"]
    expected = [""] * 70 + [" ".join(["ferry"] * 20_000), '["war" and peace]', "a b"]
    frame = pd.DataFrame({"text": cells})
    frame.to_csv("a.csv"), frame.to_parquet("a.parquet")
    frame.to_json("a.jsonl", orient="records", lines=True)
    for source in ("a.csv", "a.parquet", "a.jsonl", frame, frame.text, cells):
        assert texts(source) == expected
    assert texts(["[eggs, jam]", "{eggs,rye}"], separator=",") == ["eggs jam", "eggs rye"]
    assert read(put("a.csv", "who,item\n5.0,17.0\n5,17\n"), **EVENTS) == {"5": ["17", "17"]}


def test_numbers_are_looked_up_as_they_were_read():
    frame = pd.read_csv(CASES / "float-ids.csv").dropna()
    model = trainer("d-cbow").train(Corpus(frame, events=True, id_field="customer"))
    assert np.array_equal(model.document(frame.customer.iloc[0]), model.document("501"))
    model = trainer().train(Corpus(CASES / "weighted-items.txt", separator=" "))
    assert np.array_equal(model[17.0], model["17"])
    by_number = model.most_similar(positive=[(17, 1.0), (4, 0.5)])
    assert by_number == model.most_similar(positive=[("17", 1.0), ("4", 0.5)])


def test_an_empty_row_keeps_its_place_in_embed():
    model = trainer().train(topic_sentences(30))
    with pytest.warns(UserWarning, match="get zeros"):
        features = model.embed(put("a.csv", "text,y\ncat,1\n,\n\ndog,2\n"))
    assert np.array_equal(features[2], model.embed(["dog"])[0]) and len(features) == 3


@pytest.mark.parametrize(
    ("option", "content"),
    [
        ("stop_words", "i | subject, always\nme | object\n"),
        ("stop_words", "word,lexicon\na,SMART\nthe,SMART\n"),
        ("stop_words", "the # an article\nof\n"),
        ("stop_words", '["the", "of"]'),
        ("phrase_list", "new york\t12\nlos angeles\t7\n"),
        ("phrase_list", "new york 12\nlos angeles 7\n"),
        ("phrase_list", "phrase,n\nnew york,12\n"),
        ("phrase_list", '[\n "new york",\n "los angeles"\n]'),
    ],
)
def test_a_list_that_does_not_fit_its_grammar(option, content):
    with pytest.raises(LBLError, match=f"list, line .*{option} needs"):
        Corpus([], **{option: put("list", content)})


def in_order(times, **options):
    rows = [{"who": 1, "item": n, "when": when} for n, when in enumerate(times)]
    return texts(rows, **EVENTS, time_field="when", **options)[0]


@pytest.mark.parametrize("zone", ["GMT +0200", "UTC +2", "CET+2", "+02:00 (CEST)"])
def test_an_offset_after_a_name(zone):
    assert in_order(["1 March 2024 08:00 UTC", f"1 March 2024 09:00 {zone}"]) == "1 0"
    assert in_order(["1 March 2024 09:00 EST-05:00", f"1 March 2024 10:00 {zone}"]) == "1 0"


def test_dates():
    for unclear in (["24/3/13", "24/4/11", "25/1/12"], ["1 March 2024 09:00 (CET)"]):
        with pytest.raises(LBLError, match="time_format"):
            in_order(unclear)
    for kind in (int, float):
        assert in_order(map(kind, [1032024, 15022024]), time_format="%d%m%Y") == "1 0"


def test_parquet_columns_of_every_kind():
    items, noon = [uuid.UUID(int=1), uuid.UUID(int=2)], dt.datetime(2024, 3, 1, 12)
    zoned = pa.array([noon, None], pa.timestamp("us", "Europe/Paris"))
    table = {"item": pa.array([i.bytes for i in items], pa.binary(16)), "n": [Decimal("7.00")] * 2}
    pq.write_table(pa.table(table | {"zoned": zoned, "naive": [noon] * 2}), put("t/who=a/0", ""))
    assert read("t", **EVENTS) == {"a": list(map(str, items))}
    assert read("t", **EVENTS | {"text_field": "n"}) == {"a": ["7", "7"]}
    with pytest.raises(LBLError, match="row 2: the time is empty"):
        read("t", **EVENTS, time_field="zoned")
    pd.DataFrame({"text": ["a", "b"]}, pd.RangeIndex(5, 7)).to_parquet("range.parquet")
    assert read("range.parquet", id_field="index") == {"5": ["a"], "6": ["b"]}


def test_two_prepared_halves_of_one_log():
    halves = [Corpus([{"who": who, "item": "a"}], **EVENTS).prepare() for who in (1, 1, 2)]
    assert len(Corpus(*halves[1:]).prepare()) == 2
    with pytest.raises(LBLError, match="one log together"):
        Corpus(*halves).prepare()


def test_labels_that_are_also_attributes():
    assert texts(pd.DataFrame({"read": [1], "text": ["a"]})) == ["a"]
    assert texts(pd.Series({"columns": "a", "read": "b"})) == ["a", "b"]


def test_odd_input_that_once_took_quadratic_time():
    """Reading these takes a few seconds, and in quadratic time far longer than the limit. Only a
    process of its own can be stopped inside a regular expression."""
    records = [json.dumps({"text": "a", f"k{n}": 1}) for n in range(200_000)]
    put("keys.jsonl", "\n".join(records))
    put("keys.json", f"[{','.join(records)}]")
    code = """
from lbl import Corpus
for name in ("keys.jsonl", "keys.json"):
    assert Corpus(name).prepare().counts == {"a": 200_000}
spaces = Corpus(['a"' + " " * 3_000_000 + "b"], separator=" ")
assert list(spaces.prepare()) == [['a"', "b"]]
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("legacy-keys.vec café", 1, "--encoding"),
        ("legacy-keys.vec café --encoding latin-1", 0, "crème"),
        ("keyless.tsv ferry", 1, "no words"),
        ("twice.txt ferry --topn 1", 0, "boat"),
        ("named-columns.tsv boat --topn 1", 0, "ferry"),
        ("tab-keys.txt ferry --topn 1", 0, "ENTITY/Pier 9"),
        ("matrix.npy ferry", 1, "NumPy"),
        ("sparse-rows.txt 渡船", 1, "sparse"),
        ("old-model.bin ferry", 1, "fastText"),
    ],
)
def test_other_peoples_vectors(arguments, status, said, capsys):
    name, *others = arguments.split()
    assert query.main([str(CASES / name), *others]) == status
    assert said in capsys.readouterr()[status]


def test_ratings_with_a_title_and_in_another_encoding():
    model = trainer().train(topic_sentences(30))
    put("r.csv", "Our ratings\n\nword1;word2;score\ncafé;über;9\ncat;café;1\n".encode("cp1252"))
    with pytest.raises(LBLError, match=r"line 4.*--encoding"):
        evaluate.similarity(model, "r.csv")
    assert evaluate.similarity(model, "r.csv", encoding="cp1252")["asked"] == 2


def pairs(text):
    return [text[at : at + 2] for at in range(0, len(text), 2)]


def test_an_outside_tokenizer():
    lines = ["北京大学  上海", "上海大学北京"] * 20
    expected = ["北京 大学 上海", "上海 大学 北京"] * 20
    for source in (lines, put("a.txt", "\n".join(lines)), pd.DataFrame({"text": lines})):
        assert texts(source, tokenizer=pairs) == expected
    assert texts("a.txt", tokenizer=f"{__name__}:pairs") == expected
    (model := trainer().train(Corpus(lines, tokenizer=pairs))).save("m")
    features, bare = model.embed(["北京大学"]), Model.load("m")
    assert np.array_equal(Model.load("m", tokenizer=pairs).embed(["北京大学"]), features)
    assert np.array_equal(bare.embed([["北京", "大学"]]), features) and "北京" in bare
    for ask in (
        lambda: bare.embed(["北京大学"]),
        lambda: trainer().train(lines, continue_from="m"),
    ):
        with pytest.raises(LBLError, match="test_contract:pairs"):
            ask()
    further = trainer().train(Corpus(lines, tokenizer=pairs), continue_from="m")
    assert further.tokenize("北京大学") == ["北京", "大学"]
    embedder = clone(TextEmbedder(tokenizer=pairs, min_count=1, dim=4, sample=0)).fit(lines)
    assert pickle.loads(pickle.dumps(embedder)).transform(["北京大学"]).any()


def test_prose_in_brackets_stays_prose():
    prose = ["[2020-01-01]", "[555-1234]", "[1,000]", "[007]", "[1, 2] are cited", "[...]"]
    assert texts(prose) == prose


def test_a_tsv_file_that_may_be_quoted_or_not():
    put("a.tsv", 'id\ttext\n1\t"a b\nc\td e"\n')
    with pytest.raises(LBLError, match=r'line 2.*"csv".*"tsv"'):
        texts("a.tsv")
    assert texts("a.tsv", format="csv") == ["a b c d e"]
    assert texts("a.tsv", format="tsv") == ['"a b', 'd e"']
    assert texts(put("b.tsv", "a, b\nc, d\n"), header=False, text_field=1) == ["a, b", "c, d"]
    assert texts(put("c.csv", "\ufeffid,text\n1,a\n" * 2)) == ["a", "a"]


def test_lists_that_fit_their_grammar():
    corpus = Corpus(
        [],
        stop_words=put("a", "the, a, an\nof and or\n"),
        phrase_list=put("b", '"Apollo 11"\n"Windows 10"'),
    )
    assert corpus.tokenize("the Apollo 11 or x") == ["Apollo_11", "x"]
