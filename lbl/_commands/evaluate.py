"""lbl-eval"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Sequence
from typing import Any

from lbl import evaluate
from lbl._base.errors import printable
from lbl._base.options import integer
from lbl._commands import shell
from lbl._io.locations import transport
from lbl._io.sources import resolve
from lbl._model.opening import opened, vectors_of
from lbl._text.options import decoding


def _parser() -> shell.Parser:
    parser = shell.Parser("lbl-eval", description="Score word vectors, or a saved model.")
    add = parser.add_argument
    add("subject", metavar="VECTORS_OR_MODEL", help="a word2vec text or binary file, or a model")
    add("--analogies", metavar="F", action="append", default=[], help="four words a line")
    add("--similarity", metavar="F", action="append", default=[], help="two words and a rating")
    add("--rating-column", metavar="NAME", help="or its number, where several have numbers")
    add("--steadiness", metavar="OTHER", help="compare neighbours with another run's")
    add("--completion", nargs=2, metavar=("QUESTIONS", "ANSWERS"), help="needs a model")
    add(
        "--restrict",
        type=int,
        default=30000,
        metavar="N",
        help="analogies use the N most frequent words; 0 is all (default: 30000)",
    )
    add("--vectors", choices=("context", "target", "both"), help="which of a model's vectors")
    add("--json", action="store_true", help="print JSON in place of a table")
    add("--tokenizer", metavar="MODULE:FUNCTION", help="the model's own, for --completion")
    parser.add_decoding()
    parser.add_transport()
    return parser


def _figure(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def _built(result: dict[str, Any]) -> str:
    return f"; {result['built']:,} word(s) built from their spelling" if "built" in result else ""


def _table(results: dict[str, Any]) -> Iterator[str]:
    for result in results.get("analogies", ()):
        limit = f"restricted to {result['restrict']}" if result["restrict"] else "unrestricted"
        words = f"{result['vocabulary']:,} words ({limit}){_built(result)}"
        if result.get("built") == 0 and result["vocabulary"] == result["restrict"]:
            words += ", which needs --restrict 0"
        yield f"Analogies: {result['file']}, over {words}"
        pooled = [(name, result[name]) for name in ("semantic", "syntactic", "overall")]
        rows = [(name, row) for name, row in (*result["sections"].items(), *pooled) if row["total"]]
        width = max(len(name) for name, _ in rows)
        yield f"  {'':{width}}  accuracy  correct    asked       of"
        for name, row in rows:
            counts = "".join(f"{row[key]:9}" for key in ("correct", "asked", "total"))
            yield f"  {name:{width}}  {_figure(row['accuracy']):>8}{counts}"
    for result in results.get("similarity", ()):
        yield (
            f"Similarity: {result['file']}: Spearman {_figure(result['spearman'], 3)} on "
            f"{result['asked']} of {result['total']} pairs (coverage {result['coverage']:.1f}%)"
            f"; hits {_figure(result['hits'])}{'%' * (result['hits'] is not None)}{_built(result)}"
        )
    if result := results.get("steadiness"):
        yield "Steadiness: how many of a word's ten nearest words are the same in both"
        for band in result["bands"]:
            yield f"  words {band['from']:,} to {band['to']:,}: {_figure(band['shared'])}"
    if result := results.get("completion"):
        yield (
            f"Completion: {result['file']}: {result['accuracy']:.1f}% ({result['correct']} of "
            f"{result['total']}); the vocabulary has {result['known']} of the answers, and "
            f"{_figure(result['context_coverage'])}% of the words around them{_built(result)}"
        )


def _evaluate(argv: Sequence[str]) -> None:
    parser = _parser()
    args = parser.parse(argv)
    with transport(args.transport_params):
        _evaluate_with(parser, args)


def _evaluate_with(parser: shell.Parser, args: argparse.Namespace) -> None:
    tests = [*args.analogies, *args.similarity, *(args.completion or ())]
    if not (tests or args.steadiness):
        parser.error("choose a test: --analogies, --similarity, --steadiness or --completion")
    integer(0)("--restrict", args.restrict)
    if tests:
        resolve(tests)  # a missing file is named before the vectors are loaded
    how = {"encoding": args.encoding, "errors": args.errors}
    found = opened(args.subject, decoding(**how), args.tokenizer)
    subject = vectors_of(found, args.vectors)
    other = args.steadiness and vectors_of(args.steadiness, args.vectors, decoding(**how))
    results = {
        "analogies": [
            evaluate.analogies(subject, f, restrict=args.restrict, **how) for f in args.analogies
        ],
        "similarity": [
            evaluate.similarity(subject, name, column=args.rating_column, **how)
            for name in args.similarity
        ],
        "steadiness": args.steadiness and evaluate.steadiness(subject, other),
        "completion": args.completion and evaluate.completion(found, *args.completion, **how),
    }
    results = {test: result for test, result in results.items() if result}
    print(
        json.dumps(results, indent=2) if args.json else "\n".join(map(printable, _table(results))),
        flush=True,
    )


def main(argv: Sequence[str] | None = None) -> int:
    return shell.run("lbl-eval", _evaluate, argv)
