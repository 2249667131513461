import gzip
import json

import numpy as np
import pytest

from lbl import LBLError, Model, evaluate
from lbl._io.container import write_arrays
from tests.helpers import put, topic_sentences, trainer

TEXT = topic_sentences(30)


def rewritten(change):
    """A checkpoint with a right checksum over wrong content."""
    with pytest.raises(ZeroDivisionError):
        trainer("d-cbow").train(TEXT, checkpoint="c", callbacks=[lambda *_: 1 / 0])
    with np.load("c") as file:
        arrays = dict(file)
    change(header := json.loads(bytes(arrays["lbl"])), arrays)
    with open("c", "wb") as file:
        write_arrays(file, arrays | {"lbl": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return "c"


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        *(("recipe", key, 0) for key in ("run", "group", "lanes", "strip_size", "noise_ratio")),
        ("recipe", "run", 999),
        ("recipe", "document_rate", float("nan")),
        ("settings", "sample", None),
        ("settings", "dim", -1),
        ("rules", "tokenizer", "other"),
        ("tally", "words_kept", "many"),
    ],
)
def test_a_wrong_number_in_the_header(part, key, value):
    with pytest.raises(LBLError, match=f"c is not a sound model: .*{key}"):
        Model.load(rewritten(lambda header, _: header[part].update({key: value})))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *((key, np.nan) for key in ("context", "documents", "position_weights", "bias")),
        ("context_steps", 0),
        ("counts", 0),
    ],
)
def test_a_wrong_number_in_an_array(key, value):
    with pytest.raises(LBLError, match="not a sound model"):
        Model.load(rewritten(lambda _, arrays: arrays[key].put(0, value)))


@pytest.mark.parametrize("change", [{"n_chunks": 0}, {"epoch": 3}, {"chunk": -1}, {"totals": []}])
def test_a_wrong_place_in_a_checkpoint(change):
    rewritten(lambda header, _: header["run"]["place"].update(change))
    with pytest.raises(LBLError, match="cannot resume: c is damaged"):
        trainer("d-cbow").train(TEXT, checkpoint="c", resume=True)


def test_a_compressed_file_that_is_no_model_is_not_unpacked():
    """Its damaged end would be reported, if it were reached."""
    put("big.gz", gzip.compress(b"some words\n" * 100_000) * 50 + b"damage")
    with pytest.raises(LBLError, match="not an lbl model"):
        Model.load("big.gz")
    with pytest.raises(LBLError, match="neither a word2vec file"):
        evaluate.similarity("big.gz", put("r", "a b 1"))
