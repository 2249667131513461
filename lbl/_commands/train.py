"""lbl-train"""

from __future__ import annotations

import argparse
import itertools
import warnings
from collections.abc import Sequence
from functools import partial

from lbl import _demo
from lbl._commands import shell, word2vec_flags
from lbl._commands.export import Output, export
from lbl._commands.log import EpochLog
from lbl._commands.plot import Plot
from lbl._corpus import Corpus
from lbl._files.model_file import header_of
from lbl._files.output import check_outputs, files_among
from lbl._model import Model
from lbl._models import MODELS
from lbl._mpi import launcher
from lbl._progress import tell
from lbl._reading.options import CorpusOptions
from lbl._settings import Settings
from lbl._team import Team
from lbl._trainer import Trainer

_OUTPUTS = {
    "--save-model": "write the whole model, for lbl-eval, lbl-infer and Model.load",
    "--save-vocab": "write a `word count` line for each word",
    "--document-vectors": "write d-cbow's document vectors, in the same format",
    "--log": "write a line of JSON for each epoch",
    "--plot": "draw the loss and the position weights; needs the extra lbl[plot]",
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
    shell.add_formats(outputs)
    add("--vectors", choices=("context", "target", "both"), help="which vectors of vlbl or ivlbl")
    for flag, help in _OUTPUTS.items():
        add(flag, metavar="F", help=help)
    add = parser.add_argument_group("long runs").add_argument
    add("--checkpoint", metavar="F", help="save the run here: on a timer, a signal, and at its end")
    add("--checkpoint-every", metavar="SECONDS", type=float, help="the timer (default: 600)")
    add("--resume", action="store_true", help="go on from the checkpoint, if there is one yet")
    add(
        "--validation",
        metavar="INPUT",
        action="append",
        help="report the loss on this text after each epoch",
    )
    add("--mpi", action="store_true", help="train on all the ranks that mpirun or srun started")
    add("--continue-from", metavar="F", help="train this saved model further, on new text")
    add("--init-vectors", metavar="F", help="start from the vectors in this word2vec file")
    parser.add_options("settings", Settings)
    parser.add_options("reading", CorpusOptions)
    return parser


def _train_as_launched(argv: Sequence[str]) -> None:
    """The team comes first, so that even a wrong flag is reported once."""
    flags = set(itertools.takewhile(lambda word: word != "--", argv))
    if "--mpi" not in flags or flags & {"-h", "--help", "--version"}:
        _train(argv, Team())
        return
    team = launcher.join(whole_model=False)
    try:
        with team:
            _train(argv, team)
    except BaseException as error:
        if team.leads:
            raise
        raise shell.Echo from error


def _train(argv: Sequence[str], team: Team) -> None:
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
    if not (args.output or args.save_model or args.save_vocab or args.document_vectors):
        parser.error("name the file for the vectors with -o")
    if args.read_vocab and args.max_vocab:
        parser.error("--read-vocab fixes the vocabulary, so --max-vocab cannot apply")
    if args.checkpoint_every is not None and args.checkpoint is None:
        parser.error("--checkpoint-every needs --checkpoint")

    if not args.mpi and (count := launcher.launched()) and count[0] > 1:
        warnings.warn(
            f"this is one of {count[0]} copies ({count[1]}), and each trains a model of its own; "
            "add --mpi to train one together",
            RuntimeWarning,
            stacklevel=1,
        )

    trainer = Trainer(progress=not args.quiet, comm=team, **settings)
    corpus, plot, log = Corpus(*args.inputs, **options), None, None
    if team.leads:
        _check_kind(trainer, args)
        plot, log = args.plot and Plot(args.plot), args.log and EpochLog(args.log)
        _check_outputs(outputs | {"--checkpoint": args.checkpoint}, corpus, args)
    args.validation = args.validation and Corpus(*args.validation, **options)
    names = ("validation", "checkpoint", "checkpoint_every", "resume", "continue_from")
    passed = {name: getattr(args, name) for name in (*names, "init_vectors")}
    with shell.telling(args.quiet):
        model = trainer.train(
            corpus,
            vocabulary=args.read_vocab,
            callbacks=[log] if log else [],
            **{name: value for name, value in passed.items() if value is not None},
        )
    if not team.leads:
        return
    summary = _export(model, args, log, plot)
    if not args.quiet:
        tell(summary)
    if args.demo and args.output != "-":
        print(_demo.neighbours(model), flush=True)


def _check_outputs(
    outputs: dict[str, str | None], corpus: Corpus, args: argparse.Namespace
) -> None:
    check_outputs(
        outputs, [*corpus.sources, *filter(None, [args.read_vocab]), *(args.validation or ())]
    )
    # A start may be replaced only by its own kind, when that is whole.
    for start, successor in ((args.continue_from, "--save-model"), (args.init_vectors, "--output")):
        if files_among(start):
            check_outputs(outputs | {successor: None}, [start])


def _check_kind(trainer: Trainer, args: argparse.Namespace) -> None:
    """Whether the model will have the vectors that are asked for."""
    kind = trainer.settings.kind
    if args.continue_from and not args.model and (args.vectors or args.document_vectors):
        resumes = args.resume and files_among(args.checkpoint)
        header = header_of(args.checkpoint if resumes else args.continue_from)
        if (name := header.get("settings", {}).get("model")) not in MODELS:
            return  # loading it will say what is wrong
        kind = MODELS[name]
    kind.check_vectors(args.vectors)
    if args.document_vectors is not None:
        kind.check_documents()


def _export(model: Model, args: argparse.Namespace, log: EpochLog | None, plot: Plot | None) -> str:
    vectors: list[Output] = [
        (args.output, partial(model.save_word2vec_format, binary=args.binary, kind=args.vectors)),
        (args.document_vectors, partial(model.save_document_vectors, binary=args.binary)),
    ]
    extras: list[Output] = [(args.save_vocab, model.save_counts)]
    if log:
        extras.append((args.log, lambda _: log.write(model)))
    if plot:
        extras.append((args.plot, lambda _: plot.write(model)))
    return export(model, args.save_model, vectors, extras)


def main(argv: Sequence[str] | None = None) -> int:
    return shell.run("lbl-train", _train_as_launched, argv)
