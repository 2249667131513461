"""lbl-infer: gives new documents vectors, from a model that stays as it is."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence

from numpy.lib import format as npy

from lbl._base.arrays import Floats
from lbl._base.errors import DataError, UsageError
from lbl._base.labels import escape
from lbl._base.options import path
from lbl._base.progress import tell
from lbl._base.system import usable_cpus
from lbl._commands import flags, shell
from lbl._commands.outputs import check_files, output_name, warn_of_misleading_name
from lbl._corpus.corpus import Corpus
from lbl._corpus.documents import DocumentIds
from lbl._engine.parameters import blocks_of
from lbl._engine.settings import check_settings
from lbl._io.locations import suffix, transport
from lbl._io.output import all_or_none, write
from lbl._model.inference import EPOCHS
from lbl._model.model import Model
from lbl._model.opening import opened, vectors_of
from lbl._new_text.reading import Reading
from lbl._serving import word2vec
from lbl._text.options import CorpusOptions
from lbl._trained import model_file

# Before the end of a name, or a compression's suffix, or a URL's query.
_NPY_SUFFIX = re.compile(r"(?i)\.npy(?=(\.\w+)?(\?|$))")


def _parser() -> flags.Parser:
    parser = flags.Parser(
        "lbl-infer",
        usage="lbl-infer MODEL INPUT... -o VECTORS [options]",
        description="Give new documents vectors: fitted by a d-cbow model, or with --embed "
        "features from any model. The model stays as it is.",
        epilog="The tokenizer, letter case, stop words and phrases are the model's.",
    )
    add = parser.add_argument
    add("subject", metavar="MODEL", help="a saved model; with --embed, any vectors will do")
    add("inputs", nargs="+", metavar="INPUT", help=flags.INPUT_HELP)
    add("-o", "--output", metavar="VECTORS", required=True, help="in word2vec format; - is stdout")
    flags.add_formats(parser)
    add("--embed", action="store_true", help="as Model.embed; VECTORS may then be a .npy file")
    add("--ids", metavar="F", help="write the ids, one a line; for x.npy, x.ids.txt by default")
    add("--epochs", type=int, metavar="N", help=f"passes (default: {EPOCHS})")
    parser.add_reading()
    return parser


def _infer(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    with transport(args.transport_params):
        _infer_with(args)


def _write_matrix(name: str, vectors: Floats) -> None:
    with write(name) as file:
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(vectors))
        file.writelines(block.tobytes() for block in blocks_of(vectors))


def _check_settings(args: argparse.Namespace) -> None:
    settings = {"threads": args.threads, "work_dir": args.work_dir}
    if not args.embed:
        settings["epochs"] = _epochs(args)
    elif args.epochs is not None:
        raise UsageError("--embed makes no passes over the text, so --epochs cannot apply")
    check_settings(settings)


def _epochs(args: argparse.Namespace) -> int:
    return EPOCHS if args.epochs is None else int(args.epochs)


def _document_vectors(args: argparse.Namespace, corpus: Corpus) -> tuple[DocumentIds, Floats]:
    """Opens the model, and returns the ids and the vectors of the corpus's documents."""
    progress = not args.quiet
    if args.embed:
        vectors = vectors_of(opened(args.subject, work_dir=args.work_dir))
        return vectors._embed_corpus(corpus, args.threads, args.work_dir, progress)
    model = Model(model_file.load(path("MODEL", args.subject), args.work_dir).as_model())
    reading = Reading(args.threads, args.work_dir, progress)
    return model._inferrer.infer(corpus, _epochs(args), reading)


def _write_outputs(
    args: argparse.Namespace, ids: DocumentIds, vectors: Floats, as_matrix: bool
) -> None:
    with all_or_none():
        if as_matrix:
            _write_matrix(args.output, vectors)
        else:
            ids.refuse_repeats()
            threads = args.threads or usable_cpus()
            word2vec.write_documents(args.output, ids, vectors, args.binary, threads)
        if args.ids:
            with write(args.ids) as file:
                file.writelines(f"{escape(id)}\n".encode() for id in ids)


def _infer_with(args: argparse.Namespace) -> None:
    _check_settings(args)
    corpus = Corpus(*args.inputs, **flags.given(args, CorpusOptions))
    as_matrix = args.embed and suffix(args.output) == ".npy" and args.binary is None
    if as_matrix and not args.ids:
        args.ids = _NPY_SUFFIX.sub(".ids.txt", args.output)
    check_files(args, {"--output": args.output, "--ids": args.ids}, corpus.sources)
    if not as_matrix:
        warn_of_misleading_name("--output", args.output)

    with shell.telling(args.quiet):
        ids, vectors = _document_vectors(args, corpus)
    if not len(ids):
        raise DataError("the input has no documents")
    _write_outputs(args, ids, vectors, as_matrix)
    if not args.quiet:
        summary = f"wrote {len(ids):,} document vectors to {output_name(args.output)}"
        if args.ids:
            summary += f", and their ids to {output_name(args.ids)}"
        tell(summary)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs lbl-infer with these arguments, or the process's, and returns the exit status."""
    return shell.run("lbl-infer", _infer, argv)
