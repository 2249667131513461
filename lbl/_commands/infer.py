"""lbl-infer"""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from lbl._base.errors import DataError
from lbl._base.options import path
from lbl._base.progress import tell
from lbl._commands import shell
from lbl._corpus.corpus import Corpus
from lbl._engine.settings import check_settings
from lbl._io.locations import transport
from lbl._io.output import check_outputs
from lbl._model import model_file, word2vec
from lbl._model.inference import EPOCHS
from lbl._model.model import Model
from lbl._text.options import CorpusOptions


def _parser() -> shell.Parser:
    parser = shell.Parser(
        "lbl-infer",
        usage="lbl-infer MODEL INPUT... -o VECTORS [options]",
        description="Fit vectors for new documents with a d-cbow model, which stays as it is.",
        epilog="The tokenizer and the letter case are the model's.",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from --save-model or Model.save")
    add("inputs", nargs="+", metavar="INPUT", help=shell.INPUT_HELP)
    add("-o", "--output", metavar="VECTORS", required=True, help="in word2vec format; - is stdout")
    shell.add_formats(parser)
    add("--epochs", type=int, default=EPOCHS, metavar="N", help=f"passes (default: {EPOCHS})")
    add("--threads", type=int, metavar="N", help="by default, the CPUs that this process may use")
    add("--work-dir", help="folder for the token cache, 4 bytes a word")
    add("--quiet", action="store_true", help="show only warnings and errors")
    parser.add_options("reading", CorpusOptions)
    parser.add_transport()
    return parser


def _infer(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    with transport(args.transport_params):
        _infer_with(args)


def _infer_with(args: argparse.Namespace) -> None:
    settings = {name: getattr(args, name) for name in ("epochs", "threads", "work_dir")}
    check_settings(settings)
    corpus = Corpus(*args.inputs, **shell.given(args, CorpusOptions))
    check_outputs({"--output": args.output}, [args.model, *corpus.sources])
    shell.warn_of_misleading_name("--output", args.output)
    with shell.telling(args.quiet):
        ids, vectors = Model(
            model_file.load(path("MODEL", args.model), args.work_dir)
        )._inferrer.infer(corpus, not args.quiet, **settings)
    if not len(ids):
        raise DataError("the input has no documents")
    word2vec.write_documents(args.output, ids, vectors, args.binary)
    if not args.quiet:
        tell(f"wrote {len(ids):,} document vectors to {shell.output_name(args.output)}")


def main(argv: Sequence[str] | None = None) -> int:
    return shell.run("lbl-infer", _infer, argv)
