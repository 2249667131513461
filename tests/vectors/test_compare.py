import copy
import gc
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lbl import Corpus, InputWarning, LBLError, Trainer, Vectors
from lbl._commands import compare
from lbl._commands.plot_courses import pairs_to_draw
from lbl._compare import statistics
from lbl._compare._repeats import use_weights
from lbl._tokens._sentinels import END_DOCUMENT
from tests.from_gensim import datapath
from tests.helpers import put, trainer

TOPICS = [[f"{name}{n}" for n in range(12)] for name in ("river", "money", "food")]


def documents(count, seed, bank=0):
    """ "bank" belongs to one of the topics."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(3, size=count)
    return [" ".join(rng.choice(TOPICS[t] + ["bank"] * int(t == bank), 40)) for t in topics]


EARLY, LATE = documents(200, 1), documents(200, 2, bank=1)


@pytest.fixture(scope="module")
def model():
    return trainer(epochs=5).train(EARLY + LATE)


def test_a_changed_word_comes_first(model):
    result = model.compare({"early": EARLY, 1990: LATE})
    assert result.words[0] == "bank" and result.q_values[0] < 1e-4 and result.distances[0] > 0.5
    assert result.counts[0].tolist() == [" ".join(texts).count("bank") for texts in (EARLY, LATE)]
    assert result.neighbours("bank", "early", topn=1)[0][0] in TOPICS[0]
    assert result.neighbours("bank", "1990", topn=1)[0][0] in TOPICS[1]
    early, late = result.similarity("bank", "river0").values()
    assert late.low <= late.cosine <= late.high < early.low
    assert result.to_pandas().loc[0, ["word", "count_1990"]].tolist() == [
        "bank",
        result.counts[0, 1],
    ]


@pytest.mark.parametrize("copies", [1, 3])
def test_groups_that_are_alike_raise_few_alarms(model, copies):
    p_values = [
        model.compare(
            {n: documents(size, 9 * seed + n) * copies for n, size in enumerate((90, 400))}
        ).p_values
        for seed in range(8)
    ]
    assert np.mean(np.concatenate(p_values) <= 0.05) < 0.1


def test_p_values_of_noise_are_even_whatever_its_size():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 9, (3000, 3, 8)) * np.array([1, 1, 20])[:, None]
    contexts = 5 + rng.normal(size=(3000, 3, 8, 10)) / np.sqrt(counts[..., None])
    found = statistics.evidence(contexts.astype(np.float32), counts.astype(np.float32))
    p_values = np.sort(statistics.p_values_of(found.scores))
    assert 0.02 < np.mean(p_values <= 0.05) < 0.07
    assert statistics.q_values_of(p_values) == pytest.approx(
        stats.false_discovery_control(p_values)
    )


def test_every_way_of_giving_groups_and_any_threads(model):
    frame = pd.DataFrame({"text": LATE + EARLY, "year": [1990] * 200 + [900] * 200})
    frame.to_csv("a.csv"), frame.to_parquet("a.parquet"), model.save_vectors("v")
    expected = model.compare(
        {"900": Corpus(EARLY).prepare(), "1990": put("b", "\n".join(LATE))}, threads=1
    )
    with_ids = Corpus(frame, text_field="text", id_field="index")
    for source in (frame, Path("a.csv"), Path("a.parquet"), frame.to_dict("records"), with_ids):
        result = Vectors.load("v").compare(source, by="Year", threads=3)
        assert (result.groups, result.words) == (["900", "1990"], expected.words)
        assert np.array_equal(result.scores, expected.scores)


def test_too_few_documents_give_no_test(model):
    with pytest.warns(InputWarning, match="no p-values.*'late'"):
        result = model.compare({"early": EARLY, "late": [" ".join(LATE)] * 20})
    assert result.words[0] == "bank" and np.isnan([*result.p_values, *result.q_values]).all()
    assert np.isnan(result.similarity("bank", "money0")["late"]).tolist() == [False, True, True]


def test_a_tiny_group_stays_out_of_the_others_tests():
    def with_soviet(texts):
        return [text.replace("food0", "soviet") for text in texts]

    groups = {"early": EARLY, "late": with_soviet(LATE), "tiny": with_soviet(documents(7, 3))}
    groups["tiny"] = [" ".join([text] * 9) for text in groups["tiny"]]
    model = trainer(epochs=5).train(EARLY + groups["late"])
    with pytest.warns(InputWarning, match="left out of the tests.*'tiny'"):
        result = model.compare(groups)
    assert result.words[0] == "bank" and result.q_values[0] < 1e-4 < result.sure_distances[0]
    assert result.words[-1] == "soviet" and np.isfinite(result.distances).all()
    assert np.flatnonzero(np.isnan(result.q_values)).tolist() == [len(result.words) - 1]


def test_a_pickle_keeps_all_but_the_passages(model):
    result = model.compare({"early": EARLY, "late": LATE})
    loaded = pickle.loads(pickle.dumps(result))
    assert loaded.to_pandas().equals(result.to_pandas())
    assert loaded.neighbours("bank", "late") == result.neighbours("bank", "late")
    with pytest.raises(LBLError, match="no texts to quote"):
        loaded.passages("bank", "late")


def test_the_command_counts_and_quotes_a_rare_word(capsys):
    late = [{"id": f"\x1b{n}", "text": text} for n, text in enumerate([*LATE, "a rare bank rare"])]
    put("early", "\n".join(json.dumps({"id": n, "text": text}) for n, text in enumerate(EARLY)))
    put("late", "\n".join(map(json.dumps, late)))
    trainer(min_count=1).train([*EARLY, "a rare bank"]).save("m")
    line = ["m", "a=early", "b=late", "--id-field", "id", "--passages", "1", "--json"]
    assert compare.main([*line, "--words", "bank,rare,food0"]) == 0
    report = json.loads(capsys.readouterr().out)
    rare = report["words"][1]
    assert rare["counts"] == {"a": 0, "b": 2}
    assert rare["passages"]["b"] == [{"text": "a rare bank rare", "document": "\\x1b200"}]
    assert [pair["words"] for pair in report["similarities"]] == [["bank", "food0"]]


@pytest.mark.parametrize(
    ("groups", "options", "cause"),
    [
        ({"a": EARLY}, {}, "2 to 500 groups"),
        (EARLY, {}, "a mapping"),
        ({"a": EARLY, "b": "late.txt"}, {}, "bare string"),
        ({"a": EARLY, "b": ["x y"]}, {}, "'b' is empty"),
        ({"a": EARLY, "b": LATE}, {"min_count": 10**6}, "min_count"),
        (EARLY, {"by": "year"}, "by cannot apply"),
        ([{"text": "a"}], {"by": "year"}, "no field 'year'"),
    ],
)
def test_refusals(model, groups, options, cause):
    with pytest.raises(LBLError, match=cause):
        model.compare(groups, **options)


def test_the_command_on_other_peoples_vectors(model, capsys):
    model.save_word2vec_format("v.bin"), put("a", "\n".join(EARLY)), put("b", "\n".join(LATE))
    line = ["v.bin", "old=a", "new=b", "--quiet"]
    assert compare.main([*line, "--top", "1", "--plot", "p.svg"]) == 0
    assert "\nbank: score" in capsys.readouterr().out and "<svg" in Path("p.svg").read_text()
    assert compare.main([*line, "--words", "bank,money0", "--json"]) == 0
    cosines = json.loads(capsys.readouterr().out)["similarities"][0]["groups"]
    assert cosines["new"]["low"] > cosines["old"]["high"]
    assert compare.main(["v.bin", "a", "b"]) == 2


def test_records_with_one_id_are_one_witness_wherever_they_stand(model):
    rows = [
        {"text": text, "id": n % 5, "year": 1 + n // 200}
        for n, text in enumerate(EARLY + LATE + EARLY)
    ]
    with pytest.warns(InputWarning, match="no p-values"):
        result = model.compare(Corpus(rows, id_field="id"), by="year", only=[2, 1])
    assert result.groups == ["2", "1"] and result.similarity("bank", "river0")[1].cosine > 0.5


def table_of(groups):
    return pd.DataFrame({"text": EARLY + LATE, "group": groups})


YEARS = pd.Series([2000] * 200 + [1990] * 200)


@pytest.mark.parametrize(
    ("column", "names"),
    [
        (pd.cut(YEARS, [900, 1995, 2005]), ["(900, 1995]", "(1995, 2005]"]),
        (pd.to_datetime(YEARS.astype(str), format="%Y").dt.to_period("Y"), ["1990", "2000"]),
        (pd.Categorical(YEARS.map({2000: "b", 1990: "z"}), ["z", "b"], True), ["z", "b"]),
        (pd.Series(list(np.array(YEARS > 1995)), dtype=object), ["True", "False"]),
    ],
)
def test_any_column_names_groups_in_its_own_order(model, column, names):
    sources = [frame := table_of(column)]
    if "(" not in names[0]:  # pandas cannot write those
        frame.to_parquet("t.parquet")
        sources.append(Path("t.parquet"))
    for source in sources:
        assert model.compare(source, by="group").groups == names
    result = model.compare(frame, by="group", only=frame.group.unique())
    assert result.neighbours("bank", frame.group[0], topn=1)[0][0] in TOPICS[0]


@pytest.mark.parametrize("missing", [None, "", "NULL"])
def test_only_leaves_out_rows_without_a_group(model, missing):
    frame = table_of(["a"] * 190 + [missing] * 20 + ["b"] * 190)
    assert model.compare(frame, by="group", only=np.array(["b", "a"])).groups == ["b", "a"]
    with pytest.raises(LBLError, match="item 190: the group"):
        model.compare(frame, by="group")


def test_a_group_of_unknown_tokens_is_named(model):
    foreign = [text + " zzz" * 160 for text in LATE]
    frame = pd.DataFrame({"text": EARLY + foreign + EARLY * 9, "group": np.arange(2200) // 200})
    for groups, by in (({0: EARLY, 1: foreign}, None), (frame, "group")):
        with pytest.warns(InputWarning, match="group '?1'?, 80% of the tokens"):
            model.compare(groups, by=by)


@pytest.fixture(scope="module")
def articles():
    text = Path(datapath("head500.noblanks.cor")).read_text(encoding="utf-8")
    lines = [line.split() for line in text.splitlines()]
    return lines, Trainer(dim=32, threads=1).train(lines)


@pytest.mark.parametrize(("n_groups", "size"), [(2, 16), (10, 25), (25, 10)])
def test_scores_average_zero_where_nothing_differs(articles, n_groups, size):
    lines, model = articles
    means = []
    for seed in range(3):
        shuffled = [lines[n] for n in np.random.default_rng(seed).permutation(len(lines))]
        groups = {n: shuffled[n::n_groups][:size] for n in range(n_groups)}
        means.append(model.compare(groups, min_count=3).scores.mean())
    assert abs(np.mean(means)) < 0.5


def test_layout_is_no_difference(articles):
    lines, model = articles
    wrapped = [
        {"id": number, "text": words[at : at + 12]}
        for number, words in enumerate(lines[1::2])
        for at in range(0, len(words), 12)
    ]
    plain = model.compare({"a": lines[::2], "b": lines[1::2]})
    joined = model.compare({"a": lines[::2], "b": Corpus(wrapped, id_field="id")})
    assert joined.words == plain.words and np.array_equal(joined.scores, plain.scores)
    with pytest.warns(InputWarning, match=r"'b' have about 1. words.*layout"):
        assert np.isnan(model.compare({"a": lines[::2], "b": wrapped}).q_values).all()


def test_near_copies_are_one_witness(articles):
    lines, model = articles
    posted = [[*lines[n][:200], word] for n in range(5) for word in model.words[:40]]
    with pytest.warns(InputWarning, match="no p-values"):
        model.compare({"a": lines[5:], "b": posted})
    assert model.compare({"a": lines[5::2], "b": lines[6::2] + posted}).q_values.min() > 0.05


@pytest.mark.parametrize("names", [["NA", "EU"], ["1.0", "2.0"]])
def test_a_group_that_is_asked_for_is_meant(model, names):
    frame = table_of(np.repeat(names, 200))
    assert model.compare(frame, by="group", only=names).groups == names
    frame["group"] = pd.Categorical(frame.group, names, ordered=True)
    assert model.compare(frame, by="group").groups == names


def test_the_sure_distance_is_a_lower_bound_that_is_not_slack():
    rng = np.random.default_rng(0)
    centres = np.zeros((2, 1, 10))
    centres[:, 0, :2] = [[1, 0], [0.6, 0.8]]  # whose cosine is 0.6
    counts = rng.integers(1, 9, (3000, 2, 16))
    contexts = centres + 0.5 * rng.normal(size=(3000, 2, 16, 10)) / np.sqrt(counts[..., None])
    found = statistics.evidence(contexts.astype(np.float32), counts.astype(np.float32))
    assert found.distances.mean() == pytest.approx(0.4, abs=0.01)
    assert 0.92 < np.mean(found.sure_distances <= 0.4) < 0.98


def test_a_use_is_weighed_by_its_words_count_in_its_stretch():
    ids = np.array([2, 2, 0, 2, 2, END_DOCUMENT, 1, 1, 1], np.uint32)
    tallies = np.zeros(3, np.uint16)
    weights = use_weights(ids, np.array([10, 20, 30, 40], np.float32), tallies)
    assert weights.tolist() == [30, 30, 10, 30, 10, 0, 20, 20, 10]
    assert not tallies.any()


def test_one_document_that_repeats_a_word_does_not_decide_its_meaning(model):
    long_texts = [" ".join(documents(60, seed, bank=None)) for seed in range(40)]
    rivers = [f"{text} river0 river1 bank river2 river3" for text in long_texts]
    money = " ".join(np.random.default_rng(0).choice([*TOPICS[1], *["bank"] * 12], 400))
    result = model.compare({"one": [*rivers, money], "other": LATE})
    banks = result.vectors("one")["bank"]
    others = result.vectors("other")
    assert money.count("bank") > 4 * len(rivers)
    assert banks @ others["river0"] > banks @ others["money0"]


def test_q_values_take_any_order():
    p_values = np.random.default_rng(0).random(50) ** 3
    assert statistics.q_values_of(p_values) == pytest.approx(
        stats.false_discovery_control(p_values)
    )


def with_word(texts, word, topic, times, every=1):
    """Puts a word into the middle of the texts about a topic."""
    return [
        text.replace(" ", f" {word} ", times)
        if TOPICS[topic][0] in text and n % every == 0
        else text
        for n, text in enumerate(texts)
    ]


def test_a_large_change_comes_before_a_small_one_in_a_frequent_word():
    early, late = documents(900, 1), documents(900, 2, bank=1)
    early = with_word(with_word(early, "rate", 0, 3), "rate", 2, 3, every=2)
    late = with_word(with_word(late, "rate", 0, 3), "rate", 2, 3)
    early, late = with_word(early, "bug", 0, 1, every=9), with_word(late, "bug", 2, 1, every=9)
    result = trainer(epochs=5).train(early + late).compare({0: early, 1: late})
    assert result.words.index("bug") < result.words.index("rate")
    assert np.all(np.diff(result.sure_distances) <= 0)
    assert np.all(result.sure_distances <= result.distances)
    assert not result.sure_distances[result.q_values > 0.05].any()


def without(texts, *words):
    return [" ".join(w for w in text.split() if w not in words) for text in texts]


PERIODS = {1: without(documents(200, 3), "bank", "money0"), 2: EARLY, 3: LATE}


def test_a_word_is_compared_among_the_groups_that_use_it(model):
    result = model.compare(PERIODS)
    of_two = model.compare({2: EARLY, 3: LATE})
    assert result.words[0] == "bank" and result.counts[0, 0] == 0
    assert result.distances[0] == pytest.approx(of_two.distances[0], abs=0.05)
    assert result.neighbours("bank", 1) == result.passages("bank", 1) == []
    assert "bank" not in model.compare({1: PERIODS[1], 2: EARLY}).words


def test_a_thin_group_costs_the_others_neither_words_nor_their_correction_for_style(articles):
    lines, model = articles
    wordy = [
        " ".join(f"{word} war" if n % 6 == 0 else word for n, word in enumerate(words))
        for words in lines[1:240:2]
    ]
    groups = {"a": lines[:240:2], "b": wordy}
    plain = model.compare(groups)
    with_thin = model.compare(groups | {"thin": [words[:60] for words in lines[240:]]})
    assert len(with_thin.words) > 0.98 * len(plain.words)  # the folds are dealt anew
    assert abs(with_thin.scores.mean()) < 0.5


def test_neighbours_are_words_of_the_group(model):
    result = model.compare(PERIODS)
    for group, expected in ((1, False), (2, True)):
        near = [word for word, _ in result.neighbours("money1", group, topn=100)]
        assert ("money0" in near) == ("bank" in near) == expected and "money1" not in near


def test_the_plot_takes_partners_that_most_groups_have(model):
    periods = {0: EARLY} | {n: without(documents(200, 10 + n), *TOPICS[0][1:9]) for n in (1, 2, 3)}
    partners = {partner for _, partner in pairs_to_draw(model.compare(periods), "bank")}
    assert len(partners) == 2 and partners <= {TOPICS[0][0], *TOPICS[0][9:]}


def test_each_groups_vectors_are_in_one_space(model):
    model.save_word2vec_format("v.bin")
    for source in (model, Vectors.load("v.bin")):
        result = source.compare(PERIODS)
        first, early, late = map(result.vectors, PERIODS)
        assert "bank" not in first and early.counts.tolist() == sorted(early.counts, reverse=True)
        assert late.counts[late.index("bank")] == " ".join(LATE).count("bank")
        assert (
            early.similarity("food1", late["food1"]) > 0.9 > early.similarity("bank", late["bank"])
        )
        assert late.most_similar("bank", topn=1)[0][0] in TOPICS[1]
        late.save_vectors("late")
        assert np.array_equal(Vectors.load("late").embed(["bank"]), late.embed(["bank"]))


def test_passages_show_the_difference_and_name_their_documents(model):
    mixed = EARLY[:180] + LATE[:20]  # few of its uses are new
    records = [
        {"id": f"d{n}", "text": text, "year": 1 + n // 200}
        for n, text in enumerate(documents(200, 5) + mixed)
    ]
    result = model.compare(Corpus(records, id_field="id"), by="year")
    passages = result.passages("bank", 2, topn=3)
    assert len({passage.document for passage in passages}) == 3
    for text, document in passages:
        assert "bank" in text and "money" in text and int(document[1:]) >= 380
        assert text in records[int(document[1:])]["text"]
    assert all("river" in passage.text for passage in result.passages("bank", 1))
    assert result.passages("bank", 1, topn=0) == []
    with pytest.raises(KeyError, match="no group"):
        result.passages("bank", 3)


def test_passages_have_unknown_words_stop_at_their_document_and_are_safe_to_print(model):
    odd = {"id": "odd", "text": "zzz bank \u202eqqq"}
    copies = [{"id": f"c{n}", "text": "food1 bank food2"} for n in range(3)]
    rest = [{"id": n, "text": text} for n, text in enumerate(without(LATE, "bank"))]
    Corpus([*rest[:9], odd, *copies, *rest[9:]], id_field="id").prepare().save("late")
    result = model.compare({"early": EARLY, "late": Path("late")})
    Path("late").write_bytes(b"")
    texts = {passage.text for passage in copy.deepcopy(result).passages("bank", "late")}
    assert len(result.passages("bank", "late")) == 2
    assert texts - {"zzz bank qqq", "zzz bank \\u202eqqq"} == {"food1 bank food2"}


def test_a_comparison_keeps_no_memory_for_each_token(model):
    def kept(repeats):
        groups = {n: [f"{text} " * repeats for text in own] for n, own in enumerate((EARLY, LATE))}
        tracemalloc.start()
        result = model.compare(groups)
        result.passages("bank", 0)
        gc.collect()
        size, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return size

    assert kept(60) < kept(1) + 400_000  # the ids of a million tokens would take 4 MB


def test_the_command_sorts_and_quotes(model, capsys):
    model.save("m")
    rows = [{"id": f"\x1b[{n}", "text": text, "g": n // 200} for n, text in enumerate(EARLY + LATE)]
    put("a.jsonl", "\n".join(map(json.dumps, rows)))
    line = ["m", "a.jsonl", "--by", "g", "--id-field", "id", "--quiet"]
    for flag, key in (("sure", "sure_distance"), ("score", "score"), ("distance", "distance")):
        assert compare.main([*line, "--sort", flag, "--top", "40", "--json"]) == 0
        figures = [entry[key] for entry in json.loads(capsys.readouterr().out)["words"]]
        assert len(figures) == 37 and figures == sorted(figures, reverse=True)
    assert compare.main([*line, "--top", "1", "--passages", "2"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("[\\x1b[") == 4 and "\x1b" not in printed
