import subprocess
import sys
from pathlib import Path

import pytest

from lbl import Corpus, LBLError, Trainer
from lbl._commands.train import main
from tests.helpers import QUICK, put, topic_sentences, trainer


def test_a_quoted_value_is_cut_short():
    long = topic_sentences(900)
    for call in (
        lambda: Trainer(dim=long),
        lambda: Corpus("a", format=" ".join(long)),
        lambda: Trainer(long),
    ):
        with pytest.raises(LBLError) as caught:
            call()
        assert len(str(caught.value)) < 300
    assert "Trainer().train(text)" in str(caught.value)


def test_the_hint_for_alpha_names_the_optimizer():
    with pytest.raises(LBLError, match="optimizer='sgd'"):
        Trainer(alpha=0.025)


@pytest.mark.parametrize(
    ("flag", "hint"),
    [
        ("--size", "'--dim'"),
        ("--workers", "'--threads'"),
        ("--negative", "'--noise'"),
        ("--min_count", "'--min-count'"),
        ("--lower", "'--lowercase'"),
        ("--alpha", "--optimizer sgd"),
        ("--verbose", "--verbose (see"),
    ],
)
def test_a_mistyped_flag(flag, hint, capsys):
    assert main(["a", "-o", "v", flag]) == 2
    assert hint in capsys.readouterr().err


def test_names_do_not_steer_the_terminal(capsys):
    put("in/\x1b[2J\nforged", b"caf\xe9 a\n" * 9)
    assert main(["in", "-o", "\x1b]0;v", "--errors", "repair", *QUICK]) == 0
    assert main(["in", "-o", "v", "--errors", "strict"]) == 1
    printed = capsys.readouterr().err
    assert "\x1b" not in printed and "\nforged" not in printed and r"\x1b[2J\nforged" in printed


@pytest.mark.parametrize("name", ["model.lbl", "vectors.npy.gz"])
def test_a_name_that_suggests_another_format(name, corpus, capsys):
    assert main([str(corpus), "-o", name, *QUICK]) == 0
    assert "--save-model" in capsys.readouterr().err


def test_save_vocab_alone_only_counts(capsys):
    assert main(["-train", str(put("a", "b\na\nb\n")), "-save-vocab", "n", "-min-count", "1"]) == 0
    assert Path("n").read_text() == "b 2\na 1\n" and "training" not in capsys.readouterr().err


def test_inputs_after_two_dashes(capsys):
    put("--odd", "a b\n"), put("-size", "c d\n")
    assert main(["-o", "v", *QUICK, "--", "--odd", "-size"]) == 0
    assert Path("v").read_text().startswith("4 12")
    assert "100% of the run" in capsys.readouterr().err


def test_gensim_would_take_an_integer_token_for_a_row():
    with pytest.warns(UserWarning, match="row's number"):
        trainer().train([[17, 4, 4]]).to_gensim()


def test_ctrl_c_during_the_imports():
    code = """if True:
        import sys
        class Interrupt:
            def find_spec(self, name, *_):
                if name == "numpy":
                    raise KeyboardInterrupt
        sys.meta_path.insert(0, Interrupt())
        from lbl._commands.entry import train
        sys.exit(train())
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (130, b"lbl-train: interrupted\n")
