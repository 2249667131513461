"""lbl-query: shows the words that are nearest to a word, a sum or an analogy."""

from __future__ import annotations

import argparse
import importlib
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from lbl._base.errors import DataError, UnknownKeyError, UsageError, printable
from lbl._base.options import integer
from lbl._base.progress import tell
from lbl._commands import flags, shell
from lbl._commands.outputs import check_files
from lbl._commands.plot import Picture
from lbl._commands.plot_words import AnsweredQuery, draw_words
from lbl._io.locations import transport
from lbl._model.opening import vectors_of
from lbl._serving.queries import unlearned
from lbl._text.options import decoding
from lbl._vectors.vectors import Vectors

Terms = list[tuple[str, int]]  # words with their signs
Answers = list[tuple[str, float]]  # words with their cosines
_LONGEST_PHRASE = 8  # words
_ANALOGY = re.compile(r"(.+?)\s*:\s*(.+?)\s*::\s*(.+?)(?:\s*:\s*\??)?")
_TIGHT_OPERATOR = re.compile(r"(?<=\w)([+-])(?=\w)")  # king-man+woman
_SPACED_OPERATOR = re.compile(r"(?:^|\s)([+-])(?:\s+|(?=\w))")  # king - man +woman


def _parser() -> flags.Parser:
    parser = flags.Parser(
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
    """Splits text into words and known phrases, taking the longest phrase at each place."""
    rest = text.split()
    found = []
    while rest:
        size = min(len(rest), _LONGEST_PHRASE)
        while size > 1 and " ".join(rest[:size]) not in vectors:
            size -= 1
        found.append(" ".join(rest[:size]))
        del rest[:size]
    return found


def _terms(query: str, vectors: Vectors) -> Terms:
    """Parses a query. Words with no operator between them are added, as by word2vec's distance."""
    if query in vectors:  # be it "new york", "c++" or "x-ray"
        return [(query, 1)]
    if analogy := _ANALOGY.fullmatch(query):
        a, b, c = analogy.groups()
        return [(a, -1), (b, 1), (c, 1)]
    is_tight = " " not in query and "+" in query  # a hyphen alone is part of an unknown word
    operator = _TIGHT_OPERATOR if is_tight else _SPACED_OPERATOR
    parts = ["+", *operator.split(query)]  # operators and texts in turn
    terms = []
    for symbol, text in zip(parts[::2], parts[1::2], strict=True):
        sign = 1 if symbol == "+" else -1
        terms += [(word, sign) for word in _words(text, vectors)]
    return terms


def _as_sum(terms: Terms) -> str:
    """Returns a query as it was understood, such as "king - man + woman"."""
    signed = [f"+ {word}" if sign > 0 else f"- {word}" for word, sign in terms]
    return " ".join(signed).removeprefix("+ ")


def _typed_queries() -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
        return
    with suppress(ImportError):
        importlib.import_module("readline")  # which gives input() its line editing
    tell('Type a word, or a sum such as "king - man + woman". Ctrl-D ends.')
    prompt = "> " if sys.stdout.isatty() else ""
    while True:
        try:
            yield input(prompt)
        except KeyboardInterrupt:
            tell("")
        except EOFError:
            tell("")
            return


def _queries(arguments: list[str]) -> Iterable[str]:
    if not arguments:
        return _typed_queries()
    lacks_quotes = len(arguments) > 2 and any(word in ("+", "-", "::") for word in arguments)
    return [" ".join(arguments)] if lacks_quotes else arguments


def _nearest(terms: Terms, vectors: Vectors, args: argparse.Namespace) -> Answers:
    for word, _ in terms:
        if not vectors[word].any():
            raise UnknownKeyError(unlearned(word))
    return vectors.most_similar(positive=terms, topn=args.topn, restrict=args.restrict)


def _as_json(query: str, answers: Answers) -> str:
    neighbours = [{"word": word, "cosine": round(cosine, 6)} for word, cosine in answers]
    return json.dumps({"query": query, "neighbours": neighbours})


def _as_table(terms: Terms, answers: Answers) -> str:
    lines = [_as_sum(terms), *(f"  {cosine:6.3f}  {word}" for word, cosine in answers)]
    return "\n".join(map(printable, lines))


def _answer(query: str, vectors: Vectors, args: argparse.Namespace) -> AnsweredQuery | None:
    """Prints a query's answers and returns them. If the query fails, prints why."""
    try:
        terms = _terms(query, vectors)
        answers = _nearest(terms, vectors, args)
    except (UnknownKeyError, UsageError) as error:
        tell(f"lbl-query: {error}")
        if args.json:
            print(json.dumps({"query": query, "error": str(error)}), flush=True)
        return None
    print(_as_json(query, answers) if args.json else _as_table(terms, answers), flush=True)
    return AnsweredQuery([word for word, _ in terms], [word for word, _ in answers])


def _query_with(args: argparse.Namespace) -> None:
    integer(0)("--topn", args.topn)
    integer(0)("--restrict", args.restrict or 0)
    if not args.queries and (args.subject == "-" or sys.stdin is None):
        raise UsageError("give the queries as arguments, as standard input cannot bring them")
    picture = Picture(args.plot) if args.plot else None
    check_files(args, {"--plot": args.plot})
    vectors = vectors_of(args.subject, args.vectors, decoding(args.encoding, args.errors))

    to_draw = []
    n_failures = 0
    for query in filter(None, map(str.strip, _queries(args.queries))):
        answered = _answer(query, vectors, args)
        if answered is None:
            n_failures += 1
        elif picture:
            to_draw.append(answered)
    if picture and to_draw:
        draw_words(picture, to_draw, vectors)
    # At the prompt, a mistyped word is no reason to fail.
    if n_failures and (args.queries or not sys.stdin.isatty()):
        raise DataError(f"{n_failures:,} of the queries could not be answered")


def _query(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    with transport(args.transport_params):
        _query_with(args)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs lbl-query with these arguments, or the process's, and returns the exit status."""
    return shell.run("lbl-query", _query, argv)
