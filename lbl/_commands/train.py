"""lbl-train"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from lbl import _demo
from lbl._commands import shell, word2vec_flags
from lbl._corpus import Corpus
from lbl._errors import FileError
from lbl._files.output import check_outputs
from lbl._locations import shown
from lbl._model import Model
from lbl._progress import tell
from lbl._reading.options import CorpusOptions
from lbl._settings import Settings
from lbl._trainer import Trainer

_OUTPUTS = {
    "--save-model": "write the whole model, for lbl-eval and Model.load",
    "--save-vocab": "write a `word count` line for each word",
    "--document-vectors": "write d-cbow's document vectors, in the same format",
}


def _parser() -> shell.Parser:
    parser = shell.Parser(
        "lbl-train",
        usage="lbl-train INPUT... -o VECTORS [options]\n       lbl-train --demo",
        description="Train word vectors, and write them in the word2vec format.",
        epilog="Settings with no default shown are tuned for each model. These flags of word2vec "
        f"work too, each with a value: {' '.join(word2vec_flags.FLAGS)}.",
    )
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="a file, folder, glob, URL, or - for stdin")
    add("--demo", action="store_true", help="train on the prose in Python's standard library")
    add("--quiet", action="store_true", help="show only warnings and errors")
    add("--read-vocab", metavar="F", help="use exactly the words and counts in this file")
    outputs = parser.add_argument_group("output")
    add = outputs.add_argument
    add("-o", "--output", metavar="VECTORS", help="the word vectors; - is stdout")
    formats = outputs.add_mutually_exclusive_group().add_argument
    formats("--binary", action="store_const", const=True, help="the default for names with .bin")
    formats(
        "--text", action="store_const", const=False, dest="binary", help="the default otherwise"
    )
    add("--vectors", choices=("context", "target", "both"), help="which vectors of vlbl or ivlbl")
    for flag, help in _OUTPUTS.items():
        add(flag, metavar="F", help=help)
    parser.add_options("settings", Settings)
    parser.add_options("reading", CorpusOptions)
    return parser


def _train(argv: Sequence[str]) -> None:
    parser = _parser()
    args = parser.parse(word2vec_flags.translate(argv))
    settings, options = shell.given(args, Settings), shell.given(args, CorpusOptions)
    if args.demo:
        if args.inputs:
            parser.error("--demo brings its own text, and takes no INPUT")
        args.output = args.output or _demo.OUTPUT
        args.inputs, settings, options = (
            [_demo.texts()],
            _demo.SETTINGS | settings,
            _demo.OPTIONS | options,
        )
    outputs = {flag: getattr(args, flag[2:].replace("-", "_")) for flag in ("--output", *_OUTPUTS)}
    if not args.inputs:
        parser.error("name at least one INPUT, or try --demo")
    if all(name is None for name in outputs.values()):
        parser.error("name the file for the vectors with -o")
    if args.read_vocab and args.max_vocab:
        parser.error("--read-vocab fixes the vocabulary, so --max-vocab cannot apply")

    trainer = Trainer(progress=not args.quiet, **settings)
    trainer.settings.kind.check_vectors(args.vectors)
    if args.document_vectors is not None:
        trainer.settings.kind.check_documents()
    corpus = Corpus(*args.inputs, **options)
    check_outputs(outputs, [*corpus.sources, *filter(None, [args.read_vocab])])
    with shell.telling(args.quiet):
        model = trainer.train(corpus, vocabulary=args.read_vocab)
    _export(model, outputs, args)
    if args.demo and args.output != "-":
        print(_demo.neighbours(model), flush=True)


def _export(model: Model, outputs: Mapping[str, str | None], args: argparse.Namespace) -> None:
    """One output that fails does not cost the others."""
    writers: dict[str, Callable[[str], None]] = {
        "--save-model": model.save,  # first, as all else can be had from it
        "--output": partial(model.save_word2vec_format, binary=args.binary, kind=args.vectors),
        "--document-vectors": partial(model.save_document_vectors, binary=args.binary),
        "--save-vocab": model.save_counts,
    }
    written, failures = [], []
    for flag, write in writers.items():
        if name := outputs[flag]:
            try:
                write(name)
                written.append("standard output" if name == "-" else shown(name))
            except FileError as error:
                failures.append(str(error))
    summary = [f"wrote {', '.join(written)}"] if written else []
    if failures:
        raise FileError(None, "; ".join(failures + summary))
    if not args.quiet:
        tell(*summary)


def main(argv: Sequence[str] | None = None) -> int:
    return shell.run("lbl-train", _train, argv)
