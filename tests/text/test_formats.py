import csv
import io
import json
import logging

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lbl import Corpus, InputWarning, LBLError
from tests.helpers import put, read, texts, trainer


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_documents_of_plain_text():
    put("a", "\na b\nc\n \n\nd"), put("b", "")
    assert texts("a", "b") == ["", "a b", "c", "", "", "d"]
    assert read("a", "b", documents="paragraph") == {"0": ["a", "b", "c"], "1": ["d"]}
    assert read("a", "b", documents="file") == {"a": ["a", "b", "c", "d"], "b": []}


def test_json_lines(caplog):
    records = [{"n": 1, "Text": "a\nb"}, {"n": "x", "Text": None}, {"n": 2.5, "Text": ["c", 4]}]
    put("data", jsonl(*records) + "\n")
    with caplog.at_level(logging.INFO, "lbl"):
        assert read("data", id_field="n") == {"1": ["a", "b"], "x": [], "2.5": ["c", "4"]}
    assert "data as JSON Lines, with the text in 'Text'" in caplog.text
    assert texts("data", format="text")[0].startswith('{"n":')


def test_text_that_only_starts_like_a_format():
    assert texts(put("a", "{curly} start\n"), put("b", "<document> b")) == [
        "{curly} start",
        "<document> b",
    ]


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"a, b\nc"\n2,\n3,"say ""d"""\n',
        '\ufeffID;Text\r\n1;"a, b\r\nc"\r\n\r\n;\r\n2;\r\n3;"say ""d"""',
        'Export of May\n\nid\tTEXT \n1\t"a, b\nc"\n2\t\n3\tsay "d"\n',
        'Text,,\n,,\nid,text,x\n1,"a, b\nc",\n2,,\n3,"say ""d""",\n',
        'sep=|\nid|text\n1|a, b c\n2|\n3|say "d"\n',
        'id, text\n1, "a, b c"\n2, \n3, "say ""d"""\n',
    ],
)
@pytest.mark.parametrize("text_field", [None, "text"])
def test_tables(content, text_field):
    assert read(put("a.csv", content), id_field="id", text_field=text_field) == {
        "1": ["a,", "b", "c"],
        "2": [],
        "3": ["say", '"d"'],
    }


@given(
    st.lists(st.lists(st.text('ab ,;|\t"\n'), min_size=3, max_size=3), max_size=6),
    st.sampled_from(",;|\t"),
    st.sampled_from(["", "A title, of sorts\n"]),
)
def test_whatever_the_csv_module_writes_comes_back(rows, separator, title):
    # Tabs and line breaks in a last field can spell whole rows of unquoted TSV.
    assume(separator != "\t" or not any("\t" in "".join(row) for row in rows))
    assume(any(row[1].strip() for row in rows))
    out = io.StringIO()
    rows = [[number, *row] for number, row in enumerate(rows)]
    csv.writer(out, delimiter=separator).writerows([["n", "x", "Body", "y"], *rows])
    got = read(io.StringIO(title + out.getvalue()), text_field="body", format="csv")
    assert list(got.values()) == [row[2].split() for row in rows]


def test_tables_of_one_column_and_unquoted_tsv():
    assert texts(put("a.csv", 'review\na b\n""\n\n"c, d"\n')) == ["a b", "", "c, d"]
    assert texts(put("a.tsv", 'id\ttext\n1\t"Hi" she said\n2\tb')) == ['"Hi" she said', "b"]
    assert texts(put("no-suffix", "n,body\n1,a b"), text_field="body") == ["a b"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,body\n1,audio|text|video\n2,a|b|c\n", ["audio|text|video", "a|b|c"]),
        ("id\tbody\n1\tx\n2\ta, text, b\n3\tc, d, e\n", ["x", "a, text, b", "c, d, e"]),
        ("review\na\nb\nText\nc\n", ["a", "b", "Text", "c"]),
        ("My export\ntext\na\n", ["a"]),
        ("text\na, b\nc, d\n", ["a, b", "c, d"]),
        ("text,type\na,text\nb,image\n", ["a", "b"]),
        ("Text,survey 2024\nid,text\n1,a\n2,b\n", ["a", "b"]),
        (",message\n0,a\n1,b\n", ["a", "b"]),
        ("id,body\n1,a,\n2,b,\nid,body\n3,c,\n", ["a", "b", "c"]),
        ('id,body\n1,"a; text; b\na; text; b\n"\n2,c\n', ["a; text; b a; text; b", "c"]),
        ('id\ttext\n1\t"a\n2\tb\n3\t15"\n4\t"c\n5\td', ['"a', "b", '15"', '"c', "d"]),
    ],
)
def test_data_is_not_taken_for_the_header_or_for_quoting(content, expected):
    assert texts(put("a.csv", content)) == expected


@pytest.mark.parametrize(
    "content", ["id,type,content\n1,text,a,\n2,image,b,\n", "no header here\nb"]
)
def test_a_doubtful_header_is_not_guessed(content):
    with pytest.raises(ValueError, match=r"line 1.*text_field"):
        texts(put("a.csv", content))


def test_a_field_that_no_source_used_is_refused():
    with pytest.raises(LBLError, match="text_field cannot apply"):
        texts(put("a", "a b\ntext\nc"), text_field="text")
    assert texts("a", text_field="text", format="text") == ["a b", "text", "c"]
    assert texts("a", put("b", "url,text\nu,d"), id_field="url")[-1] == "d"


def test_wiki_documents():
    put(
        "wiki_00", '<doc id="12" title="A > B">\nTitle\n\na&amp;b\n</doc>\n\n<doc id="7">\n</doc>\n'
    )
    assert read("wiki_00") == {"12": ["Title", "a&b"], "7": []}


def test_each_of_wikiextractors_escapes_is_undone_once():
    put("wiki_00", '<doc id="1">\n&quot;a&quot; &lt;b&gt; &amp;lt; &copy;\n</doc>\n')
    assert texts("wiki_00") == ['"a" <b> &lt; &copy;']


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "title,body\na,b"), ("a.jsonl", jsonl({"title": "a", "body": "b"}))],
)
@pytest.mark.parametrize("text_field", [None, "story"])
def test_an_unclear_text_field_lists_the_fields(name, content, text_field):
    with pytest.raises(ValueError, match=f"{name}, line 1.*'title', 'body'"):
        texts(put(name, content), text_field=text_field)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.jsonl", '{"text": "a"}\n{"text": "x\n{"text": "b"}', 2),
        ("a.jsonl", '{"text": "a"}\r\n\r\n{"body": "x"}\r\n{"text": "b"}', 3),
        ("a.jsonl", '{"text": "a"}\n{"text": {"x": 1}}\n{"text": "b"}', 2),
        ("a.jsonl", '{"text": "a"}\n"x"\n{"text": "b"}', 2),
        ("a.jsonl", '{"text": "a"}\n' + "[" * 1_000_000 + '\n{"text": "b"}', 2),
        ("a.csv", 'n,text\n1,"a\n"\n2,"x\n3,b\n', 4),
        ("a.csv", 'n,text\n1,a\n2,"x\n3,"b"\n', 3),
        ("a.csv", "n,text\n1,a\n2\n3,b\n", 3),
        ("a.csv", "n,text\n1,a\n2,x,y\n3,b\n", 3),
        ("wiki", '<doc id="1">\na\n</doc>\n<doc id="2">\nx\n<doc id="3">\nb\n</doc>', 4),
        ("wiki", '<doc id="1">\na\n</doc>\nx\ny\n<doc id="3">\nb\n</doc>', 4),
        ("wiki", '<doc id="1">a</doc>\n<doc id="3">b</doc>\n<doc id="4">\nx', 3),
    ],
    ids=range(12),
)
def test_a_broken_record_is_an_error_or_a_counted_skip(name, content, line):
    with pytest.raises(ValueError, match=f"{name}, line {line}: "):
        texts(put(name, content), text_field="text")
    with pytest.warns(InputWarning, match=f"skipped 1 broken record.*line {line}"):
        assert texts(name, text_field="text", errors="skip") == ["a", "b"]


def test_a_json_array_is_refused_as_json_lines_with_the_mend():
    with pytest.raises(ValueError, match='not JSON Lines; set format="json"'):
        texts(put("a.json", json.dumps([{"text": "a"}], indent=2)), format="jsonl")


def test_neighbouring_records_with_one_id_are_one_document():
    put("a.jsonl", jsonl(*({"id": id, "text": text} for id, text in ("ax", "ay", "bz"))))
    assert read("a.jsonl", ["w"], id_field="id") == {"a": ["x", "|", "y"], "b": ["z"], "2": ["w"]}
    with pytest.raises(ValueError, match="no document has two words"):  # no window joins x and y
        trainer().train(Corpus("a.jsonl", id_field="id"))


def test_any_other_repeat_is_an_error_for_d_cbow_alone():
    put("a.jsonl", jsonl(*({"id": id, "text": "x y"} for id in "pq")))
    put("b.csv", "id,text\n\nq,x y")
    corpus = Corpus("a.jsonl", "b.csv", id_field="id")
    with pytest.raises(ValueError, match=r"'q'.*a\.jsonl, line 2.*b\.csv, line 3"):
        trainer("d-cbow").train(corpus)
    assert trainer().train(corpus).tally.documents == 3


def test_the_process_keeps_its_own_limit_on_csv_fields():
    before = csv.field_size_limit()
    assert texts(put("a.csv", "id,text\n1," + "word " * before)) == [" ".join(["word"] * before)]
    assert csv.field_size_limit() == before < 1 << 20
