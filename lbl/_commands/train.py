"""lbl-train"""

from __future__ import annotations

import argparse
import itertools
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial

from lbl._base.progress import tell
from lbl._commands import demo, shell, word2vec_flags
from lbl._commands.export import Output, export, keeping
from lbl._commands.log import EpochLog
from lbl._commands.plot import Picture, draw_training
from lbl._corpus.corpus import Corpus, text_of
from lbl._engine.architectures import MODELS
from lbl._engine.settings import Settings, check_settings
from lbl._fit import training
from lbl._fit.beginning import count_words
from lbl._fit.checkpoint import Checkpoint
from lbl._fit.request import CHECKPOINT_EVERY, HeldOut, Request
from lbl._fit.training import Result
from lbl._io.locations import transport
from lbl._io.output import files_among
from lbl._mpi import launcher
from lbl._serving.word2vec import write_counts
from lbl._text.options import CorpusOptions
from lbl._trained.model_file import header_of, refuse_unfinished_run

_OUTPUTS = {
    "--save-model": "write the whole model, for lbl-eval, lbl-infer and Model.load",
    "--save-vectors": "write what queries and embed need, for Vectors.load",
    "--save-fasttext": "write fastText's .bin, which keeps the subwords",
    "--save-vocab": "write a `word count` line for each word",
    "--document-vectors": "write d-cbow's document vectors, in the same format",
    "--log": "write a line of JSON for each epoch",
    "--plot": "draw the loss and the position weights; needs the extra lbl[plot]",
}


def _parser() -> shell.Parser:
    parser = shell.Parser(
        "lbl-train",
        usage="lbl-train INPUT... -o VECTORS [options]\n       lbl-train --demo\n"
        "       lbl-train --benchmark",
        description="Train word vectors, and write them in the word2vec format.",
        epilog="Settings with no default shown are tuned for each model. These flags of word2vec "
        f"work too, each with a value: {' '.join(word2vec_flags.FLAGS)}.",
    )
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help=shell.INPUT_HELP)
    add("--demo", action="store_true", help="train on the prose in Python's standard library")
    add(
        "--benchmark",
        action="store_true",
        help="time runs on 1, 2, 4... threads, in about a minute",
    )
    add("--quiet", action="store_true", help="show only warnings and errors")
    add("--read-vocab", metavar="F", help="use exactly the words and counts in this file")
    outputs = parser.add_argument_group("output")
    add = outputs.add_argument
    add("-o", "--output", metavar="VECTORS", help="the word vectors; - is stdout")
    shell.add_formats(outputs)
    add("--vectors", choices=("context", "target", "both"), help="which vectors of vlbl or ivlbl")
    add("--dtype", choices=("float32", "float16"), help="of --save-vectors (default: float32)")
    for flag, help in _OUTPUTS.items():
        add(flag, metavar="F", help=help)
    add = parser.add_argument_group("long runs").add_argument
    add("--checkpoint", metavar="F", help="save the run here: on a timer, a signal, and at its end")
    add(
        "--checkpoint-every",
        metavar="SECONDS",
        type=float,
        help=f"the timer (default: {CHECKPOINT_EVERY})",
    )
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
    add("--freeze", action="store_true", help="keep the words from either of those as they are")
    parser.add_options("settings", Settings)
    parser.add_options("reading", CorpusOptions)
    parser.add_transport()
    return parser


def _train_as_launched(argv: Sequence[str]) -> None:
    """The ranks meet first, so that even a wrong flag is reported once."""
    flags = set(itertools.takewhile(lambda word: word != "--", argv))
    if "--mpi" not in flags or flags & {"-h", "--help", "--version"}:
        _train(argv, training.train, leads=True)
        return
    cluster = launcher.join()
    try:
        with cluster:
            _train(argv, cluster.train, cluster.leads)
    except BaseException as error:
        if cluster.leads:
            raise
        raise shell.Echo from error


def _train(argv: Sequence[str], train: Callable[[Request], Result], leads: bool) -> None:
    """Only the process that `leads` writes anything."""
    parser = _parser()
    args = parser.parse(word2vec_flags.translate(argv))
    if args.benchmark:
        _benchmark(parser, args)
        return
    with transport(args.transport_params):
        _train_with(parser, args, train, leads)


def _benchmark(parser: shell.Parser, args: argparse.Namespace) -> None:
    from lbl._commands import benchmark

    given = {name for name, value in vars(args).items() if value not in (None, False, [])}
    if given - {"benchmark", "threads", "work_dir", "quiet"}:
        parser.error("--benchmark brings its own text, and takes only --threads and --work-dir")
    settings = check_settings(shell.given(args, Settings))
    for line in benchmark.report(settings.threads, settings.work_dir):
        print(line, flush=True)


def _train_with(
    parser: shell.Parser, args: argparse.Namespace, train: Callable[[Request], Result], leads: bool
) -> None:
    settings, options = shell.given(args, Settings), shell.given(args, CorpusOptions)
    if args.demo:
        if args.inputs:
            parser.error("--demo brings its own text, and takes no INPUT")
        args.output = args.output or demo.OUTPUT
        args.inputs, settings, options = (
            [demo.texts()],
            demo.SETTINGS | settings,
            demo.OPTIONS | options,
        )
    outputs = {flag: getattr(args, flag[2:].replace("-", "_")) for flag in ("--output", *_OUTPUTS)}
    if not args.inputs:
        parser.error("name at least one INPUT, or try --demo")
    results = (
        args.output,
        args.save_model,
        args.save_vectors,
        args.save_fasttext,
        args.save_vocab,
        args.document_vectors,
    )
    if not any(results):
        parser.error("name the file for the vectors with -o")
    if args.read_vocab and args.max_vocab:
        parser.error("--read-vocab fixes the vocabulary, so --max-vocab cannot apply")
    if args.dtype and not args.save_vectors:
        parser.error("--dtype needs --save-vectors")
    if args.checkpoint_every is not None and args.checkpoint is None:
        parser.error("--checkpoint-every needs --checkpoint")

    if not args.mpi and (count := launcher.launched()) and count[0] > 1:
        warnings.warn(
            f"this is one of {count[0]} copies ({count[1]}), and each trains a model of its own; "
            "add --mpi to train one together",
            RuntimeWarning,
            stacklevel=1,
        )

    checked = check_settings(settings)
    corpus, plot, log = Corpus(*args.inputs, **options), None, None
    if leads:
        _check_kind(checked, args)
        plot, log = args.plot and Picture(args.plot), args.log and EpochLog(args.log)
        shell.check_files(args, outputs | {"--checkpoint": args.checkpoint}, corpus.sources)
        if args.save_model:
            refuse_unfinished_run(args.save_model)
        for flag in ("--output", "--document-vectors"):
            shell.warn_of_misleading_name(flag, outputs[flag])
    validation = Corpus(*args.validation, **options) if args.validation else None
    every = CHECKPOINT_EVERY if args.checkpoint_every is None else args.checkpoint_every
    request = Request(
        settings=checked,
        text=text_of(corpus),
        named=frozenset(settings),
        progress=not args.quiet,
        vocabulary=args.read_vocab,
        callbacks=[log] if log else [],
        validation=HeldOut.of(validation),
        checkpoint=None if args.checkpoint is None else Checkpoint(args.checkpoint, every),
        resume=args.resume,
        continue_from=args.continue_from,
        init_vectors=args.init_vectors,
        freeze=args.freeze,
        words_only=not (
            args.save_model or args.save_vectors or args.checkpoint or args.document_vectors
        ),
        step_guard=lambda model: keeping(lambda: Result(model(), None)) if leads else nullcontext(),
    )
    others = [name for flag, name in outputs.items() if flag != "--save-vocab"]
    if not (any(others) or args.checkpoint or args.validation or args.mpi):
        with shell.telling(args.quiet):
            vocabulary, rules = count_words(request)
            write_counts(args.save_vocab, vocabulary.words, vocabulary.counts, rules)
        if not args.quiet:
            tell(f"wrote the counts of {len(vocabulary):,} words, and trained nothing")
        return
    with shell.telling(args.quiet):
        result = train(request)
    if not leads:
        return
    with keeping(lambda: result):
        summary = _export(result, args, log, plot)
    if not args.quiet:
        tell(summary)
    if args.demo and args.output != "-":
        print(demo.neighbours(result.model), flush=True)


def _check_kind(settings: Settings, args: argparse.Namespace) -> None:
    """Whether the model will have the vectors that are asked for."""
    kind = settings.kind
    if args.continue_from and not args.model and (args.vectors or args.document_vectors):
        resumes = args.resume and files_among(args.checkpoint)
        header = header_of(args.checkpoint if resumes else args.continue_from)
        if (name := header.get("settings", {}).get("model")) not in MODELS:
            return  # loading it will say what is wrong
        kind = MODELS[name]
    kind.check_vectors(args.vectors)
    if args.save_fasttext is not None:
        kind.check_one_matrix(args.vectors)
        if args.subwords is None and not args.continue_from:
            warnings.warn(
                "without --subwords, fastText's file will have no vectors for unknown words",
                RuntimeWarning,
                stacklevel=1,
            )
    if args.document_vectors is not None:
        kind.check_documents()


def _export(
    result: Result, args: argparse.Namespace, log: EpochLog | None, plot: Picture | None
) -> str:
    model = result.model
    vectors: list[Output] = [
        (args.output, partial(model.save_word2vec_format, binary=args.binary, kind=args.vectors)),
        (
            args.save_vectors,
            partial(model.save_vectors, dtype=args.dtype or "float32", kind=args.vectors),
        ),
        (args.save_fasttext, partial(model.save_fasttext_format, kind=args.vectors)),
        (args.document_vectors, partial(model.save_document_vectors, binary=args.binary)),
    ]
    extras: list[Output] = [(args.save_vocab, model.save_counts)]
    if log:
        extras.append((args.log, lambda _: log.write(model)))
    if plot:
        extras.append((args.plot, lambda _: draw_training(plot, model)))
    return export(result, args.save_model, vectors, extras)


def main(argv: Sequence[str] | None = None) -> int:
    return shell.run("lbl-train", _train_as_launched, argv)
