"""Baskets and events."""

import datetime as dt
import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import Corpus, InputWarning, LBLError, Model, Trainer
from lbl._corpus.stream import PairedWords
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD
from tests.from_gensim import KeyedVectors
from tests.helpers import MODELS, put, read, trainer

EVENTS = {"events": True, "id_field": "user", "time_field": "time"}


def log(*times):
    rows = "".join(f'u,{chr(97 + number)},"{time}"\n' for number, time in enumerate(times))
    return put("log.csv", f"user,item,time\n{rows}")


def order(*times, **options):
    return "".join(read(log(*times), **EVENTS, **options)["u"])


@given(
    st.lists(st.lists(st.text("ab é\xa0:", max_size=20), max_size=5), min_size=1, max_size=5),
    st.sampled_from([",", "\t", "||", "、"]),
)
def test_items_are_what_stands_between_separators(baskets, separator):
    lines = [separator.join(basket) for basket in baskets]
    plain = [[item.replace("\xa0", " ").strip() for item in basket] for basket in baskets]
    expected = [list(filter(None, basket)) for basket in plain]
    for source in (lines, put("file", "\n".join([*lines, ""]))):
        assert list(read(source, separator=separator).values()) == expected
    assert list(map(Corpus([], separator=separator).tokenize, lines)) == expected


def test_baskets_as_spreadsheets_and_tables_hold_them():
    expected = [["eggs, large", "oat milk"], ['12" pizza']]
    assert (
        list(
            read(
                put("a.csv", '"eggs, large",oat milk\r\n12" pizza,\r\n'),
                separator=",",
                format="text",
            ).values()
        )
        == expected
    )
    put("b.csv", 'id,items\n1,"eggs, large;oat milk"\n2,"12"" pizza"\n')
    assert list(read("b.csv", separator=";", text_field="items").values()) == expected
    with pytest.raises(LBLError, match="text_field"):
        read(put("d.csv", 'order,items\n1,"a,b"\n2,"c,d,e"\n'), separator=",")
    assert read(put("c.csv", "u1,a b,c\n\nu2\td\n"), separator=",", leading_id=True) == {
        "u1": ["a b", "c"],
        "u2": ["d"],
    }


def test_a_large_file_is_not_cut_inside_an_item():
    counts = Corpus(put("a", "oat milk,rye bread\n" * 200_000), separator=",").prepare().counts
    assert counts == {"oat milk": 200_000, "rye bread": 200_000}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_keeps_spaces_and_the_export_escapes_them(name):
    corpus = Corpus(["oat milk,50% off,eggs"] * 9, separator=",")
    trainer(name).train(corpus).save("m")
    model = Model.load("m")
    assert (
        model.words == model.tokenize("50% off, eggs ,oat milk") == ["50% off", "eggs", "oat milk"]
    )
    model.save_word2vec_format("v", vocab_path="counts")
    assert KeyedVectors.load_word2vec_format("v").index_to_key == [
        "50%25%20off",
        "eggs",
        "oat%20milk",
    ]
    again = trainer(name).train(corpus, vocabulary="counts", init_vectors="v", freeze=True)
    assert np.array_equal(again["oat milk"], model["oat milk"])
    more = trainer(name).train(Corpus(["rye bread;eggs"], separator=";"), continue_from=model)
    assert "rye bread" in more


def test_items_have_defaults_of_their_own():
    baskets = Corpus(["a,b,c"] * 3, separator=",")
    settings = Trainer().train(baskets.prepare()).settings
    assert (settings.min_count, settings.noise_power) == (1, 0)
    assert Trainer(noise_power=-1).train(baskets).settings.noise_power == -1


@pytest.mark.parametrize(
    "times",
    [
        ["10", "9", "-1"],
        ["1e3", "99,5", "99.25"],
        [2**60 + 2, 2**60 + 1, 2**60],
        ["2024-03-02", "2024-03-01T23:59:59.5", "2024-03-01 09:00"],
        ["2024-03-01T09:00Z", "2024-03-01T09:30+01:00", "Fri, 01 Mar 2024 08:00:00 GMT"],
        ["01/04/2024", "02/03/2024", "13/02/2024"],
        ["04/01/2024 1:00 PM", "4/1/2024 9:00 AM", "2/13/24"],
        ["1.4.2024", "31.03.2024 10:00", "31.03.2024 9:00"],
        ["1. 4. 2024 9:00", "13. 3. 2024 10:00", "12. 3. 2024"],
        ["Mar 01 2024 10:00 GMT-0100", "Mar 01 2024 09:00 GMT+0000", "Mar 01 2024 10:00 GMT+0200"],
        ["1 April 2024", "March 2, 2024", "2024/03/01"],
    ],
)
def test_times_as_people_write_them(times):
    assert order(*times) == "cba"


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (
            ["01/02/2024", "03/04/2024"],
            r"'01/02/2024' \(log.csv, line 2\) is ambiguous.*time_format",
        ),
        (["13/02/2024", "02/13/2024"], "day first, but '02/13/2024'"),
        (["24/03/01", "23/04/02"], "the year may be first"),
        (["17", "2024-03-01"], "'17'.* is a number, but '2024-03-01'"),
        (["2024-03-01T09:00Z", "2024-03-01T09:00"], "time zone"),
        (["01/04 10:00"], "no clear number or date"),
        (["Jan-24"], "no clear number or date"),
        (["01 04 2024 10:00"], "no clear number or date"),
        (["1,234"], "line 2: the time '1,234'"),
        (["1", "soon"], "line 3: the time 'soon'"),
        (["1", ""], "line 3: the time is empty"),
        (["2024-03-01 09:00 CST"], "no clear number or date"),
    ],
)
def test_a_doubtful_time_is_an_error_that_names_it(times, message):
    with pytest.raises(LBLError, match=message):
        order(*times)


def test_a_time_format_and_skipping():
    with pytest.raises(LBLError, match="each used once"):
        order("1", time_format="%d/%m/%Y %H:%m")
    assert order("01/02/2024", "02/01/2024", time_format="%d/%m/%Y") == "ba"
    with pytest.warns(InputWarning, match="skipped 1 broken"):
        assert order(2, "soon", 1, errors="skip") == "ca"


@pytest.mark.parametrize("at_a_time", [100, 1000, 1 << 20])
def test_events_from_every_kind_of_source(at_a_time, monkeypatch):
    monkeypatch.setattr("lbl._io.blocks.BLOCK", 500)
    monkeypatch.setattr("lbl._corpus.events.IN_MEMORY", at_a_time)
    rng, start = np.random.default_rng(0), dt.datetime(2024, 3, 1)
    rows = [
        {"user": int(user), "item": f"é {item}", "time": start + dt.timedelta(hours=int(hours))}
        for user, item, hours in rng.integers(40, size=(12_000, 3))
    ]
    expected = {str(row["user"]): [] for row in rows}
    for row in sorted(rows, key=lambda row: row["time"]):  # which keeps the order of ties
        expected[str(row["user"])].append(row["item"])
    pd.DataFrame(rows[:9000]).to_csv("a.csv"), pd.DataFrame(rows[9000:10_000]).to_parquet("b")
    put("c.jsonl", "\n".join(json.dumps(row, default=str) for row in rows[10_000:11_000]))
    sources = "a.csv", "b", "c.jsonl", pd.DataFrame(rows[11_000:11_500]), rows[11_500:]
    assert list(read(*sources, **EVENTS).items()) == list(expected.items())


def test_events_without_times_or_a_header():
    put("a.txt", "u2 x\nu1 y\nu2 z\n")
    assert read("a.txt", events=True, header=False, id_field=1) == {"u2": ["x", "z"], "u1": ["y"]}


@pytest.mark.parametrize("across_records", [False, True])
@given(st.lists(st.lists(st.sampled_from([0, 1, 2, END_RECORD, END_DOCUMENT]), max_size=4)))
def test_paired_words_do_not_depend_on_where_the_text_is_cut(across_records, stretches):
    paired = PairedWords(3, across_records)
    ends = [id for ids in stretches for id in paired.see(np.array(ids, np.uint32))]
    paired.see(np.array(ends, np.uint32))
    text = [id for ids in stretches for id in ids if not (across_records and id == END_RECORD)]
    records = [set(ids) for is_end, ids in itertools.groupby(text, END_RECORD.__le__) if not is_end]
    expected = {word for words in records if len(words) > 1 for word in words}
    assert set(np.flatnonzero(paired.flags)) == expected
