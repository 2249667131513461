"""A user's own tokenizer: what it may return, and how it is known again."""

import copy
import functools
import pickle
import re
from collections import UserDict

import numpy as np
import pytest

from lbl import Corpus, LBLError, Model, Vectors
from tests.helpers import put, texts, trainer

TEXT = ["The well-known ferry, the well-known fog."] * 5
PAIRS = {
    "lambdas": (lambda text: text.split(), lambda text: text.lower().split()),
    "partials": (functools.partial(re.findall, r"\w+"), functools.partial(re.findall, r"\S+")),
    "methods": (re.compile(r"\w+").findall, re.compile(r"[\w-]+").findall),
}


@pytest.mark.parametrize(("right", "wrong"), PAIRS.values(), ids=PAIRS)
def test_another_function_of_the_same_name_is_refused(right, wrong):
    model = trainer().train(Corpus(TEXT, tokenizer=right))
    model.save("m"), model.save_vectors("v"), Corpus(TEXT, tokenizer=right).prepare().save("c")
    uses = [
        lambda given: Model.load("m", tokenizer=given),
        lambda given: Vectors.load("v", tokenizer=given),
        lambda given: trainer().train(Corpus(TEXT, tokenizer=given), continue_from="m"),
        lambda given: trainer().train(Corpus(TEXT, tokenizer=given), continue_from=model),
        lambda given: trainer().train(Corpus("c", TEXT, tokenizer=given)),
    ]
    for use in uses:
        assert use(lambda text: right(text)).tokenize(TEXT[0]) == right(TEXT[0])
        with pytest.raises(LBLError, match="tokenizer"):
            use(wrong)


@pytest.mark.parametrize("result", [UserDict(input_ids=[1]), {"a": 1}, {"a", "b"}, "ab", [1], None])
def test_a_result_that_is_no_sequence_of_strings_is_refused(result):
    with pytest.raises(LBLError, match=r"must give a list of strings.*\.tokenize"):
        texts(["a b"], tokenizer=lambda text: result)


@pytest.mark.parametrize("kind", [tuple, iter, np.array])
def test_any_sequence_or_iterator_will_do(kind):
    assert texts(["a-b"], tokenizer=lambda text: kind(text.split("-"))) == ["a b"]


def test_a_files_list_of_sentences_is_split():
    put("t.jsonl", '{"text": ["a-b", "c-d"]}')
    assert texts("t.jsonl", tokenizer=lambda text: text.split("-")) == ["a b c d"]


@pytest.mark.parametrize("name", PAIRS)
def test_copies_keep_the_function(name):
    function = PAIRS[name][0]
    model = trainer().train(Corpus(TEXT, tokenizer=function))
    copies = [copy.deepcopy(model), copy.copy(model)]
    if name != "lambdas":
        copies += pickle.loads(pickle.dumps([model, model._served]))
    for twin in copies:
        assert twin.tokenize(TEXT[0]) == function(TEXT[0])
