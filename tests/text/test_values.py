"""One rule for each kind of value, whatever holds it and whatever it is for."""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from lbl import Corpus, LBLError, Model
from lbl._commands import prepare
from lbl._text.labels import MISSING_MARKS
from tests.from_gensim import TaggedDocument
from tests.helpers import put, read, texts, trainer

CASES = Path(__file__).parents[1] / "cases"
EVENTS = {"events": True, "id_field": "buyer", "text_field": "item"}
TIMED = EVENTS | {"time_field": "at"}
FORMS = ["csv", "jsonl", "parquet", "pandas", "polars", "arrow", "dicts"]


def held_as(form, columns):
    frame = pd.DataFrame(columns)
    if form == "csv":
        frame.to_csv("t.csv", index=False)
    elif form == "jsonl":
        put("t.jsonl", "\n".join(map(json.dumps, frame.to_dict("records"))))
    elif form == "parquet":
        frame.to_parquet("t.parquet")
    in_memory = {
        "pandas": lambda: frame,
        "polars": lambda: pl.DataFrame(columns),
        "arrow": lambda: pa.table(columns),
        "dicts": lambda: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values())],  # noqa: B905
    }
    return in_memory[form]() if form in in_memory else f"t.{form}"


def log(**changed):
    return {"buyer": ["b", "b"], "item": ["jug", "lid"], "at": ["2", "1"]} | changed


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("field", ["buyer", "item", "at"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [("NULL", "stands for a missing"), ("5,90123E+12", "lost digits"), ("1.71234E+09", "lost")],
)
def test_a_value_that_says_nothing_is_refused(form, field, value, cause):
    with pytest.raises(LBLError, match=cause):
        read(held_as(form, log(**{field: ["1", value]})), **TIMED)


@pytest.mark.parametrize("mark", sorted(MISSING_MARKS))
def test_a_named_format_takes_the_marks_as_they_are(mark):
    put("t.csv", f"buyer,item\n{mark},{mark}\n")
    with pytest.raises(LBLError, match=r"line 2.*missing"):
        read("t.csv", **EVENTS)
    assert read("t.csv", format="csv", **EVENTS) == {mark: [mark]}
    assert read({mark: "a key is no field"}) == {mark: ["a", "key", "is", "no", "field"]}


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("null-buyers.csv", EVENTS, "line 3: the id 'null'"),
        ("missing-items.csv", EVENTS, "line 3: the item '#N/A'"),
        ("comma-exponent.csv", EVENTS, "line 2: the item .* lost digits"),
        ("rounded-times.csv", TIMED, "line 2: the time .* lost digits"),
        ("table.arrow", {}, "Arrow's or Feather's format"),
    ],
)
def test_files_that_are_refused(name, options, cause):
    with pytest.raises(LBLError, match=cause):
        read(CASES / name, **options)


@pytest.mark.parametrize("form", ["parquet", "pandas", "polars", "arrow", "dicts"])
@pytest.mark.parametrize("field", ["buyer", "item", "at"])
def test_a_narrow_float_loses_digits_sooner(form, field):
    with pytest.raises(LBLError, match="lost digits"):
        read(held_as(form, log(**{field: np.array([1, 2**24 + 3], "f4")})), **TIMED)
    exact = held_as(form, log(item=np.array([17, 2**24 - 1], "f4")))
    assert read(exact, **TIMED) == {"b": [str(2**24 - 1), "17"]}


def test_round_and_whole_numbers_stay():
    put("t.csv", "buyer,item\n1e+05,1.2e+07\n100000,5.901234567891E+12\n")
    assert read("t.csv", **EVENTS) == {"100000": ["12000000", "5901234567891"]}


@pytest.mark.parametrize(
    "times",
    [
        np.array([1712345678901234569, 1712345678901234568]),
        np.array([2, 1], "m8[ns]"),
        np.array([2, 1], "m8[D]"),
        np.array([2, 1], "M8[ns]"),
        ["2024-03-01 08:00 (UTC+0)", "2024-03-01 09:00 (UTC+2)"],
        ["1 March 2024 9am UTC", "1 March 2024 10am, GMT+2"],
        ["1 March 2024 09:00 (EST-5)", "1 March 2024 10:00 UTC"],
        ["March 4, 1805", "March 4, 1804"],
        ["10:00", "9:30"],
        list(pd.period_range("1990", periods=2, freq="Y")[::-1]),
    ],
)
def test_the_second_time_is_the_earlier(times):
    assert read(held_as("dicts", log(at=times)), **TIMED) == {"b": ["lid", "jug"]}


def test_old_parquet_timestamps_do_not_wrap():
    at = pa.array([dt.datetime(2300, 1, 1), dt.datetime(1600, 1, 1)], pa.timestamp("us"))
    pq.write_table(pa.table(log(at=at)), "t.parquet", use_deprecated_int96_timestamps=True)
    assert read("t.parquet", **TIMED) == {"b": ["lid", "jug"]}


def test_a_parquet_page_with_a_wrong_checksum_is_refused():
    table = pa.table({"text": ["the kiln is cold"] * 3})
    options = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    pq.write_table(table, "t.parquet", **options)
    put("t.parquet", Path("t.parquet").read_bytes().replace(b"cold", b"bold"))
    with pytest.raises(LBLError, match="damaged"):
        read("t.parquet")


@pytest.mark.parametrize(
    "written",
    [
        "{'jug', 'lid'}",
        "('jug', 'lid')",
        'c("jug", "lid")',
        "frozenset({'jug', 'lid'})",
        "[b'jug', b'lid']",
        "b'jug lid'",
        '{"jug","lid"}',
    ],
)
@pytest.mark.parametrize("form", ["csv", "jsonl", "pandas"])
def test_a_programs_value_is_read_as_what_it_was(written, form):
    assert texts(held_as(form, {"text": [written, "set()"]})) == ["jug lid", ""]


@pytest.mark.parametrize("prose", ["(1999)", '("Hello")', "[deleted]", "{...}", "b'day cake"])
def test_prose_in_brackets_stays(prose):
    assert texts([prose, prose]) == [prose, prose]


def test_written_bytes_and_sets_in_files():
    assert texts(CASES / "written-bytes.csv")[:2] == ["the café sells jugs", "we don’t glaze lids"]
    assert texts(CASES / "written-sets.csv") == ["jug lid bowl", "lid vase", "bowl jug"]
    with pytest.raises(LBLError, match="the item is a list"):
        read(CASES / "written-sets.csv", events=True, id_field="id", text_field="things")


@pytest.mark.parametrize("form", FORMS)
def test_columns_that_cannot_be_text(form):
    lists = {"text": ["[jug, lid]", "[vase]"]}
    with pytest.raises(LBLError, match="lists without quotes"):
        read(held_as(form, lists))
    assert texts(held_as(form, lists), text_field="text", separator=",") == ["jug lid", "vase"]
    with pytest.raises(LBLError, match="nothing but numbers"):
        read(held_as(form, {"id": ["a", "b"], "price": [3.5, 17]}))
    assert texts(held_as(form, {"text": ["3", "17", "none"]})) == ["3", "17", "none"]


def test_one_thing_spelled_two_ways_is_one():
    assert texts(CASES / "no-break-item.csv", **EVENTS) == ["blue jug lid"] * 2
    assert read(held_as("csv", log(buyer=["Zoe\u0308", "Zoë"])), **EVENTS) == {
        "Zoë": ["jug", "lid"]
    }
    model = trainer("d-cbow").train({"Zoe\u0308": "a b", "other": "a c"})
    assert np.array_equal(model.document("Zoe\u0308"), model.document("Zoë"))


def test_a_stored_model_keeps_its_two_kinds_of_space():
    assert Model.load(
        CASES.parent / "models" / "v3-refined.lbl"
    )._trained.corpus.rules.distinct_spaces
    trainer().train(Corpus([["a\xa0b", "c"]], tokenizer="none")).save("new")
    assert Model.load("new").tokenize("a\u202fb") == ["a b"] == Model.load("new").words[:1]


def test_a_row_of_data_does_not_become_the_header():
    put("t.csv", "kind,body\ncall,the ferry\nemail,message\ncall,the fog\n")
    with pytest.raises(LBLError, match=r"line 1: this row may be the header.*'kind', 'body'"):
        read("t.csv", text_field="message")
    put("t.csv", "Export,2024\nkind,message\ncall,the fog\n")
    assert texts("t.csv", text_field="message") == ["the fog"]


def test_joined_tables_must_agree():
    put("t.csv", "id,text\n1,the ferry\nID,Text\n2,the fog\n")
    assert texts("t.csv") == ["the ferry", "the fog"]
    put("t.csv", "id,text\n1,the ferry\ntext,id\nthe fog,2\n")
    with pytest.raises(LBLError, match="line 3: this row is the header of another table"):
        read("t.csv", errors="skip")


def test_a_field_is_named_once(capsys):
    put("t.csv", "title,body\na,b\n")
    assert prepare.main(["t.csv", "--text-field", "title", "--text-field", "body", "--show=1"]) == 2
    assert "--text-field is given twice" in capsys.readouterr().err


@pytest.mark.parametrize("lines", [["new york\t120"], ["new york\t1,200", "bank of america"]])
def test_phrases_with_counts_are_refused(lines):
    for given in (lines, put("phrases.txt", "\n".join(lines))):
        with pytest.raises(LBLError, match="count"):
            Corpus(["new york"], phrase_list=given)


@pytest.mark.parametrize("tokenizer", ["whitespace", "none"])
def test_blank_tokens_are_dropped(tokenizer):
    assert texts([["a", " ", "b", "\n", "\n\n ", "c"]], tokenizer=tokenizer) == ["a b c"]


@pytest.mark.parametrize("kind", [np.array, list])
def test_padded_walks_are_refused(kind):
    with pytest.raises(LBLError, match="item 1: this list seems to be padded with -1"):
        read(kind([[1, 2, 3], [4, -1, -1]]))


def test_other_libraries_containers():
    tagged = pd.Series([TaggedDocument(["a", "b"], ["x"]), TaggedDocument(["c"], ["y"])])
    assert read(tagged) == {"x": ["a", "b"], "y": ["c"]}
    with pytest.raises(LBLError, match="splits 'train', 'test'; pass one"):
        Corpus(type("DatasetDict", (dict,), {})(train=[], test=[]))
    feather.write_feather(pa.table({"text": ["a b"]}), "t.feather")
    with pytest.raises(LBLError, match="Feather"):
        read("t.feather")
    put("saved/state.json", "{}"), put("saved/dataset_info.json", "{}")
    with pytest.raises(LBLError, match="save_to_disk"):
        read("saved")


@pytest.mark.parametrize("form", FORMS[1:])
def test_a_string_that_is_typed_as_one_is_no_float(form):
    assert read(held_as(form, log(item=["250", "250.0"])), **EVENTS) == {"b": ["250", "250.0"]}


@pytest.mark.parametrize("dtype", ["category", "float32[pyarrow]", "Float32"])
def test_narrow_floats_in_disguise(dtype):
    items = pd.Series([1, 2**24 + 3], dtype="f4").astype(dtype)
    with pytest.raises(LBLError, match="lost digits"):
        read(pd.DataFrame(log(item=items)), **EVENTS)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (["jug,NULL"], {"separator": ","}, "missing"),
        (["jug;5,90123E+12"], {"separator": ";"}, "lost digits"),
        (["NULL jug lid"], {"leading_id": True}, "missing"),
        ({"text": ["[jug, lid]", "NULL", "[lid]"]}, {}, "without quotes"),
        (["[1, 2, -1, -1]"], {}, "padded"),
    ],
)
def test_the_rules_reach_baskets_and_written_lists(source, options, cause):
    with pytest.raises(LBLError, match=cause):
        Corpus(source, **options).prepare()


def test_a_short_first_table_is_no_title():
    put("t.csv", "id,text\n1,the ferry\nid,lang,text\n" + "2,en,the fog\n" * 9)
    with pytest.raises(LBLError, match="line 1: this row may be the header"):
        read("t.csv")


def test_a_time_past_all_floats_is_refused():
    events = [{"buyer": "a", "item": "jug", "when": 10**400}]
    with pytest.raises(LBLError, match="item 0: the time is too large"):
        read(events, time_field="when", **EVENTS)


def test_a_field_for_the_id_comes_before_a_tag():
    records = [{"text": TaggedDocument(["jug"], ["tag"]), "key": "x"}]
    assert read(records, id_field="key") == {"x": ["jug"]}


def test_a_time_of_two_lines_is_a_broken_record():
    log = put("log.csv", 'buyer,item,when\na,jug,3\na,lid,"1\n2"\n')
    with pytest.raises(LBLError, match="line 3"):
        read(log, time_field="when", **EVENTS)
