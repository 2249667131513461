"""The original word2vec's flags, rewritten as lbl-train's."""

from __future__ import annotations

from collections.abc import Sequence

from lbl._base.errors import UsageError, suggestion

_RENAMED = {
    "-output": "--output",
    "-size": "--dim",
    "-window": "--window",
    "-sample": "--sample",
    "-negative": "--noise",
    "-threads": "--threads",
    "-iter": "--epochs",
    "-min-count": "--min-count",
    "-alpha": "--lr",
    "-save-vocab": "--save-vocab",
    "-read-vocab": "--read-vocab",
}
_CHOICES = {
    "-binary": {"0": ["--text"], "1": ["--binary"]},
    "-cbow": {"0": ["--model=skip-lbl"], "1": ["--model=cbow-lbl"]},
}
_REFUSED = {
    "-hs": "there is no hierarchical softmax; use -hs 0 and -negative 10",
    "-classes": "there is no clustering; use -classes 0 and cluster the vectors",
}
_ALSO_SETS = {"-cbow": "--model", "-alpha": "--optimizer"}
FLAGS = ("-train", *_RENAMED, *_CHOICES, "-debug", *_REFUSED)


def _in_our_words(flag: str, value: str) -> list[str]:
    if flag == "-train":
        return [value]
    if flag in _RENAMED:
        return [f"{_RENAMED[flag]}={value}"]
    if flag == "-debug":
        return ["--quiet"] if value == "0" else []
    if flag in _REFUSED:
        if value != "0":
            raise UsageError(f"{flag} {value} is not supported: {_REFUSED[flag]}")
        return []
    if value not in _CHOICES[flag]:
        raise UsageError(f"{flag} takes 0 or 1, not {value!r}")
    return _CHOICES[flag][value]


def _refuse_unknown_flag(word: str) -> None:
    """Refuses several letters after one hyphen, since argparse would read -outpu as -o utpu."""
    if not (len(word) > 2 and word[0] == "-" and word[1].isalpha()):
        return
    if word in ("-minn", "-maxn"):
        raise UsageError(f"unrecognized argument {word}; give both as --subwords 3,6")
    hint = suggestion(word, FLAGS) or "; a flag's value follows after a space"
    raise UsageError(f"unrecognized argument {word}{hint}")


def _refuse_conflicts(their_flags: set[str], argv: Sequence[str]) -> None:
    all_flags = {word.partition("=")[0] for word in argv}
    for theirs, ours in _ALSO_SETS.items():
        if theirs in their_flags and ours in all_flags:
            raise UsageError(f"{theirs} already sets {ours}; give only one of them")


def translate(argv: Sequence[str]) -> list[str]:
    """Returns the command line with lbl-train's own flags in the place of word2vec's."""
    ours: list[str] = []
    their_flags = set()
    words = iter(argv)
    for word in words:
        if word == "--":
            ours += [word, *words]
        elif word in FLAGS:
            if (value := next(words, None)) is None:
                raise UsageError(f"{word} needs a value")
            their_flags.add(word)
            ours += _in_our_words(word, value)
        else:
            _refuse_unknown_flag(word)
            ours.append(word)
    _refuse_conflicts(their_flags, argv)
    if "-output" in their_flags and not {"--binary", "--text"} & set(ours):
        ours.insert(0, "--text")  # word2vec's default, whatever the file's name
    if "-alpha" in their_flags:
        ours.insert(0, "--optimizer=sgd")
    return ours
