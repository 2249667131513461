import subprocess
from pathlib import Path

import pytest

from lbl import Model, PreparedCorpus
from lbl._commands.prepare import main
from tests.helpers import QUICK, command, put, run, started


def test_the_file_and_the_tokens():
    put("a.txt", "The ferry, at last.\n\n" + "Fog " * 400_000 + "\n")
    assert main(["a.txt", "-o", "c", "--tokens", "t", "--tokenizer", "words", "--lowercase"]) == 0
    expected = ["the ferry , at last .", "", " ".join(["fog"] * 400_000)]
    assert Path("t").read_text().splitlines() == expected
    assert [" ".join(tokens) for tokens in PreparedCorpus.load("c")] == expected
    assert main(["c", "--tokens", "again"]) == 0
    assert Path("again").read_text() == Path("t").read_text()


def test_it_can_be_piped_into_training(corpus):
    prepared = run("lbl-prepare", corpus, "-o", "-", "--lowercase", check=True).stdout
    run("lbl-train", "-", "--save-model", "m", *QUICK, input=prepared, check=True)
    assert "CAT" in Model.load("m")


def test_show_prints_ids_and_stops_before_a_later_fault(capfd):
    put("a.jsonl", '{"id": "x 1", "text": "a b"}\n{"id": "y", "text": "c"}\nbroken\n')
    assert main(["a.jsonl", "--id-field", "id", "--show", "2"]) == 0
    assert capfd.readouterr().out == "x%201\ta b\ny\tc\n"
    assert main(["a.jsonl", "--show", "3"]) == 1


def test_show_does_not_read_the_rest():
    with started(["yes", "a b"], stdout=subprocess.PIPE) as endless:
        line = command("lbl-prepare", "-", "--show", 2, "--quiet")
        assert subprocess.check_output(line, stdin=endless.stdout, timeout=60) == b"a b\na b\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "say what to do"),
        (["-o", "a.txt"], "also an input"),
        (["-o", "c", "--tokens", "c"], "both name"),
        (["--show", "0"], "--show must be"),
    ],
)
def test_a_wrong_call(flags, message, capsys):
    put("a.txt", "a b")
    assert main(["a.txt", *flags]) == 2
    assert message in capsys.readouterr().err
