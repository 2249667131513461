"""lbl-query"""

from __future__ import annotations

import argparse
import importlib
import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lbl._base.errors import DataError, UnknownKeyError, UsageError, printable
from lbl._base.options import integer
from lbl._base.progress import tell
from lbl._commands import shell
from lbl._commands.plot import Picture, draw_words
from lbl._io.locations import transport
from lbl._model.opening import vectors_of
from lbl._serving.queries import unlearned
from lbl._text.options import decoding
from lbl._vectors.vectors import Vectors

Terms = list[tuple[str, int]]  # words with their signs
_ANALOGY = re.compile(r"(.+?)\s*:\s*(.+?)\s*::\s*(.+?)(?:\s*:\s*\??)?")


def _parser() -> shell.Parser:
    parser = shell.Parser(
        "lbl-query",
        usage="lbl-query MODEL_OR_VECTORS [QUERY...] [options]",
        description='Show the nearest words to a query: "king", "king - man + woman", or '
        '"man : king :: woman". With no QUERY, each line of standard input is one.',
    )
    add = parser.add_argument
    add("subject", metavar="MODEL_OR_VECTORS", help="a model, its vectors, or a word2vec file")
    add("queries", nargs="*", metavar="QUERY")
    add("--topn", type=int, default=10, metavar="N", help="how many words (default: 10)")
    add("--restrict", type=int, metavar="N", help="answer from the N most frequent words")
    add("--vectors", choices=("context", "target", "both"), help="which of a model's vectors")
    add("--json", action="store_true", help="print a line of JSON for each query")
    add("--plot", metavar="F", help="draw the words on a plane; needs the extra lbl[plot]")
    parser.add_decoding()
    parser.add_transport()
    return parser


def _words(text: str, vectors: Vectors) -> list[str]:
    """To be added up, as by word2vec's distance. The longest phrases that are known come first."""
    words, found = text.split(), []
    while words:
        sizes = range(min(len(words), 8), 1, -1)
        size = next((n for n in sizes if " ".join(words[:n]) in vectors), 1)
        found.append(" ".join(words[:size]))
        del words[:size]
    return found


def _terms(query: str, vectors: Vectors) -> Terms:
    """What is a word as it stands is taken so, be it "new york", "c++" or "x-ray"."""
    if query in vectors:
        return [(query, 1)]
    if analogy := _ANALOGY.fullmatch(query):
        return list(zip(analogy.groups(), (-1, 1, 1), strict=True))
    is_tight = " " not in query and "+" in query  # a hyphen alone is part of an unknown word
    operator = r"(?<=\w)([+-])(?=\w)" if is_tight else r"(?:^|\s)([+-])(?:\s+|(?=\w))"
    parts = ["+", *re.split(operator, query)]
    signed = zip(parts[::2], parts[1::2], strict=True)
    return [(word, int(f"{sign}1")) for sign, part in signed for word in _words(part, vectors)]


def _as_sum(terms: Terms) -> str:
    """How a query was understood."""
    return " ".join(f"{'+' if sign > 0 else '-'} {word}" for word, sign in terms).removeprefix("+ ")


def _typed_queries() -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
        return
    with suppress(ImportError):
        importlib.import_module("readline")  # which gives input() its line editing
    tell('Type a word, or a sum such as "king - man + woman". Ctrl-D ends.')
    while True:
        try:
            yield input("> " * sys.stdout.isatty())
        except KeyboardInterrupt:
            tell("")
        except EOFError:
            return tell("")


def _shown(query: str, answers: list[tuple[str, float]], as_json: bool) -> str:
    if as_json:
        neighbours = [{"word": word, "cosine": round(cosine, 6)} for word, cosine in answers]
        return json.dumps({"query": query, "neighbours": neighbours})
    return "\n".join(map(printable, [query, *(f"  {c:6.3f}  {word}" for word, c in answers)]))


def _query_with(args: argparse.Namespace) -> None:
    integer(0)("--topn", args.topn)
    integer(0)("--restrict", args.restrict or 0)
    if not args.queries and (args.subject == "-" or sys.stdin is None):
        raise UsageError("give the queries as arguments, as standard input cannot bring them")
    picture = args.plot and Picture(args.plot)
    shell.check_files(args, {"--plot": args.plot})
    vectors = vectors_of(args.subject, args.vectors, decoding(args.encoding, args.errors))
    is_one = len(args.queries) > 2 and {"+", "-", "::"} & set(args.queries)  # typed without quotes
    queries = [" ".join(args.queries)] if is_one else args.queries or _typed_queries()
    groups, failures = [], 0
    for query in filter(None, map(str.strip, queries)):
        try:
            terms = _terms(query, vectors)
            for word, _ in terms:
                if not vectors[word].any():
                    raise UnknownKeyError(unlearned(word))
            answers = vectors.most_similar(positive=terms, topn=args.topn, restrict=args.restrict)
        except (UnknownKeyError, UsageError) as error:
            failures += 1
            tell(f"lbl-query: {error}")
            if args.json:
                print(json.dumps({"query": query, "error": str(error)}), flush=True)
            continue
        print(_shown(query if args.json else _as_sum(terms), answers, args.json), flush=True)
        if picture:
            groups.append(([word for word, _ in terms], [word for word, _ in answers]))
    if picture and groups:
        draw_words(picture, groups, vectors.__getitem__)
    if failures and (args.queries or not sys.stdin.isatty()):
        raise DataError(f"{failures:,} of the queries could not be answered")


def _query(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    with transport(args.transport_params):
        _query_with(args)


def main(argv: Sequence[str] | None = None) -> int:
    return shell.run("lbl-query", _query, argv)
