import bz2
import functools
import gzip
import http.server
import io
import lzma
import os
import sqlite3
import tarfile
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest

from lbl import InputWarning, LBLError
from lbl._text import parts
from tests.helpers import put, read, started_run, texts, topic_sentences, trainer

try:
    from compression import zstd
except ImportError:
    from backports import zstd

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]
LINES = topic_sentences(3000)
TEXT = "\n".join(LINES).encode() + b"\n"


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def test_any_mix_is_read_in_the_order_given():
    for name in ("d/b/1", "d/a", "d/c", "d/.hidden", "d/.git/x", "g2.txt", "g1.txt", "odd[1]", "p"):
        put(name, name)
    os.symlink("..", "d/b/loop")
    os.mkfifo("fifo")
    threading.Thread(target=put, args=("fifo", "piped"), daemon=True).start()
    sources = [
        "d",
        "g*.txt",
        "odd[1]",
        [Path("p")],
        "fifo",
        io.StringIO("str"),
        io.BytesIO(b"bytes"),
    ]
    assert texts(
        *sources, iter(["in\nmemory", ["a", 1], np.array([2, 3]), None, float("nan")])
    ) == [
        *["d/a", "d/b/1", "d/c", "g1.txt", "g2.txt", "odd[1]", "p", "piped", "str", "bytes"],
        *["in memory", "a 1", "2 3", "", ""],
    ]


def test_a_recursive_glob_reads_each_file_once():
    put("d/a/1", "one"), put("d/2", "two")
    assert texts("d/**") == ["two", "one"]


def test_an_open_file_is_read_from_where_it_stands():
    with put("a", "header\nbody é\n").open(encoding="utf-8") as file:
        next(file)
        assert texts(file) == ["body é"]
    with pytest.raises(ValueError, match="closed"):
        texts(file)
    with gzip.open(put("a.csv.gz", gzip.compress(b"id,text\n1,a b")), "rt") as file:
        assert texts(file) == ["a b"]


@pytest.mark.parametrize("mode", ["rt", "rb"])
def test_an_open_compressed_file_that_is_cut_off(mode):
    put("a.gz", gzip.compress(TEXT)[:-99])
    with gzip.open("a.gz", mode) as file, pytest.raises(LBLError, match=r"a\.gz.*cut off"):
        texts(file)


def test_an_iterable_stays_on_the_callers_thread():
    rows = sqlite3.connect(":memory:").execute("select 'a b' union select 'c'")
    assert texts(put("a", "x"), (row[0] for row in rows)) == ["x", "a b", "c"]


def test_token_lists_are_not_split_again():
    assert texts([["New-York", "u.s."], "New-York"], tokenizer="words", lowercase=True) == [
        "new-york u.s.",
        "new - york",
    ]


class Frame(list):
    columns = ("text",)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Frame(["text"]), "one column"),
        (["a.txt"], r"Corpus\(\*names\)"),
        (3, "not int"),
        ([1, 2], "item 0 is int"),
        ([b"a b"], "decode it"),
        ([{"text": {"a": "b"}}], "name another field"),
        ([["a", 1.5]], "not float"),
        ([["a"], ["new\xa0york"]], "item 1: the token"),
        ("this is not a path", "goes in a list"),
    ],
)
def test_what_would_be_misread_is_refused_with_the_mend(source, message):
    put("a.txt", "a b")
    with pytest.raises(LBLError, match=message):
        texts(source)


def test_urls(tmp_path):
    put("a.jsonl.gz", gzip.compress(b'{"text": "a b"}')), put("z", zipped({"m": "c"}))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        try:
            sources = f"{root}/a.jsonl.gz?key=secret", f"{root}/z", (tmp_path / "z").as_uri()
            assert texts(*sources) == ["a b", "c", "c"]
            with pytest.raises(FileNotFoundError, match="absent") as caught:
                texts(f"{root}/absent?key=secret")
            assert "secret" not in str(caught.value)
        finally:
            server.shutdown()


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_every_stream_of_a_compressed_file_is_read_whatever_its_name(compress):
    put("data", compress(TEXT[:1001]) + compress(b"") + compress(TEXT[1001:] + TEXT * 4) + bytes(8))
    assert texts("data") == LINES * 5


def test_a_plain_file_with_a_compressed_name():
    assert texts(put("a.gz", "a b")) == ["a b"]


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize("tail", ["cut", "junk", "one byte"])
def test_a_damaged_end_is_an_error_or_a_counted_skip(compress, tail):
    ends = {"cut": compress(b"more")[:9], "junk": b"trailing junk, not a stream", "one byte": b"x"}
    put("data", compress(TEXT) + ends[tail])
    with pytest.raises(ValueError, match=r"data, line 3001: .*(cut off|trailing)"):
        texts("data")
    with pytest.warns(InputWarning, match="skipped 1 file"):
        assert texts("data", errors="skip") == LINES


@pytest.mark.parametrize("pack", [tar, zipped, lambda members: bz2.compress(tar(members))])
def test_an_archives_members_are_files(pack):
    members = {
        "a.txt": b"one",
        "b/c.jsonl.gz": gzip.compress(b'{"text": "two"}'),
        "b/._c": b"\0" * 99,
    }
    put("pack", pack({**members, "d.zip": zipped({"e": "three"})}))
    assert read("pack", documents="file") == {
        "pack/a.txt": ["one"],
        "1": ["two"],
        "pack/d.zip/e": ["three"],
    }


def test_joined_tars_are_read_to_the_end():
    assert texts(put("a.tar", tar({"a": b"one"}) + tar({"b": b"two"}))) == ["one", "two"]


@pytest.mark.parametrize("size", [300, 514, 600, 1024, 1100, 1538, 2048])
def test_a_tar_cut_anywhere_is_noticed(size):
    put("a.tar", tar({"a": b"one", "b": b"two"})[:size])
    with pytest.raises(ValueError, match=r"a\.tar.*cut off"):
        texts("a.tar")
    with pytest.warns(InputWarning, match="skipped 1 file"):
        assert texts("a.tar", errors="skip")[: size // 1024] == ["one", "two"][: size // 1024]


@pytest.mark.parametrize(
    "data",
    [
        tar({"a": TEXT}) + b"junk" * 200,
        gzip.compress(tar({"a": TEXT}))[:-4],
        gzip.compress(tar({"a": TEXT}))[:9000],
        zipped({"a": TEXT})[:-30],
        zipped({"a": TEXT})[:5000] + bytes(9) + zipped({"a": TEXT})[5009:],
        zipped({"a": b"x"}) + zipped({"b": b"y"}),
        zipped({"a": b"x"}) + b"more words",
    ],
    ids=range(7),
)
def test_other_damage_to_archives(data):
    with pytest.raises(ValueError, match="pack"):
        texts(put("pack", data))
    with pytest.warns(InputWarning, match="skipped 1 file"):
        texts("pack", errors="skip")


@pytest.mark.parametrize("documents", ["line", "paragraph", "file"])
@pytest.mark.parametrize("part", [37, 500])
def test_a_large_file_is_read_in_parts_to_the_same_result(documents, part, monkeypatch):
    gaps = np.random.default_rng(0).choice(["\n", "\r\n", "\r\n \r\n", "\r", "\n\n\n", " "], 100)
    put("a", "\ufeff" + "".join(line + gap for line, gap in zip(LINES, gaps, strict=False)) + "end")
    whole = read("a", documents=documents)
    monkeypatch.setattr(parts, "PART", part)
    assert read("a", documents=documents, threads=4) == whole


def test_a_later_part_knows_its_line_numbers(monkeypatch):
    monkeypatch.setattr(parts, "PART", 1000)
    with pytest.raises(ValueError, match="a, line 2001"):
        texts(put("a", b"a b\r\n" * 2000 + b"caf\xe9\n"))


def test_the_result_does_not_depend_on_the_reading_threads():
    for number in range(30):
        put(f"in/{number}", "\n".join(topic_sentences(20, seed=number)))
    results = []
    for threads in (1, 7):
        state, tokens = started_run(trainer(threads=threads), "in")
        results.append((state.corpus.vocabulary.words, tokens.read(0, len(tokens)).tolist()))
    assert results[0] == results[1]
