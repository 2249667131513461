"""pyarrow's path and the helping threads give what the plain readers do, faults included."""

import gzip
import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import LBLError
from lbl._text import batches
from tests.helpers import put, read, topic_sentences


def outcome(name, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return read(name, **options), [str(warning.message) for warning in caught]
        except LBLError as error:
            return str(error)


def assert_both_paths_agree(name, lines, **options):
    put(name, "".join(lines))
    expected = outcome(name, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "WORTH_LOADING", 0)
        patch.setattr("lbl._text.decoding.HEAD", 1)
        patch.setattr("lbl._io.blocks.BLOCK", 24)
        patch.setattr("lbl._corpus.jobs.HEAD", 1)
        patch.setattr("lbl._text.tables.HEAD", 1000)
        patch.setattr("lbl._text.jsonl.peek", lambda blocks, _: (b"", blocks))
        assert outcome(name, **options) == expected


JSON_LINES = [
    *(
        json.dumps({"id": id, "text": text})
        for id in ("a", 7, "", " ", 1.5, -3)
        for text in ("x y", "", None)
    ),
    '{"text": "é\\n\\u00e9", "id": "b", "more": [{}]}',
    '{"id": "c", "text": "\\udc00"}',
    '{"id": "\\udc00", "text": "x"}',
    '{"id": "d", "text": "x"} {"id": "e", "text": "y"}',
    '{"id": "f", "Text": "x"}',
    '{"id": "g", "text": ["x"]}',
    '{"id": "h", "text": "x", "text": "y"}',
    '{"id": "i", "text": "x",}',
    '{"id": "j",',
    "",
]
CELLS = [
    "a",
    "x y",
    "",
    " ",
    "\xa0",
    "text",
    "id",
    '"q"',
    '"a{0}b"',
    '"a\nb"',
    '"a""b"',
    'a"b',
    '"a"b',
    '"',
    ' "a"',
]
OPTIONS = st.fixed_dictionaries(
    {"errors": st.sampled_from(["skip", "repair"]), "id_field": st.sampled_from([None, "id"])}
)
ENDS = st.sampled_from(["\n", "\n", "\n", "\r\n", "\r"])


@given(st.lists(st.tuples(st.sampled_from(JSON_LINES), ENDS).map("".join), max_size=6), OPTIONS)
def test_json_lines(lines, options):
    assert_both_paths_agree("a.jsonl", ['{"id": "0", "text": "first"}\n', *lines], **options)


@given(
    st.lists(st.tuples(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3), ENDS), max_size=6),
    st.sampled_from(",\t"),
    OPTIONS,
)
def test_tables(rows, gap, options):
    lines = [f"id{gap}text\n", *(f"{n}{gap}first words\n" for n in range(70))]
    lines += [gap.join(cells).format(gap) + end for cells, end in rows]
    assert_both_paths_agree("a.csv", lines, text_field="text", **options)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_large_regular_file_goes_through_pyarrow(name, monkeypatch):
    taken, texts, batch = [], topic_sentences(300, 100) * 30, batches.batch_of
    monkeypatch.setattr(batches, "batch_of", lambda *a: taken.append(batch(*a)) or taken[-1])
    line = '{{"id": {}, "text": "{}"}}\n' if name == "a.jsonl" else '{},"{}"\r\n'
    rows = (line.format(n // 3, text) for n, text in enumerate(texts))
    found = read(put(name, "id,text\n" * (name == "a.csv") + "".join(rows)), id_field="id")
    assert taken and all(taken)
    assert found == {str(n): " | ".join(texts[3 * n : 3 * n + 3]).split() for n in range(3000)}


@pytest.mark.parametrize("documents", ["line", "paragraph", "file"])
def test_a_stream_is_scanned_by_several_threads_with_the_same_result(documents):
    lines = [*topic_sentences(300, 100) * 9, "", "🙂 " * 300_000, " ", "end"]
    put("a.gz", gzip.compress("\r\n".join(lines * 2).encode(), 1))
    one, three = (read("a.gz", threads=threads, documents=documents) for threads in (1, 3))
    assert one == three
    assert [word for words in one.values() for word in words] == " ".join(lines * 2).split()
    assert len(one) == {"line": 2 * len(lines), "paragraph": 5, "file": 1}[documents]
