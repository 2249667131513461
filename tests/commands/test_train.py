import os
import re
import select
import shlex
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from lbl import Model
from lbl._commands import benchmark
from lbl._commands.train import main
from lbl._engine import _kernels
from lbl._engine.plan import instruction_set
from tests.from_gensim import KeyedVectors
from tests.helpers import QUICK, command, put, run, started, trainer


def load(name, binary=False):
    return KeyedVectors.load_word2vec_format(name, binary=binary).vectors


def test_the_command_gives_what_the_library_gives(corpus, capsys):
    flags = ["--model", "D-CBOW", "--window", "3,1", "--no-share-noise", "--save-vocab", "n"]
    assert main([*QUICK, str(corpus), "-o", "v.bin", *flags, "--document-vectors", "d.txt"]) == 0
    model = trainer("d-cbow", window=(3, 1), share_noise=False).train(corpus)
    assert np.array_equal(load("v.bin", binary=True), model.vectors())
    assert np.array_equal(load("d.txt"), model.document_vectors)
    assert len(Path("n").read_bytes().splitlines()) == 18
    out, err = capsys.readouterr()
    assert out == "" and "\r" not in err
    assert "read 300 documents and 3,600 words" in err and "words/s" in err


def test_word2vecs_own_flags(corpus, capsys):
    line = (
        f"-train {corpus} -output v.bin -size 12 -window 2 -sample 0 -negative 3 -threads 1 "
        "-iter 2 -min-count 1 -alpha 0.05 -cbow 0 -hs 0 -classes 0 -debug 0 -save-vocab n"
    ).split()
    expected = trainer("skip-lbl", window=2, noise=3, optimizer="sgd", lr=0.05).train(corpus)
    assert main(line) == 0
    assert np.array_equal(load("v.bin"), expected.vectors())
    assert main([*line[:-2], "-binary", "1", "-read-vocab", "n"]) == 0
    assert np.array_equal(load("v.bin", binary=True), expected.vectors())
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("in -o v --dim 0", 2, "dim must be"),
        ("in -o v --dim ten", 2, "--dim"),
        ("in -o v --epoch 3", 2, "did you mean '--epochs'"),
        ("in -o v -thread 3", 2, "did you mean '-threads'"),
        ("in -o v -negative 0 -hs 1", 2, "-hs 1 is not supported"),
        ("in -o v -classes 50", 2, "-classes 50 is not supported"),
        ("in -o v --vectors both", 2, "one vector for each word"),
        ("in -o v --document-vectors d", 2, "d-cbow"),
        ("in -o v --save-vocab ./v", 2, "both name"),
        ("in -o v -cbow 1 --model d-cbow", 2, "only one"),
        ("in -o v.zip", 2, ".gz"),
        ("in -o - --save-vocab /dev/stdout", 2, "both name"),
        ("in", 2, "-o"),
        ("in -o v --resume", 2, "needs a checkpoint"),
        ("in -o v --checkpoint-every 5", 2, "needs --checkpoint"),
        ("in -o v --checkpoint c --checkpoint-every -1", 2, "checkpoint_every"),
        ("in -o v --checkpoint v", 2, "both name"),
        ("in -o v --plot p.doc", 2, ".png"),
        ("in -o v --log absent/l", 1, "no folder"),
        ("in -o v --validation absent", 1, "no file 'absent'"),
        ("in -o v --continue-from absent", 1, "absent"),
        ("in -o v --init-vectors link --log texts/a.txt", 2, "also an input"),
        ("in -o link --continue-from texts/a.txt", 2, "also an input"),
        ("-o v", 2, "INPUT"),
        ("in absent.txt -o v", 1, "no file 'absent.txt'"),
        ("in absent*.txt -o v", 1, "no file matches"),
        ("in -o absent/v", 1, "no folder"),
        ("in -o texts", 1, "is a folder"),
        ("in -o v --work-dir absent", 1, "work_dir"),
        ("in -o v --read-vocab absent", 1, "absent"),
        ("in -o http://localhost/v", 2, "only for reading"),
        ("in texts/a.txt -o texts/a.txt", 2, "also an input"),
        ("in texts/a.txt -o link", 2, "also an input"),
        ("in texts -o texts/v.bin", 2, "rerun"),
        ("in texts/*.txt -o texts/v.txt", 2, "rerun"),
        ("in **/*.txt -o v.txt", 2, "rerun"),
        ("in tex* -o v --save-vocab texts/n", 2, "rerun"),
    ],
)
def test_refusals_come_before_any_reading(line, status, message, capsys, monkeypatch):
    put("in", "a b")
    os.symlink(put("texts/a.txt", "a b"), "link")
    monkeypatch.setattr("lbl._corpus.reader.Reader.read", lambda *_: pytest.fail("it was read"))
    assert main(line.split()) == status
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert sorted(os.listdir()) == ["in", "link", "texts"] and os.listdir("texts") == ["a.txt"]


def test_an_output_beside_the_inputs_is_fine():
    put("texts/a.txt", "a b")
    assert main(["texts/*.txt", "-o", "texts/v.bin", *QUICK]) == 0


def test_standard_input_to_standard_output(corpus):
    done = run("lbl-train", "-", "-o", "-", "--quiet", *QUICK, input=corpus.read_bytes())
    assert (done.returncode, done.stderr) == (0, b"")
    assert np.array_equal(load(put("v", done.stdout)), trainer().train(corpus).vectors())


def test_a_redirected_input_is_not_overwritten(corpus):
    with corpus.open() as file:
        assert run("lbl-train", "-", "-o", corpus, stdin=file).returncode == 2
    with corpus.open("a") as file:
        assert subprocess.call(command("lbl-train", corpus, "-o", "-"), stdout=file) == 2


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_broken_log_costs_nothing(redirection, corpus):
    line = shlex.join(command("lbl-train", corpus, "-o", "-", *QUICK))
    assert subprocess.call(f"{line} {redirection} >v", shell=True) == 0
    assert load("v").shape == (18, 12)


def test_a_stalled_pipe_does_not_hold_up_a_signal(corpus):
    os.mkfifo("pipe.gz")
    line = command("lbl-train", corpus, "-o", "pipe.gz", *QUICK, "--dim", 4000, "--quiet")
    with open("pipe.gz", "rb+", buffering=0) as pipe, started(line) as process:
        while not select.select([pipe], [], [], 0.1)[0]:
            assert process.poll() is None
        process.terminate()
        assert process.wait(60) == 143


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_one_line_and_the_model_is_kept(corpus, capsys):
    line = [str(corpus), "-o", "/dev/full", "--save-vocab", "n", "--work-dir", ".", *QUICK]
    for more in ([], ["--save-model", "kept"], ["--checkpoint", "kept"]):
        assert main([*line, *more, "--quiet"]) == 1
        (error,) = capsys.readouterr().err.splitlines()
        assert "/dev/full: No space left" in error and re.search(r"wrote (kept, )?n;", error)
        kept = re.search(r"model is in (\S+),", error)[1]
        assert np.array_equal(Model.load(kept).vectors(), trainer().train(corpus).vectors())
        os.remove(kept)
    assert sorted(os.listdir()) == ["corpus.txt", "n"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_lost_log_needs_no_rescue(corpus):
    assert main([str(corpus), "-o", "v", "--log", "/dev/full", "--work-dir", ".", *QUICK]) == 1
    assert sorted(os.listdir()) == ["corpus.txt", "v"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("stage", ["reading", "training"])
def test_signals_stop_the_run_and_leave_nothing(stage, number, corpus):
    line = command("lbl-train", "-", "-o", "v", "--epochs", 10**8, "--work-dir", ".")
    with started(line, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(corpus.read_bytes() * 100)
        process.stdin.flush()
        if stage == "training":
            process.stdin.close()
        assert any(said.startswith(stage.encode()) for said in process.stderr)
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert b"Traceback" not in process.stderr.read()
    assert os.listdir() == ["corpus.txt"]


def test_the_version_names_the_instruction_set(monkeypatch):
    monkeypatch.delenv("LBL_SIMD", raising=False)
    assert _kernels.supported()[0].encode() in run("lbl-train", "--version").stdout
    monkeypatch.setenv("LBL_SIMD", "baseline")
    assert b"baseline" in run("lbl-train", "--version").stdout
    monkeypatch.setenv("LBL_SIMD", "mmx")
    assert run("lbl-train", "--version").returncode == 2


def test_the_demo(capsys):
    assert main(["--demo", "--epochs", "2"]) == 0
    assert len(load("demo-vectors.txt")) > 2000
    assert "file: " in capsys.readouterr().out


def test_the_benchmark_prints_a_row_for_each_number_of_threads(monkeypatch, capsys):
    monkeypatch.setattr(benchmark, "WORDS", 100_000)
    assert main(["--benchmark", "--threads", "3", "--work-dir", "."]) == 0
    lines = capsys.readouterr().out.splitlines()
    rows = [line.strip("| ").split("|") for line in lines if line.startswith("|")][2:]
    assert [int(row[0]) for row in rows] == [1, 2, 3] and instruction_set() in lines[1]
    assert all(float(cell) > 0 for row in rows for cell in row) and not list(Path().iterdir())
    assert main(["--benchmark", "corpus.txt"]) == 2
