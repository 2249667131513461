import gzip
import os
import resource
import subprocess

import pytest

from tests.helpers import command, put, run, trainer


def limit(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer needs more address space")
@pytest.mark.parametrize(
    ("name", "start", "filling"),
    [
        ("a.jsonl", b'{"text": "a"}\n{"text": "', b"word "),
        ("a.csv", b'n,text\n1,"', b"word "),
        ("a.csv", b'n,text\n1,"', b"word " * 50 + b"\n"),
    ],
    ids=["json", "csv line", "csv quote"],
)
def test_a_huge_record_is_refused_under_a_memory_cap(name, start, filling, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    megabyte = gzip.compress(filling * (2**20 // len(filling)))
    put(name, gzip.compress(start) + megabyte * 3000)
    done = run(
        "lbl-train", name, "-o", "v", "--quiet", preexec_fn=limit(resource.RLIMIT_AS, 2 * 10**9)
    )
    assert done.returncode == 1
    assert f"{name}, line 2: the record is over 256 MiB" in done.stderr.decode()


def test_too_many_distinct_tokens(monkeypatch):
    monkeypatch.setattr("lbl._tokens.counts.free_memory", lambda: 4_000_000)
    endless = (range(n, n + 1000) for n in range(0, 10**12, 1000))
    with pytest.raises(MemoryError, match="more distinct tokens than memory holds"):
        trainer().train(endless)


def test_a_full_work_folder():
    put("a", "a b\n" * 500_000), os.mkdir("work")
    full = limit(resource.RLIMIT_FSIZE, 1_000_000)
    done = run("lbl-train", "a", "-o", "v", "--work-dir", "work", "--quiet", preexec_fn=full)
    assert done.returncode == 1
    assert b"cannot keep the token cache in work" in done.stderr and b"--work-dir" in done.stderr
    assert os.listdir("work") == []


def test_a_kill_leaves_no_cache():
    line = command("lbl-train", "-", "-o", "v", "--work-dir", ".", "--quiet")
    with subprocess.Popen(line, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"a b\n" * 2_000_000)
        process.kill()
    assert os.listdir() == []
