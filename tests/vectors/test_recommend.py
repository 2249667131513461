import csv
import io
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lbl import Corpus, InputWarning, Model, Trainer, Vectors
from lbl._commands import recommend
from lbl._io.spreadsheet import as_text
from lbl._serving import histories as batching
from lbl._serving import recommending
from tests.helpers import MODELS, put, trainer

AISLES = [[f"{aisle} {number}" for number in range(12)] for aisle in ("tea", "soap", "nail")]


def shoppers(count=400, seed=0):
    """Shopper i buys only in aisle i % 3, and more of its first items."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(2, 14)
    return [
        rng.choice(AISLES[i % 3], 5, replace=False, p=shares / shares.sum()).tolist()
        for i in range(count)
    ]


def train(histories, model="cbow-lbl"):
    corpus = Corpus(map(",".join, histories), separator=",")
    return Trainer(model, dim=16, threads=1, sample=0).train(corpus)


@pytest.fixture(scope="module")
def shop():
    return train(shoppers())


def by_formula(model, history):
    """Every item's score, as docs/design.md states it."""
    units = model.vectors() / np.linalg.norm(model.vectors(), axis=1)[:, None]
    rows = [model.index(item) for item in history if item in model][::-1]
    recent = rows[:50]
    weights = (0.4 ** np.arange(len(recent)) + 0.03) / np.cbrt(model.counts[recent] + 1)
    mean = np.average(np.exp(units[recent] @ units.T / 0.2), 0, weights) if rows else 1
    scores = 0.2 * np.log(mean) + 0.06 * np.log(model.counts + 1)
    scores[rows] = -np.inf
    return scores


@pytest.mark.parametrize("in_pieces", [False, True])
def test_scores_follow_the_formula(shop, in_pieces, monkeypatch):
    if in_pieces:
        monkeypatch.setattr(batching, "_HISTORIES_AT_ONCE", 3)
        monkeypatch.setattr(recommending, "_LONGEST_BLOCK", 5)
    long = ["nail 3"] + ["tea 1", "soap 2", "no such"] * 40
    histories = [*shoppers(7, seed=1), [], long, ["tea 4", "no such", "soap 0"]]
    rows, scores = shop.recommend(histories, topn=6)
    assert rows.dtype == np.int64 and scores.dtype == np.float32
    for history, own_rows, own_scores in zip(histories, rows, scores, strict=True):
        expected = by_formula(shop, history)
        assert own_rows.tolist() == np.argsort(-expected, kind="stable")[:6].tolist()
        assert own_scores == pytest.approx(expected[own_rows], abs=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_each_model_recommends_from_the_latest_aisle(name):
    model = train(shoppers(), name)
    rows, _ = model.recommend([["soap 1", "tea 2"], ["tea 2", "soap 1"]], topn=3)
    assert [{model.words[row].split()[0] for row in own} for own in rows] == [{"tea"}, {"soap"}]


def test_items_get_more_noise_words_unless_that_is_named_or_costly():
    assert [train(shoppers(9), name).settings.noise for name in ("d-cbow", "ivlbl")] == [50, 10]
    assert trainer(noise=10).train(Corpus(["a,b"], separator=",")).settings.noise == 10


def test_an_empty_history_gets_the_most_frequent_items(shop):
    rows, _ = shop.recommend([[], ["no such"], ["tea 1"]], topn=4)
    assert rows[:2].tolist() == [[0, 1, 2, 3]] * 2
    with pytest.warns(InputWarning, match="3 of the 3 histories have no item"):
        shop.recommend([["tea"], ["soap"], ["nail"]])


def test_among_and_the_end_of_the_answers(shop):
    rows, scores = shop.recommend([["tea 1"]], topn=3, among=["soap 0", "tea 1", "tea 5", "no"])
    assert rows.tolist() == [[shop.index("tea 5"), shop.index("soap 0"), -1]]
    assert np.isnan(scores).tolist() == [[False, False, True]]
    assert shop.recommend([["tea 1"]], topn=2, among=[])[0].tolist() == [[-1, -1]]
    assert shop.recommend([["tea 1"]], topn=0)[0].shape == (1, 0)
    assert shop.recommend([])[1].shape == (0, 10)


def test_among_is_no_table_and_no_mask():
    model = train([[str(number), str(number + 1)] for number in range(20)])
    mask = pd.Series([True, False], ["2", "3"])
    for wrong in (mask, mask.to_numpy(), mask.to_dict(), pd.DataFrame({"item": ["2"]})):
        with pytest.raises(TypeError, match="not a table or a mask"):
            model.recommend([["1"]], among=wrong)
    with pytest.warns(InputWarning, match="among has no item"):
        model.recommend([["1"]], among=["nope"])


def test_an_item_without_a_vector_is_owned_but_says_nothing():
    model = train([*shoppers(), *[["voucher"]] * 500])
    assert model.words[0] == "voucher" and not model["voucher"].any()
    rows, scores = model.recommend([["tea 1", "voucher"], ["tea 1"], [], ["voucher"]], topn=3)
    assert np.isfinite(scores).all() and rows[0].tolist() == rows[1].tolist()
    assert rows[2:].tolist() == [[0, 1, 2], [1, 2, 3]]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_mapped_file_answers_as_the_model_does(shop, dtype):
    shop.save_vectors("v", dtype=dtype)
    _, scores = Vectors.load("v").recommend(shoppers(20))
    assert scores == pytest.approx(shop.recommend(shoppers(20))[1], abs=1e-3)


def test_vectors_without_counts_are_taken_to_be_in_order_of_frequency(shop):
    shop.save_word2vec_format("v.txt")
    rows, _ = Vectors.load("v.txt").recommend([[], ["nail 7"]], topn=3)
    assert rows[0].tolist() == [0, 1, 2]
    assert {shop.words[row].split()[0] for row in rows[1]} == {"nail"}


def test_histories_come_in_many_forms():
    model = train([[str(number), str(number + 1)] for number in range(20)])
    expected = model.recommend([["3", "4"], ["9", "8"]])[0].tolist()
    numbers = [[3, 4], [9, 8]]
    floats = [["3.0", 4.0], ["9.0", "8"]]
    for given in (numbers, np.array(numbers), pd.Series(numbers), map(iter, numbers), floats):
        assert model.recommend(given)[0].tolist() == expected


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (["tea 1", "tea 2"], r"for one history, pass \[history\]"),
        ([{"tea 1"}], "oldest first"),
        ("tea 1", "a list of histories"),
        ({"ann": ["tea 1"]}, "a list of histories"),
        (pd.DataFrame({"item": ["tea 1"]}), "a list of histories"),
        ([[["tea 1"]]], "not lists"),
        ([[3, 4]], "not rows"),
        ([[*AISLES[0], 3]], "not rows"),
        ([[("tea 1", 3)]], "takes words"),
        ([[b"tea 1"]], "takes words"),
    ],
)
def test_what_is_no_list_of_histories_is_refused(shop, wrong, message):
    with pytest.raises(TypeError, match=message):
        shop.recommend(wrong)


def test_memory_does_not_grow_with_histories_times_items():
    rows = np.random.default_rng(0).normal(size=(5000, 4))
    put("v.txt", "".join(f"i{n} {' '.join(map(str, row))}\n" for n, row in enumerate(rows)))
    vectors = Vectors.load("v.txt")
    tracemalloc.start()
    vectors.recommend([f"i{n % 5000}"] for n in range(20_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 40e6  # all scores would take 400 MB


def table(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


EVENTS = ["--events", "--id-field", "who", "--text-field", "what", "--time-field", "when"]
FORMS = {
    "log.csv": ("who,what,when\nann,tea 2,9\nbo,nail 0,3\nann,soap 1,2\n", EVENTS),
    "lists.jsonl": (
        '{"id": "ann", "text": ["soap 1", "tea 2"]}\n{"id": "bo", "text": ["nail 0"]}\n',
        ["--id-field", "id"],
    ),
    "lines.txt": ("ann,soap 1,tea 2\nbo,nail 0\n", ["--leading-id"]),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_command_writes_what_the_method_returns(shop, name):
    shop.save("m")
    text, flags = FORMS[name]
    assert recommend.main(["m", str(put(name, text)), "-o", "out.csv", "--topn", "2", *flags]) == 0
    rows, scores = Model.load("m").recommend([["soap 1", "tea 2"], ["nail 0"]], topn=2)
    found = table("out.csv")
    assert [row["id"] + row["rank"] for row in found] == ["ann1", "ann2", "bo1", "bo2"]
    assert [row["item"] for row in found] == [shop.words[row] for row in rows.ravel()]
    assert [float(row["score"]) for row in found] == pytest.approx(scores.ravel(), abs=1e-4)


def test_the_command_limits_its_answers_and_names_faults(shop, capsys):
    shop.save_vectors("v")
    put("a", "tea 1\n")
    put("stock", "soap 3\r\n\r\ntea 1\r\n")
    assert recommend.main(["v", "a", "-o", "out.csv", "--among", "stock"]) == 0
    assert [row["item"] for row in table("out.csv")] == ["soap 3"]
    put("log.csv", FORMS["log.csv"][0])
    put("other", "coffee\n")
    for flags, message in [
        (["a", "--among", "other"], "no line of 'other' is an item"),
        (["a", "--among", "stock", "-o", "stock"], "stock"),
        (["a", "--topn", "0"], "--topn"),
        (["a", "-o", "out.xlsx"], "is a CSV file"),
        (["log.csv", "--id-field", "who", "--text-field", "what"], "pass --events"),
    ]:
        capsys.readouterr()
        assert recommend.main(["v", *flags]) != 0
        assert message in capsys.readouterr().err


def test_the_command_reads_a_saved_column_and_counts_what_is_unknown(capsys):
    names = ["stove; small", '12" pan', "007", "50% off"]
    train([["head torch", name] for name in names]).save_word2vec_format("v.txt")
    put("stock.csv", 'item\n"stove; small"\n"12"" pan"\n"\'007"\n50% off\n')
    put("a", "head torch,nope,nope\n")
    line = ["v.txt", "a", "--separator", ",", "--among", "stock.csv", "-o", "out.csv", "--verbatim"]
    assert recommend.main(line) == 0
    assert {row["item"] for row in table("out.csv")} == set(names)
    told = capsys.readouterr().err
    assert "1 of 5 lines are no item" in told
    assert "histories: 1; items in them: 3; unknown: 2" in told


@pytest.mark.parametrize(
    "name",
    [
        *("=1+1", "+A1", "-2", "@SUM(A1)", " =A1", "\t=A1", "\uff1dA1", "=A\n1", "'tis", "TRUE"),
        *("007", "1.50", "12E3", "9780306406157", "1/2", "3-4", "5%", "10:30", "MARCH1", "2 Sep"),
    ],
)
def test_what_a_spreadsheet_would_change_gets_an_apostrophe(name):
    assert as_text(name) == f"'{name}"


@pytest.mark.parametrize("name", ["17", "0", "oat milk", "B00001", "7 up", "may", "a=b", "e", ""])
def test_other_names_stay(name):
    assert as_text(name) == name


def test_names_stay_text_in_a_spreadsheet_and_cannot_steer_a_terminal(capfdbinary, monkeypatch):
    names = ["=A1", "007", "café", 'a;"b']
    train([["tea", name] for name in names]).save("m")
    put("a", "@ann,tea\n")
    line = ["m", "a", "--leading-id", "--quiet"]
    assert recommend.main([*line, "-o", "out.csv"]) == 0
    assert Path("out.csv").read_text("utf-8").startswith("\ufeff")
    assert {row["id"] for row in table("out.csv")} == {"'@ann"}
    assert {row["item"] for row in table("out.csv")} == {"'=A1", "'007", *names[2:]}
    assert recommend.main([*line, "--verbatim"]) == 0
    plain = csv.DictReader(io.StringIO(capfdbinary.readouterr().out.decode()))
    assert {(row["id"], row["item"]) for row in plain} == {("@ann", name) for name in names}
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    put("a.jsonl", r'{"id": "x\u001b[2J", "text": "tea"}')
    assert recommend.main(["m", "a.jsonl", "--id-field", "id"]) == 0
    assert rb"\x1b[2J" in capfdbinary.readouterr().out
