"""lbl-prepare"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator, Sequence

from lbl._base.errors import DataError, FileError
from lbl._base.labels import escape
from lbl._base.options import integer, optional, path, thread_count
from lbl._base.progress import tell
from lbl._base.system import usable_cpus
from lbl._commands import shell
from lbl._corpus import corpus_file
from lbl._corpus.cache import TokenCache
from lbl._corpus.corpus import Corpus, text_of
from lbl._corpus.reader import read_corpus, read_first
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._io.locations import transport
from lbl._io.output import write
from lbl._text.options import CorpusOptions


def _parser() -> shell.Parser:
    parser = shell.Parser(
        "lbl-prepare",
        usage="lbl-prepare INPUT... [-o F] [--tokens F] [--show N] [options]",
        description="Read text once, for any number of runs of lbl-train.",
    )
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help=shell.INPUT_HELP)
    add("-o", "--output", metavar="F", help="write the prepared corpus; - is stdout")
    add("--tokens", metavar="F", help="write the tokens as plain text, a document a line")
    add(
        "--show", type=int, metavar="N", help="print the first N documents; alone, it reads no more"
    )
    parser.add_reading()
    return parser


def _own_ids(corpus: TokenizedCorpus) -> Iterator[str]:
    """A label for each document's line, which is empty if it has only its running number."""
    for batch in corpus.read_ids().batches:
        yield from (f"{escape(id)}\t" for id in batch.ids)
        yield from itertools.repeat("", batch.count - len(batch.ids))


def _write_tokens(name: str, corpus: TokenizedCorpus, shown: int | None = None) -> None:
    """All documents, or so many with their ids."""
    labels, written, is_open = _own_ids(corpus) if shown else iter(()), 0, False
    with write(name) as file:
        for tokens, ends in corpus.pieces():
            tokens = list(corpus.options.rules.exported(tokens))
            label = "" if is_open else next(labels, "")
            text = label + " " * (is_open and bool(tokens)) + " ".join(tokens) + "\n" * ends
            file.write(text.encode())
            is_open, written = not ends, written + ends
            if written == shown:
                return


def _prepare(argv: Sequence[str]) -> None:
    parser = _parser()
    args = parser.parse(argv)
    with transport(args.transport_params):
        _prepare_with(parser, args)


def _prepare_with(parser: shell.Parser, args: argparse.Namespace) -> None:
    outputs = {"--output": args.output, "--tokens": args.tokens}
    shown = optional(integer(1), "--show", args.show)
    if not (is_whole := any(name is not None for name in outputs.values())) and not shown:
        parser.error("say what to do: -o F, --tokens F or --show N")
    threads = optional(thread_count, "threads", args.threads) or usable_cpus()
    text = text_of(Corpus(*args.inputs, **shell.given(args, CorpusOptions))).settled()
    shell.check_files(args, outputs | {"--show": shown and "-"}, text.sources)
    cache = TokenCache(optional(path, "work_dir", args.work_dir), threads)
    with shell.telling(args.quiet):
        if is_whole:
            corpus = read_corpus(text, cache, threads, not args.quiet)
        elif not (corpus := read_first(text, cache, shown, threads)).totals.documents:
            raise DataError("the input has no documents")

    # One output that fails does not cost the others, as a pipe cannot be read again.
    written, failures = [], []
    for name, writer in ((args.output, corpus_file.save), (args.tokens, _write_tokens)):
        if name is not None:
            try:
                writer(name, corpus)
                written.append(shell.output_name(name))
            except FileError as error:
                failures.append(str(error))
    if failures:
        raise FileError(None, "; ".join(failures + [f"wrote {name}" for name in written]))
    if shown:
        _write_tokens("-", corpus, shown)
    if is_whole and not args.quiet:
        totals = corpus.totals
        tell(
            f"read {totals.documents:,} documents and {totals.words_read:,} words, "
            f"{len(corpus.counts):,} of them distinct; wrote {', '.join(written)}"
        )


def main(argv: Sequence[str] | None = None) -> int:
    return shell.run("lbl-prepare", _prepare, argv)
