"""lbl-recommend: reads histories, and writes a table of the items to recommend for each."""

from __future__ import annotations

import argparse
import csv
import functools
import io
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from urllib.parse import unquote

import numpy as np
from threadpoolctl import threadpool_limits

from lbl._base.arrays import Counts, Floats
from lbl._base.errors import DataError, UsageError, printable, quoted, warn
from lbl._base.labels import escape
from lbl._base.options import integer
from lbl._base.progress import tell
from lbl._commands import flags, shell
from lbl._commands.outputs import check_files, output_name
from lbl._corpus.corpus import Corpus
from lbl._corpus.documents import DocumentIds
from lbl._corpus.tokenized import TokenizedCorpus
from lbl._io import spreadsheet
from lbl._io.locations import transport
from lbl._io.output import write
from lbl._model.opening import opened, vectors_of
from lbl._new_text.reading import Reading
from lbl._text.options import CorpusOptions, decoding
from lbl._text.small_files import read_lines
from lbl._vectors.vectors import Vectors

Row = tuple[object, ...]
Spell = Callable[[str], str]
_HEADER = ("id", "rank", "item", "score")
_OTHER_FORMATS = (".json", ".jsonl", ".parquet", ".tsv", ".xls", ".xlsx")
_DECIMALS = 4  # of a score
_ROWS_AT_ONCE = 1 << 14
_ADVICE_FOR_REPEATS = "if each row has one item, pass --events"


def _parser() -> flags.Parser:
    parser = flags.Parser(
        "lbl-recommend",
        usage="lbl-recommend MODEL_OR_VECTORS INPUT... [-o FILE.csv] [options]",
        description="Recommend items for each history in the input, and write a CSV file with the "
        "columns id, rank, item and score. A history is a document, with its oldest item first.",
        epilog="Give the reading options that you gave lbl-train.",
    )
    add = parser.add_argument
    add("subject", metavar="MODEL_OR_VECTORS", help="a model, its vectors, or a word2vec file")
    add("inputs", nargs="+", metavar="INPUT", help=flags.INPUT_HELP)
    add("-o", "--output", default="-", metavar="F", help="the CSV file (default: standard output)")
    add("--topn", type=int, default=10, metavar="N", help="items for each history (default: 10)")
    add("--among", metavar="F", action=flags.Once, help="recommend only these items, one a line")
    add(
        "--verbatim",
        action="store_true",
        help="for programs: no apostrophe before names that a spreadsheet would change, such as "
        "007 or =A1, and no byte order mark",
    )
    parser.add_reading()
    return parser


def _allowed_items(args: argparse.Namespace, corpus: Corpus, vectors: Vectors) -> list[str] | None:
    if args.among is None:
        return None
    options = decoding(corpus.options.encoding, "strict")
    lines = filter(None, (line.strip() for _, line in read_lines(args.among, options)))
    items = [line if line in vectors else spreadsheet.name_in(line) for line in lines]
    unknown = [item for item in items if item not in vectors]
    if len(unknown) == len(items):
        raise DataError(f"--among: no line of {quoted(args.among)} is an item of the vocabulary")
    if unknown:
        warn(
            f"--among: {len(unknown):,} of {len(items):,} lines are no item of the vocabulary, "
            f"such as {quoted(unknown[0])}"
        )
    return items


def _names(vectors: Vectors, tokens: list[str]) -> list[str]:
    """Returns the items' names. A word2vec file cannot hold spaces, so its keys may be escaped,
    which shows when the input has such a name."""
    if vectors.counts is not None:  # lbl's own files hold any name
        return vectors.words
    keys = set(vectors.words)
    is_escaped = any(token not in keys and escape(token) in keys for token in tokens)
    return list(map(unquote, vectors.words)) if is_escaped else vectors.words


def _tally(vectors: Vectors, text: TokenizedCorpus, n_histories: int) -> str:
    """Returns what the input had, from which a user can tell that it was not read as meant."""
    counts = text.counts.counts
    is_unknown = [vectors._lookup.row(token) is None for token in text.counts.tokens()]
    n_unknown = counts[np.array(is_unknown, bool)].sum()
    return f"histories: {n_histories:,}; items in them: {counts.sum():,}; unknown: {n_unknown:,}"


def _histories(corpus: TokenizedCorpus) -> Iterator[list[str]]:
    history: list[str] = []
    for items, ends_document in corpus.pieces():
        history += items
        if ends_document:
            yield history
            history = []


def _table_rows(
    ids: Iterable[str], answers: Iterable[tuple[Counts, Floats]], words: list[str], spell: Spell
) -> Iterator[Row]:
    """`answers` has the rows and scores for batches of the histories with these `ids`."""
    item_at = functools.cache(lambda row: spell(words[row]))
    by_history = (both for rows, scores in answers for both in zip(rows, scores, strict=True))
    yield _HEADER
    for id, (rows, scores) in zip(map(spell, ids), by_history, strict=True):
        for rank, (row, score) in enumerate(zip(rows.tolist(), scores.tolist(), strict=True), 1):
            if row >= 0:
                yield id, rank, item_at(row), round(score, _DECIMALS)


def _write_table(name: str, rows: Iterator[Row], opening: str) -> None:
    with write(name) as file:
        file.write(opening.encode())
        while some := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            text = io.StringIO()
            # Names are always in quotes, since some spreadsheets split at semicolons too.
            csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(some)
            file.write(text.getvalue().encode())


def _spelling(args: argparse.Namespace, ids: DocumentIds, words: list[str]) -> tuple[Spell, str]:
    """Returns the function that spells a name in the output, and what the output opens with."""
    if args.output == "-" and sys.stdout.isatty():
        return printable, ""
    if args.verbatim:
        return str, ""
    is_ascii = all(map(str.isascii, itertools.chain(words, ids)))
    return spreadsheet.as_text, "" if is_ascii else spreadsheet.BYTE_ORDER_MARK


def _recommend_with(args: argparse.Namespace) -> None:
    integer(1)("--topn", args.topn)
    if args.output.lower().endswith(_OTHER_FORMATS):
        raise UsageError(f"the output is a CSV file, so it cannot be called {quoted(args.output)}")
    corpus = Corpus(*args.inputs, **flags.given(args, CorpusOptions))
    reading = Reading(args.threads, args.work_dir, progress=False if args.quiet else None)
    check_files(args, {"--output": args.output}, corpus.sources)
    vectors = vectors_of(opened(args.subject, work_dir=args.work_dir))
    with shell.telling(args.quiet):
        among = vectors._allowed_rows(_allowed_items(args, corpus, vectors))
        text = reading.read(corpus, vectors._contents.rules()).corpus
    ids = text.read_ids()
    if not len(ids):
        raise DataError("the input has no histories")
    ids.refuse_repeats(_ADVICE_FOR_REPEATS)

    count = min(args.topn, len(vectors))
    names = _names(vectors, text.counts.tokens())
    spell, opening = _spelling(args, ids, names)
    answers = vectors._recommender.in_batches(_histories(text), count, among)
    with threadpool_limits(reading.threads):
        _write_table(args.output, _table_rows(ids, answers, names, spell), opening)
    if not args.quiet:
        tell(f"wrote {output_name(args.output)} ({_tally(vectors, text, len(ids))})")


def _recommend(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    with transport(args.transport_params):
        _recommend_with(args)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs lbl-recommend with these arguments, or the process's, and returns the exit status."""
    return shell.run("lbl-recommend", _recommend, argv)
