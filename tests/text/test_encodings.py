import codecs
import json
import pickle
import unicodedata
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import InputWarning, LBLError
from lbl._text.decoding import decoded
from tests.helpers import put, texts, topic_sentences, trainer

CLEAN = "\n".join([*topic_sentences(20), "", *topic_sentences(20, seed=1)]) + "\n"
SPELLINGS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "joined files with marks": CLEAN.replace("\n\n", "\n\n\ufeff"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(" ", "\t"),
    "no final newline": CLEAN[:-1],
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "ideographic spaces": CLEAN.replace(" ", "\u3000"),
    "nfd": unicodedata.normalize("NFD", CLEAN),
    **{
        e: ("\ufeff" + CLEAN).encode(e)
        for e in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    },
}
RUSSIAN = "Все счастливые семьи похожи друг на друга\n" * 3
JAPANESE = "吾輩 は 猫 である 名前 は まだ 無い コーヒー\n" * 3


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_same_bits_as_the_clean_file(spelling):
    files = put("clean", CLEAN), put("other", SPELLINGS[spelling])
    clean, other = (trainer("d-cbow", sample=0.02).train(file) for file in files)
    assert other.words == clean.words
    assert np.array_equal(other.vectors(), clean.vectors())
    assert np.array_equal(other.document_vectors, clean.document_vectors)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (JAPANESE, "shift_jis"),
        (JAPANESE, "euc_jp"),
        (JAPANESE, "iso2022_jp"),
        ("भारत एक विशाल देश है।\n" * 3, "utf-16-le"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8_r"),
        ("plain English words\n", "utf-16-le"),
        ("plain English words\n", "utf-32-be"),
        (RUSSIAN, "utf-16-be"),
        (JAPANESE, "utf-16-le"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(text, encoding):
    put("foreign.txt", text.encode(encoding))
    with pytest.raises(LBLError, match=r"foreign\.txt.*--encoding"):
        texts("foreign.txt")
    assert texts("foreign.txt", encoding=encoding) == text.splitlines()


def test_another_encoding_is_noticed_deep_in_a_file():
    put("a.txt", b"plain words\n" * 100_000 + RUSSIAN.encode("cp1251") * 5000)
    with pytest.raises(LBLError, match=r"a\.txt, line.*--encoding"):
        texts("a.txt")


@pytest.mark.parametrize(
    "data",
    [
        np.random.default_rng(0).bytes(5000),
        np.arange(500).tobytes(),
        b"%PDF-1.7\nplain so far",
        bytes(999),
    ],
)
def test_what_is_not_text_is_refused_or_skipped(data):
    put("in/a.txt", "a b"), put("in/b.dat", data)
    with pytest.raises(ValueError, match=r"b\.dat.*not text"):
        texts("in")
    with pytest.warns(InputWarning, match="skipped 1 file"):
        assert texts("in", errors="skip", documents="file") == ["a b"]


def test_a_mark_outranks_the_named_encoding_and_a_wrong_name_is_noticed():
    put("a", codecs.BOM_UTF8 + RUSSIAN.encode())
    assert texts("a", encoding="cp1251") == RUSSIAN.splitlines()
    with pytest.raises(ValueError, match="not ascii"):
        texts(put("b", RUSSIAN), encoding="ascii")
    with pytest.raises(ValueError, match="not a text encoding"):
        texts("a", encoding="base64")


def test_unsegmented_text_gets_a_warning():
    sentence = "今天的天气非常好我们一起去公园散步吧，然后再回家吃晚饭。"
    put("zh.jsonl", json.dumps({"text": sentence * 3}))
    with pytest.warns(InputWarning, match=r"zh\.jsonl looks unsegmented"):
        texts("zh.jsonl")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        texts([" ".join(sentence)])


@pytest.mark.parametrize("gap", ["\0", "\x01", "\x1a", "\x1b", "\x1f"])
def test_control_characters_in_text_are_separators(gap):
    assert texts(put("a", f"BMW{gap}café b{gap}c\n" * 40)) == ["BMW café b c"] * 40


def test_a_pickle_is_not_text():
    with pytest.raises(ValueError, match="not text"):
        texts(put("a", pickle.dumps([f"word{n} and more".split() for n in range(200)])))


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl"])
def test_bytes_that_do_not_fit_are_refused_or_replaced(name):
    lines = {"a.txt": "\nwoda\nłódź\n", "a.csv": "text\nwoda\nłódź\n"}
    put(name, lines.get(name, '\n{"text": "woda"}\n{"text": "łódź"}').encode("cp1250"))
    with pytest.raises(LBLError, match=rf"{name}, line 3: .*--encoding.*--errors repair"):
        texts(name)
    assert texts(name, encoding="cp1250")[-1] == "łódź"
    for errors in ("repair", "skip"):
        with pytest.warns(InputWarning, match="U\\+FFFD"):
            assert texts(name, errors=errors)[-1] == "łódź".encode("cp1250").decode(
                errors="replace"
            )


@given(st.lists(st.binary(max_size=5) | st.text(max_size=3).map(str.encode)), st.integers(1, 5))
def test_blocks_are_decoded_as_the_whole_would_be(parts, size):
    data = b"".join(parts)
    blocks = (data[at : at + size] for at in range(0, len(data), size))
    assert b"".join(decoded("", blocks, "utf-8", "repair")).decode() == data.decode(
        errors="replace"
    )


@pytest.mark.parametrize("size", range(1, 8))
def test_the_line_of_a_bad_byte_does_not_depend_on_where_blocks_end(size):
    data = b"a\r\nb\r\n\r\nc\rd\ne\r\n\xff"
    blocks = (data[at : at + size] for at in range(0, len(data), size))
    with pytest.raises(LBLError, match="line 7:"):
        list(decoded("a", blocks, "utf-8", "strict"))


def test_a_lone_surrogate_is_refused_or_replaced():
    for source in (put("a.jsonl", '{"text": "a \\ud83d"}'), ["a \ud83d"]):
        with pytest.raises(LBLError, match=r"lone surrogate.*--errors repair"):
            texts(source)
        with pytest.warns(InputWarning, match="U\\+FFFD"):
            assert texts(source, errors="repair") == ["a \ufffd"]
