import os
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import Corpus, InputWarning, LBLError
from lbl._corpus import files
from tests.helpers import put, read, texts, topic_sentences, trainer

CHANGES = {
    "replaced": lambda: os.replace(put("new", "c d\n" * 900_000), "a"),
    "cut short": lambda: os.truncate("a", 1_500_000),
    "removed": lambda: os.remove("a"),
}


@pytest.mark.parametrize("part", [1 << 20, 1 << 30])
@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_while_it_is_read(change, part, monkeypatch):
    put("a", "a b\n" * 900_000)
    waiting, begin = [CHANGES[change]], files.decoded
    monkeypatch.setattr("lbl._text.parts.PART", part)
    monkeypatch.setattr(files, "decoded", lambda *a: (waiting and waiting.pop()(), begin(*a))[1])
    with pytest.raises(LBLError, match="a was changed or replaced"):
        texts("a", threads=1, errors="skip")


def test_many_small_files_cost_little_and_one_warning():
    for number in range(3000):
        put(f"in/{number:04}", b"caf\xe9 %d" % (number % 7))
    tracemalloc.start()
    with pytest.warns(InputWarning, match="in/0024 and more") as caught:
        prepared = Corpus("in", errors="repair").prepare(threads=1)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(caught) == 1 and size < 3000 * 1000
    assert list(prepared) == [["caf\ufffd", str(number % 7)] for number in range(3000)]


def test_an_oversized_doc_is_refused_at_the_line_that_passes_the_limit(monkeypatch):
    monkeypatch.setattr("lbl._text.wiki.LONGEST_RECORD", 100)
    with pytest.raises(LBLError, match="line 1: the record is over"):
        texts(put("a", f'<doc id="1">\n{"x " * 40}\n{"y " * 40}</doc>\n'))


def test_a_token_list_with_a_control_character_can_be_skipped():
    with pytest.warns(InputWarning, match=r"skipped 1 broken record.*item 1"):
        assert texts([["a"], ["b\x1b"], ["c"]], errors="skip") == ["a", "c"]


def test_inference_takes_strings_for_text_whatever_is_on_the_disk():
    model = trainer("d-cbow").train(topic_sentences())
    before = model.infer(["cat"])
    os.mkdir("cat")
    assert np.array_equal(model.infer(["cat"]), before)


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "é", " ", "\n", "\r", "\ufeff"])).map("".join), max_size=4
    ),
    st.sampled_from(["line", "paragraph", "file"]),
)
def test_small_files_read_together_as_they_do_one_by_one(contents, documents):
    files = [put(str(number), text) for number, text in enumerate(["first", *contents])]
    together = read(*files, documents=documents)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lbl._corpus.jobs._SMALL", 0)
        assert read(*files, documents=documents) == together
