"""The compiled splitters, beside the standard library's parsers."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import LBLError
from lbl._text._json import ObjectSplitter
from lbl._text.headers import Header
from lbl._text.packed import columns_of, unpacked
from lbl._text.rows import OddRow, rows_of
from tests.helpers import put, texts

TEXTS = st.lists(
    st.sampled_from(['"', "\\", ",", "\n", "\r\n", "é", "🙂", "a", "sixteen bytes...."])
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_infinity=False) | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=5,
)


@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=6), st.integers(1, 40))
def test_rows_and_their_lines_whatever_the_blocks(rows, block):
    rows = [["x" + "".join(cell) for cell in row] for row in rows]
    csv.writer(file := io.StringIO(newline="")).writerows(rows)
    data = file.getvalue().encode()
    blocks = (data[at : at + block] for at in range(0, len(data), block))
    found = []
    for some in rows_of(blocks, Header(",", 0, ["a", "b"]), [1, 0]):
        assert not isinstance(some, OddRow)
        found += zip(some.lines, unpacked(some.ids), unpacked(some.texts), strict=True)
    lines = [1 + sum("".join(row).count("\n") + 1 for row in rows[:n]) for n in range(len(rows))]
    assert found == [(line, *row) for line, row in zip(lines, rows, strict=True)]


def split(line):
    cells, odd, _ = ObjectSplitter(["text"], []).split(line.encode() + b"\n", 1)
    return None if odd else list(unpacked(columns_of(cells)[1][0]))


@given(VALUES, st.text(), st.booleans())
def test_a_string_is_found_beside_any_value(other, text, only_ascii):
    assert split(json.dumps({"a": other, "text": text, "z": other}, ensure_ascii=only_ascii)) == [
        text
    ]


@given(VALUES, st.floats(0, 1), st.sampled_from(["", ",", '"', "}", "]", "\\", "0", "e", "-"]))
def test_no_line_passes_that_json_refuses(other, place, put_in):
    line = json.dumps({"a": other, "text": "the ferry"})
    at = int(place * len(line))
    line = line[:at] + put_in + line[at + 1 :]
    if (found := split(line)) is not None:
        assert found == [str(json.loads(line)["text"])]


@pytest.mark.parametrize("second", [",text,id", "text,source,id", "id ,label,tExt "])
def test_the_header_of_another_table_is_found_in_any_column(second):
    put("joined.csv", f"text,id,label\na b,1,x\n{second}\n0,c d,2\n")
    with pytest.raises(LBLError, match=r"line 3.*another table"):
        texts("joined.csv")


def test_a_field_with_the_exact_name_wins_whatever_came_before():
    put("mixed.jsonl", '{"Text": "a"}\n{"Text": "wrong", "text": "right"}\n')
    assert texts("mixed.jsonl") == ["a", "right"]
