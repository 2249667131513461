"""The native scanner against a few lines of Python, with buffer boundaries falling anywhere."""

import itertools
import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import InputWarning
from lbl._text._bytes import count_line_ends, utf8_length
from lbl._tokens._scanner import Lines, Scanner
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD
from lbl._tokens._table import TokenTable
from lbl._tokens.counts import TokenCounts
from lbl._tokens.rules import Rules
from lbl._tokens.tokenizer import alphabet
from tests.helpers import put, texts


def tokens_of(line, tokenizer):
    def code(character):
        category = unicodedata.category(character)
        if character.isspace() or category == "Cc" or character == "\ufeff":
            return " "
        if tokenizer == "whitespace" or category[0] in "LN":
            return "L"
        if category[0] == "M" or re.match(
            "[\u200c\u200d\u2060\xad\U0001f3fb-\U0001f3ff]", character
        ):
            return "M"
        return " " if category == "Cf" else "'" if character in "'’" else "."

    shape = "".join(map(code, line))
    return [line[slice(*m.span())] for m in re.finditer(r"[LM]+(?:'L[LM]*)*|['.]M*", shape)]


def documents_of(text, tokenizer, lines):
    split = [tokens_of(line, tokenizer) for line in re.split(r"\r\n|\r|\n", text)]
    if lines == Lines.EACH:
        return split[:-1] if text[-1:] in "\r\n" else split
    return [[*itertools.chain(*group)] for full, group in itertools.groupby(split, bool) if full]


HAVE_OWN_RULES = re.compile(
    "[\u0590-\u05ff\u0640\u200c\u200d\u2060\U0001f1e6-\U0001f1ff\U000e0020-\U000e007f]"
)
PIECES = st.one_of(
    st.sampled_from([*"aB1 \t\n\r'’.é\u0301\xa0\u3000\x00\x85\ufeffकि🙂\u200b", "\r\n", "\n\n"]),
    st.characters(exclude_categories=["Cs"]).filter(lambda c: not HAVE_OWN_RULES.match(c)),
    st.builds(
        str.__mul__,
        st.sampled_from(["a", "я", "a'", "\u0301"]),
        st.sampled_from([8, 24, 500, 4200]),
    ),
)


@given(
    st.lists(PIECES, max_size=40).map("".join),
    st.lists(st.floats(0, 1), max_size=8),
    st.sampled_from(["whitespace", "words"]),
    st.sampled_from([Lines.EACH, Lines.BLANK]),
    st.booleans(),
)
def test_the_scanner_agrees_with_python(text, cuts, tokenizer, lines, lowercase):
    data, table, rules = text.encode(), TokenTable(1 << 30), Rules(tokenizer, lowercase)
    scanner = Scanner(table, cache_bits=1)
    scanner.begin(alphabet(tokenizer), lines)
    places = [0, *sorted(int(cut * len(data)) for cut in cuts), len(data)]
    ids = [id for a, b in itertools.pairwise(places) for id in scanner.scan(data[a:b]).tolist()]
    ids += scanner.scan(b"", end=True).tolist()
    scanner.finish()
    too_long = scanner.too_long + table.fold(rules, 1000)

    expected = [[*map(rules.normalize, d), "\n"] for d in documents_of(text, tokenizer, lines)]
    expected = list(itertools.chain(*expected))
    kept = [token for token in expected if len(token.encode()) <= 1000]
    *drained, id_map = table.drain()
    ranked, _ = TokenCounts(*drained).ranked()
    counts = dict(zip(ranked.tokens(), ranked.counts, strict=True))
    assert list(counts) == sorted(counts, key=lambda token: (-counts[token], token))
    words = dict(enumerate(TokenCounts(*drained).tokens()))
    got = ["\n" if id == END_DOCUMENT else words.get(id_map[id]) for id in ids]
    assert list(filter(None, got)) == kept
    assert counts == Counter(token for token in kept if token != "\n")
    assert too_long == len(expected) - len(kept)


@given(st.lists(st.binary(max_size=4) | st.text(max_size=20).map(str.encode)).map(b"".join))
def test_the_byte_passes_agree_with_python(data):
    assert (utf8_length(data) == len(data)) == (data.decode(errors="ignore").encode() == data)
    assert count_line_ends(data * 9) == len(re.findall(rb"\r\n|\r|\n", data * 9))


@pytest.mark.parametrize(
    "data",
    [b"\xc0\x80", b"\xe0\x9f\xbf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xf0\x8f\xbf\xbf"],
)
def test_overlong_and_surrogate_sequences_are_not_utf8(data):
    assert utf8_length(data) < len(data)


@given(st.binary(max_size=300), st.sampled_from(["whitespace", "words"]))
def test_bytes_that_are_not_utf8_do_not_spoil_the_next_text(data, tokenizer):
    """Reading repairs such bytes first. Should any slip through, the scanner must only have made
    tokens of what it was given, and have kept nothing of it."""
    scanner = Scanner(table := TokenTable(1 << 30), cache_bits=1)
    scanner.begin(alphabet(tokenizer), Lines.EACH)
    first = scanner.scan(data, end=True).tolist()
    scanner.begin(alphabet(tokenizer), Lines.EACH)
    second = scanner.scan("clean téxt".encode(), end=True).tolist()
    scanner.finish()
    lines, counts, places = table.drain()
    tokens = lines.tobytes().split(b"\n")
    assert [tokens[places[id]].decode() for id in second[:-1]] == ["clean", "téxt"]
    assert second[-1] == END_DOCUMENT
    assert counts.sum() == sum(id < END_RECORD for id in first) + 2
    pieces = set(tokens) - {b"clean", "téxt".encode()}
    assert all(piece.rstrip(b"\0") in data for piece in pieces)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "\"Don’t,\" she said; it's the dogs' 3rd.",
            "\" don't , \" she said ; it's the dogs ' 3rd .",
        ),
        (
            "हिन्दी भाषा। مَرْحَبًا، بِكُمْ\u200f",
            "हिन्दी भाषा । " + unicodedata.normalize("NFC", "مَرْحَبًا ، بِكُمْ"),
        ),
        ("E\u0301TE\u0301—ΟΔΟΣ co\xadop", "été — οδος coop"),
    ],
)
def test_words_makes_prose_usable(text, words):
    assert texts([text], tokenizer="words", lowercase=True) == [words]


def test_whitespace_splits_on_every_space_and_control_character():
    spaces = [
        chr(c) for c in range(0x3001) if chr(c).isspace() or unicodedata.category(chr(c)) == "Cc"
    ]
    assert texts(["a,".join(["", *spaces])]) == [" ".join(["a,"] * len(spaces))]


def test_an_overlong_token_is_dropped_whole_and_counted():
    put("a.txt", f"a {'x' * 1000} {'y' * 1001} {'é' * 501} {'z' * 3_000_000} b")
    with pytest.warns(InputWarning, match="dropped 3 token"):
        assert texts("a.txt") == [f"a {'x' * 1000} b"]


def test_many_tokens_are_ranked_by_count_and_then_by_spelling():
    rng = np.random.default_rng(0)
    tokens = list({"".join(rng.choice(list("abé"), rng.integers(1, 12))) for _ in range(30_000)})
    counts = rng.choice([1, 2, 255, 256, 257, 513, 65_279, 65_280, 65_537, 2**40], len(tokens))
    ranked, _ = TokenCounts.of(tokens, counts).ranked()
    expected = sorted(zip(-counts, tokens, strict=True))
    assert list(zip(-ranked.counts, ranked.tokens(), strict=True)) == expected
