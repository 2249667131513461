import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lbl import Corpus, InputWarning, LBLError, Vectors
from lbl._commands import compare
from lbl._compare import statistics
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
