"""Parquet, DataFrames and other records in memory."""

import gzip
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lbl import Corpus, InputWarning, LBLError
from tests.from_gensim import TaggedDocument
from tests.helpers import put, read, texts, trainer

COLUMNS = {"key": [7, 8, 9], "Body": ["a b", None, "c"], "other": ["x", "y", "z"]}
EXPECTED = {"7": ["a", "b"], "8": [], "9": ["c"]}
ROWS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


def parquet(name, columns, **options):
    Path(name).parent.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), name, **options)
    return name


@pytest.mark.parametrize(
    "source",
    [
        lambda: pd.DataFrame(COLUMNS),
        lambda: pd.DataFrame(COLUMNS).set_index("key"),
        lambda: pd.DataFrame(COLUMNS).astype({"key": float}),
        lambda: pl.DataFrame(COLUMNS),
        lambda: pa.table(COLUMNS),
        lambda: COLUMNS,
        lambda: pa.table(COLUMNS).to_reader(2),
        lambda: pd.read_csv(put("a", pd.DataFrame(COLUMNS).to_csv()), chunksize=2),
        lambda: iter(ROWS),
        lambda: parquet("a.parquet", COLUMNS),
        lambda: parquet("no-suffix", COLUMNS, row_group_size=1),
        lambda: put("a.gz", gzip.compress(Path(parquet("a", COLUMNS)).read_bytes())),
    ],
)
def test_tables_keep_their_ids(source):
    assert read(source(), text_field="body", id_field="key") == EXPECTED


def test_other_sources_with_ids():
    series = pd.Series(COLUMNS["Body"], COLUMNS["key"])
    assert read(series, id_field="index") == read(series.to_dict()) == EXPECTED
    assert read(TaggedDocument(words, [int(id)]) for id, words in EXPECTED.items()) == EXPECTED
    assert texts(pl.Series(["a b"]), pa.array(["c"]), pl.Series([["d", "e"]])) == [
        "a b",
        "c",
        "d e",
    ]
    with pytest.warns(InputWarning, match="several tags"):
        assert read([TaggedDocument(["a"], ["x", "y"])]) == {"x": ["a"]}
    model = trainer("d-cbow").train({"x": "a b", "y": "b c"})
    assert model.document_ids == ["x", "y"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (pd.Series(["a b"]), {"id_field": "key"}, "no field 'key'"),
        (["a b"], {"id_field": "key"}, "id_field cannot apply"),
        ({"x": "a b"}, {"text_field": "body"}, "text_field cannot apply"),
        (["a b"], {"header": False}, "header=False cannot apply"),
        (pd.DataFrame(COLUMNS), {}, "text_field.*'Body', 'other'"),
        (pl.LazyFrame(COLUMNS), {}, "collect"),
        (["a"], {"time_field": "t"}, "needs events"),
        (["a"], {"events": True}, "needs id_field"),
        (["a"], {"separator": ",", "tokenizer": "words"}, "leave out tokenizer"),
        (["a"], {"header": False, "text_field": 0}, "from 1"),
        (["a"], {"phrase_threshold": 3}, "needs phrases"),
    ],
)
def test_an_option_that_cannot_apply_is_an_error(source, options, message):
    with pytest.raises(LBLError, match=message):
        texts(source, **options)


def test_validation_text_need_not_have_the_fields():
    corpus = Corpus(pd.DataFrame(COLUMNS), text_field="body")
    assert trainer().train(corpus, validation=["a b"]).history[0].validation_loss > 0


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list])
def test_lists_in_parquet(kind):
    parquet("a.parquet", {"t": pa.array([["new york", "u.s."], []], kind(pa.string()))})
    parquet("b.parquet", {"t": pa.array([[1, 2], None], kind(pa.int64()))})
    found = read("a.parquet", "b.parquet", tokenizer="none")
    assert list(found.values()) == [["new york", "u.s."], [], ["1", "2"], []]
    assert read("a.parquet")["0"] == ["new", "york", "u.s."]
    with pytest.raises(LBLError, match=r"row 2: the token .* line break"):
        read(parquet("c.parquet", {"t": [["a"], ["b\nc"]]}), tokenizer="none")


def test_a_folder_as_spark_leaves_it():
    parquet("t/part-0", {"text": pa.array(["a", "b"]).dictionary_encode()})
    parquet("t/part-1", {"text": pa.array(["c"], pa.large_string())})
    pq.write_metadata(pa.schema({"text": pa.string()}), "t/_metadata"), put("t/_SUCCESS", "")
    put("t/_temporary/0/part-0", "a failed attempt")
    assert texts("t") == ["a", "b", "c"]


def test_parquet_in_many_batches(monkeypatch):
    monkeypatch.setattr("lbl._text.parquet._MOST_ROWS", 3)
    parquet("a.parquet", {"id": [n // 2 for n in range(10)], "text": list("abcdefghij")})
    assert texts("a.parquet", id_field="id") == ["a | b", "c | d", "e | f", "g | h", "i | j"]


def test_broken_parquet():
    data = Path(parquet("a", COLUMNS)).read_bytes()
    for content in (data[:-9], b"no table"):
        with pytest.raises(LBLError, match=r"b\.parquet: this is not Parquet, or is cut off"):
            texts(put("b.parquet", content), text_field="body")
    with pytest.raises(LBLError, match="holds struct"):
        texts(parquet("c", {"text": [{"a": "b"}]}))


def test_written_lists_are_read_alike_from_every_source():
    (frame := pd.DataFrame({"text": ["['a', 'b']"]}, ["x"])).to_parquet("a")
    for source in (frame, frame["text"], "a"):
        assert read(source, id_field="index") == {"x": ["a", "b"]}
    assert texts({"text": ["ab", "cd"], "label": [0, 1]}) == ["ab", "cd"]
