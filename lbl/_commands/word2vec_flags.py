"""The original word2vec's flags, rewritten as ours."""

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
FLAGS = ("-train", *_RENAMED, *_CHOICES, "-debug", *_REFUSED)


def _one(flag: str, value: str) -> list[str]:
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


def translate(argv: Sequence[str]) -> list[str]:
    ours: list[str] = []
    seen = set()
    words = iter(argv)
    for word in words:
        if word == "--":
            ours += [word, *words]
        elif word in FLAGS:
            if (value := next(words, None)) is None:
                raise UsageError(f"{word} needs a value")
            seen.add(word)
            ours += _one(word, value)
        elif word[:1] == "-" and word[1:2].isalpha() and len(word) > 2:
            # argparse would read -outpu as -o utpu.
            if word in ("-minn", "-maxn"):
                raise UsageError(f"unrecognized argument {word}; give both as --subwords 3,6")
            hint = suggestion(word, FLAGS) or "; a flag's value follows after a space"
            raise UsageError(f"unrecognized argument {word}{hint}")
        else:
            ours.append(word)
    if "-output" in seen and not {"--binary", "--text"} & set(ours):
        ours.insert(0, "--text")
    for theirs, own in (("-cbow", "--model"), ("-alpha", "--optimizer")):
        if theirs in seen and any(word.partition("=")[0] == own for word in argv):
            raise UsageError(f"{theirs} already sets {own}; give only one of them")
    if "-alpha" in seen:
        ours.insert(0, "--optimizer=sgd")
    return ours
