"""The library's threads must give what the strict reader gives, faults included."""

import bz2
import gzip
import zlib

import numpy as np
import pytest

from lbl import LBLError
from lbl._io import blocks, parallel
from lbl._io.compression import decompress
from tests.helpers import put, texts

TEXT = " ".join(map(str, np.random.default_rng(0).integers(0, 999, 60_000))).encode()
PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress}


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 16]) + data[at:][1:]


def outcome(data):
    try:
        return b"".join(data)
    except blocks.Damaged as damage:
        return str(damage)


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(parallel, "BLOCK", 1 << 15)
    monkeypatch.setattr(parallel, "_LEAST", dict.fromkeys(PACKERS, 0))


@pytest.mark.parametrize("kind", PACKERS)
def test_whole_files_need_no_second_reading(kind, monkeypatch):
    monkeypatch.setattr(parallel, "decompress", None)
    put("a", PACKERS[kind](TEXT) + PACKERS[kind](b" end"))
    assert texts("a") == [TEXT.decode() + " end"]


@pytest.mark.parametrize("kind", PACKERS)
def test_padding_is_passed_over_and_any_damage_is_refused(kind):
    long, short = PACKERS[kind](TEXT), PACKERS[kind](b"more")
    padded = [long + bytes(9) + short + bytes(9), PACKERS[kind](b"") + long + short]
    damaged = [long[:cut] for cut in (len(long) // 2, -1, -4, -10)]
    damaged += [long + short[:cut] for cut in (1, 4, 5, 11)] + [long + b"x", long + b"junk" * 9]
    damaged += [flipped(long, len(long) // 2), flipped(long, -3)]
    damaged += [long + flipped(short, at) + short for at in (0, 2, 5 if kind == "bzip2" else 12)]
    if kind == "gzip":  # as a writer that was killed leaves it
        writer = zlib.compressobj(wbits=31)
        damaged.append(writer.compress(TEXT) + writer.flush(zlib.Z_SYNC_FLUSH))
    for data in padded + damaged:
        put("a", data)
        found = outcome(parallel.decompress_on_threads(kind, "a", 2))
        assert found == outcome(decompress(kind, iter([data])))
        assert found == TEXT + b"more" if data in padded else isinstance(found, str)
    with pytest.raises(LBLError, match=kind):
        texts(put("a", damaged[0]))
