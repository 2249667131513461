"""Files in each format version from 2 on."""

import json
import shutil
from pathlib import Path

import pytest

from lbl import LBLError, Model, PreparedCorpus, Vectors
from tests.helpers import trainer

STORED = Path(__file__).parents[1] / "models"
RULES = {
    "tokenizer": "terms",
    "lowercase": True,
    "stop_words": ["the"],
    "phrases": 1,
    "phrase_threshold": 3,
}
TEXT = [
    f"{['cat', 'dog', 'cow'][n % 3]} w{n % 7}, " + "the, New York" * (n % 4 == 0) for n in range(40)
]
MORE = ["horse New York cat"] * 5


def test_a_model_opens_with_its_rules_and_features():
    model = Model.load(STORED / "v2-phrases.lbl")
    expected = json.loads((STORED / "v2-expected.json").read_text(encoding="utf-8"))["features"]
    assert model.tokenize("The New York cat!") == ["new_york", "cat"]
    assert model.embed(["New York cat"])[0] == pytest.approx(expected, abs=1e-5)


def test_a_checkpoint_resumes():
    shutil.copy(STORED / "v2-checkpoint.lbl", "c")
    model = trainer("d-cbow", dim=2).train(MORE, checkpoint="c", resume=True)
    assert (len(model.history), len(model.document_ids)) == (4, 45) and "horse" in model


def test_version_3_opens_with_its_refined_vectors_and_resumes():
    expected = json.loads((STORED / "v3-expected.json").read_text(encoding="utf-8"))
    model = Model.load(STORED / "v3-refined.lbl")
    assert (
        model["7"].tolist()
        == expected["7"]
        != model._trained.default_matrix()[model.words.index("7"), :4].tolist()
    )
    assert model.position_weights.tolist() == expected["position_weights"]
    shutil.copy(STORED / "v3-checkpoint.lbl", "c")
    resumed = trainer(dim=4).train([[1, 2, 3, 99]] * 9, checkpoint="c", resume=True)
    assert len(resumed.history) == 4 and resumed["7"].tolist() == expected["7"]


def test_the_versions_with_a_tokenizers_fingerprint_open():
    expected = json.loads((STORED / "v4-expected.json").read_text(encoding="utf-8"))
    for kind, name in ((Model, "v4-subwords.lbl"), (Vectors, "v2.vectors")):
        opened = kind.load(STORED / name, tokenizer=lambda text: text.split())
        assert opened[["7", "77x"]].tolist() == expected
        with pytest.raises(LBLError, match="splits a sample otherwise"):
            kind.load(STORED / name, tokenizer=str.splitlines)
    assert list(PreparedCorpus.load(STORED / "v3.corpus")) == [["a", "b"], ["c"]]
