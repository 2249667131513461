"""lbl-train: trains a model on text, and writes its vectors."""

from __future__ import annotations

import argparse
import itertools
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

from lbl._base.progress import tell
from lbl._commands import demo, flags, shell, word2vec_flags
from lbl._commands.export import Output, export, keeping
from lbl._commands.log import EpochLog
from lbl._commands.outputs import check_files, warn_of_misleading_name
from lbl._commands.plot import Picture
from lbl._commands.plot_training import draw_training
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
from lbl._model.model import Model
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
Train = Callable[[Request], Result]


class _Reports(NamedTuple):
    """What --plot and --log ask for."""

    picture: Picture | None = None
    log: EpochLog | None = None


def _parser() -> flags.Parser:
    parser = flags.Parser(
        "lbl-train",
        usage="lbl-train INPUT... -o VECTORS [options]\n       lbl-train --demo\n"
        "       lbl-train --benchmark",
        description="Train word vectors, and write them in the word2vec format.",
        epilog="Settings with no default shown are tuned for each model. These flags of word2vec "
        f"work too, each with a value: {' '.join(word2vec_flags.FLAGS)}.",
    )
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help=flags.INPUT_HELP)
    add("--demo", action="store_true", help="train on the prose in Python's standard library")
    add(
        "--benchmark",
        action="store_true",
        help="time runs on 1, 2, 4... threads, in about a minute",
    )
    add("--quiet", action="store_true", help="show only warnings and errors")
    add("--read-vocab", metavar="F", help="use exactly the words and counts in this file")
    _add_outputs(parser.add_argument_group("output"))
    _add_flags_for_long_runs(parser.add_argument_group("long runs"))
    parser.add_options("settings", Settings)
    parser.add_options("reading", CorpusOptions)
    parser.add_transport()
    return parser


def _add_outputs(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("-o", "--output", metavar="VECTORS", help="the word vectors; - is stdout")
    flags.add_formats(group)
    add("--vectors", choices=("context", "target", "both"), help="which vectors of vlbl or ivlbl")
    add("--dtype", choices=("float32", "float16"), help="of --save-vectors (default: float32)")
    for flag, help in _OUTPUTS.items():
        add(flag, metavar="F", help=help)


def _add_flags_for_long_runs(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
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


def _train_as_launched(argv: Sequence[str]) -> None:
    """Under --mpi the ranks meet before they parse, so that even a wrong flag is reported once."""
    words = set(itertools.takewhile(lambda word: word != "--", argv))
    if "--mpi" not in words or words & {"-h", "--help", "--version"}:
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


def _train(argv: Sequence[str], train: Train, leads: bool) -> None:
    """Only the process that `leads` writes anything."""
    parser = _parser()
    args = parser.parse(word2vec_flags.translate(argv))
    if args.benchmark:
        _benchmark(parser, args)
        return
    with transport(args.transport_params):
        if args.demo:
            _fill_in_demo(parser, args)
        _check_flags(parser, args)
        _warn_of_separate_copies(args)
        _train_with(args, train, leads)


def _benchmark(parser: flags.Parser, args: argparse.Namespace) -> None:
    from lbl._commands import benchmark

    given = {name for name, value in vars(args).items() if value not in (None, False, [])}
    if given - {"benchmark", "threads", "work_dir", "quiet"}:
        parser.error("--benchmark brings its own text, and takes only --threads and --work-dir")
    settings = check_settings(flags.given(args, Settings))
    for line in benchmark.report(settings.threads, settings.work_dir):
        print(line, flush=True)


def _fill_in_demo(parser: flags.Parser, args: argparse.Namespace) -> None:
    """Puts the demo's text and output into `args`."""
    if args.inputs:
        parser.error("--demo brings its own text, and takes no INPUT")
    args.inputs = [demo.texts()]
    args.output = args.output or demo.OUTPUT


def _check_flags(parser: flags.Parser, args: argparse.Namespace) -> None:
    """Refuses a command line that lacks something, or whose flags conflict."""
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


def _warn_of_separate_copies(args: argparse.Namespace) -> None:
    """Warns if mpirun or srun has started several copies of a command without --mpi."""
    if args.mpi or not (launched := launcher.launched()):
        return
    n_copies, variable = launched
    if n_copies > 1:
        warnings.warn(
            f"this is one of {n_copies} copies ({variable}), and each trains a model of its own; "
            "add --mpi to train one together",
            RuntimeWarning,
            stacklevel=1,
        )


def _train_with(args: argparse.Namespace, train: Train, leads: bool) -> None:
    named_settings = flags.given(args, Settings)
    options = flags.given(args, CorpusOptions)
    if args.demo:
        named_settings = demo.SETTINGS | named_settings
        options = demo.OPTIONS | options
    settings = check_settings(named_settings)
    corpus = Corpus(*args.inputs, **options)
    reports = _prepare_outputs(args, settings, corpus) if leads else _Reports()
    validation = Corpus(*args.validation, **options) if args.validation else None
    needs_whole_model = args.save_model or args.save_vectors or args.checkpoint
    request = Request(
        settings=settings,
        text=text_of(corpus),
        named=frozenset(named_settings),
        progress=not args.quiet,
        vocabulary=args.read_vocab,
        callbacks=[reports.log] if reports.log else [],
        validation=HeldOut.of(validation),
        checkpoint=_checkpoint(args),
        resume=args.resume,
        continue_from=args.continue_from,
        init_vectors=args.init_vectors,
        freeze=args.freeze,
        words_only=not (needs_whole_model or args.document_vectors),
        step_guard=_keeping_model if leads else nullcontext,
    )
    if _wants_only_counts(args):
        _save_counts(request, args)
        return
    with shell.telling(args.quiet):
        result = train(request)
    if leads:
        _finish(result, args, reports)


def _output_names(args: argparse.Namespace) -> dict[str, str | None]:
    """Returns the name that follows each flag for an output, or None."""
    return {
        flag: getattr(args, flag.removeprefix("--").replace("-", "_"))
        for flag in ("--output", *_OUTPUTS)
    }


def _prepare_outputs(args: argparse.Namespace, settings: Settings, corpus: Corpus) -> _Reports:
    """Fails now if an output could not be written after training."""
    _check_kind(settings, args)
    picture = Picture(args.plot) if args.plot else None
    log = EpochLog(args.log) if args.log else None
    check_files(args, _output_names(args) | {"--checkpoint": args.checkpoint}, corpus.sources)
    if args.save_model:
        refuse_unfinished_run(args.save_model)
    warn_of_misleading_name("--output", args.output)
    warn_of_misleading_name("--document-vectors", args.document_vectors)
    return _Reports(picture, log)


def _check_kind(settings: Settings, args: argparse.Namespace) -> None:
    """Raises if the model will not have the vectors that are asked for."""
    kind = settings.architecture
    if args.continue_from and not args.model and (args.vectors or args.document_vectors):
        name = _name_of_stored_model(args)
        if name not in MODELS:
            return  # loading the file will say what is wrong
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


def _name_of_stored_model(args: argparse.Namespace) -> str:
    """Returns the `model` setting in the file that a continued run will start from."""
    resumes = args.resume and files_among(args.checkpoint)
    header = header_of(args.checkpoint if resumes else args.continue_from)
    name: str = header.get("settings", {}).get("model", "")
    return name


def _checkpoint(args: argparse.Namespace) -> Checkpoint | None:
    if args.checkpoint is None:
        return None
    every = CHECKPOINT_EVERY if args.checkpoint_every is None else args.checkpoint_every
    return Checkpoint(args.checkpoint, every)


def _keeping_model(make_model: Callable[[], Model]) -> AbstractContextManager[None]:
    return keeping(lambda: Result(make_model(), None))


def _wants_only_counts(args: argparse.Namespace) -> bool:
    others = [name for flag, name in _output_names(args).items() if flag != "--save-vocab"]
    return not (any(others) or args.checkpoint or args.validation or args.mpi)


def _save_counts(request: Request, args: argparse.Namespace) -> None:
    with shell.telling(args.quiet):
        vocabulary, rules = count_words(request)
        write_counts(args.save_vocab, vocabulary.words, vocabulary.counts, rules)
    if not args.quiet:
        tell(f"wrote the counts of {len(vocabulary):,} words, and trained nothing")


def _finish(result: Result, args: argparse.Namespace, reports: _Reports) -> None:
    with keeping(lambda: result):
        summary = _export(result, args, reports)
    if not args.quiet:
        tell(summary)
    if args.demo and args.output != "-":
        print(demo.neighbours(result.model), flush=True)


def _export(result: Result, args: argparse.Namespace, reports: _Reports) -> str:
    """Writes all outputs, and returns a line that names them."""
    model = result.model
    kind = args.vectors
    dtype = args.dtype or "float32"
    vectors = [
        Output(args.output, partial(model.save_word2vec_format, binary=args.binary, kind=kind)),
        Output(args.save_vectors, partial(model.save_vectors, dtype=dtype, kind=kind)),
        Output(args.save_fasttext, partial(model.save_fasttext_format, kind=kind)),
        Output(args.document_vectors, partial(model.save_document_vectors, binary=args.binary)),
    ]
    extras = [Output(args.save_vocab, model.save_counts)]
    picture, log = reports
    if log:
        extras.append(Output(args.log, lambda _: log.write(model)))
    if picture:
        extras.append(Output(args.plot, lambda _: draw_training(picture, model)))
    return export(result, args.save_model, vectors, extras)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs lbl-train with these arguments, or the process's, and returns the exit status."""
    return shell.run("lbl-train", _train_as_launched, argv)
