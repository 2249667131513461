"""lbl-prepare: reads text once, and writes it as a prepared corpus or as tokens."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator, Sequence

from lbl._base.errors import DataError, FileError
from lbl._base.labels import escape
from lbl._base.options import integer, optional, path, thread_count
from lbl._base.progress import tell
from lbl._base.system import usable_cpus
from lbl._commands import flags, shell
from lbl._commands.outputs import check_files, output_name
from lbl._corpus import corpus_file
from lbl._corpus.cache import TokenCache
from lbl._corpus.corpus import Corpus, text_of
from lbl._corpus.reader import read_corpus, read_first
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._io.locations import transport
from lbl._io.output import write
from lbl._text.options import CorpusOptions


def _parser() -> flags.Parser:
    parser = flags.Parser(
        "lbl-prepare",
        usage="lbl-prepare INPUT... [-o F] [--tokens F] [--show N] [options]",
        description="Read text once, for any number of runs of lbl-train.",
    )
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help=flags.INPUT_HELP)
    add("-o", "--output", metavar="F", help="write the prepared corpus; - is stdout")
    add("--tokens", metavar="F", help="write the tokens as plain text, a document a line")
    add(
        "--show", type=int, metavar="N", help="print the first N documents; alone, it reads no more"
    )
    parser.add_reading()
    return parser


def _labels(corpus: TokenizedCorpus) -> Iterator[str]:
    """Yields each document's id and a tab, or "" for one that has only its running number."""
    for batch in corpus.read_ids().batches:
        yield from (f"{escape(id)}\t" for id in batch.ids)
        yield from itertools.repeat("", batch.count - len(batch.ids))


def _write_tokens(name: str, corpus: TokenizedCorpus, n_shown: int | None = None) -> None:
    """Writes a line of tokens for each document, or for the first `n_shown` with their ids."""
    labels = _labels(corpus) if n_shown else iter(())
    n_written = 0
    is_new_line = True
    with write(name) as file:
        for tokens, ends_document in corpus.pieces():
            text = " ".join(corpus.options.rules.exported(tokens))
            if is_new_line:
                text = next(labels, "") + text
            elif tokens:
                text = " " + text
            if ends_document:
                text += "\n"
                n_written += 1
            file.write(text.encode())
            if n_written == n_shown:
                return
            is_new_line = ends_document


def _write_files(args: argparse.Namespace, corpus: TokenizedCorpus) -> list[str]:
    """Writes --output and --tokens, and returns what messages call them. One that fails does not
    cost the other, as a pipe cannot be read again."""
    written = []
    failures = []
    for name, writer in ((args.output, corpus_file.save), (args.tokens, _write_tokens)):
        if name is not None:
            try:
                writer(name, corpus)
                written.append(output_name(name))
            except FileError as error:
                failures.append(str(error))
    if failures:
        raise FileError(None, "; ".join(failures + [f"wrote {name}" for name in written]))
    return written


def _prepare(argv: Sequence[str]) -> None:
    parser = _parser()
    args = parser.parse(argv)
    with transport(args.transport_params):
        _prepare_with(parser, args)


def _prepare_with(parser: flags.Parser, args: argparse.Namespace) -> None:
    n_shown = optional(integer(1), "--show", args.show)
    reads_all = args.output is not None or args.tokens is not None
    if not (reads_all or n_shown):
        parser.error("say what to do: -o F, --tokens F or --show N")
    threads = optional(thread_count, "threads", args.threads) or usable_cpus()
    text = text_of(Corpus(*args.inputs, **flags.given(args, CorpusOptions))).settled()
    outputs = {"--output": args.output, "--tokens": args.tokens, "--show": "-" if n_shown else None}
    check_files(args, outputs, text.sources)

    cache = TokenCache(optional(path, "work_dir", args.work_dir), threads)
    with shell.telling(args.quiet):
        if reads_all:
            corpus = read_corpus(text, cache, threads, not args.quiet)
        else:
            corpus = read_first(text, cache, n_shown, threads)
            if not corpus.totals.documents:
                raise DataError("the input has no documents")

    written = _write_files(args, corpus)
    if n_shown:
        _write_tokens("-", corpus, n_shown)
    if reads_all and not args.quiet:
        totals = corpus.totals
        tell(
            f"read {totals.documents:,} documents and {totals.words_read:,} words, "
            f"{len(corpus.counts):,} of them distinct; wrote {', '.join(written)}"
        )


def main(argv: Sequence[str] | None = None) -> int:
    """Runs lbl-prepare with these arguments, or the process's, and returns the exit status."""
    return shell.run("lbl-prepare", _prepare, argv)
