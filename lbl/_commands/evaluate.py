"""lbl-eval: scores vectors or a model, and prints a table or JSON."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Sequence

from lbl import evaluate
from lbl._base.errors import printable
from lbl._base.options import integer
from lbl._commands import flags, shell
from lbl._evaluation.analogies import DEFAULT_RESTRICT
from lbl._evaluation.scores import Scores
from lbl._io.locations import transport
from lbl._io.sources import resolve
from lbl._model.opening import opened, vectors_of
from lbl._text.options import decoding


def _parser() -> flags.Parser:
    parser = flags.Parser("lbl-eval", description="Score word vectors, or a saved model.")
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
        default=DEFAULT_RESTRICT,
        metavar="N",
        help=f"analogies use the N most frequent words; 0 is all (default: {DEFAULT_RESTRICT})",
    )
    add("--vectors", choices=("context", "target", "both"), help="which of a model's vectors")
    add("--json", action="store_true", help="print JSON in place of a table")
    add("--tokenizer", metavar="MODULE:FUNCTION", help="the model's own, for --completion")
    parser.add_decoding()
    parser.add_transport()
    return parser


def _figure(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def _note_on_spelling(scores: Scores) -> str:
    if "built" not in scores:
        return ""
    return f"; {scores['built']:,} word(s) built from their spelling"


def _analogy_lines(scores: Scores) -> Iterator[str]:
    limit = f"restricted to {scores['restrict']}" if scores["restrict"] else "unrestricted"
    words = f"{scores['vocabulary']:,} words ({limit}){_note_on_spelling(scores)}"
    if scores.get("built") == 0 and scores["vocabulary"] == scores["restrict"]:
        words += ", which needs --restrict 0"
    yield f"Analogies: {scores['file']}, over {words}"

    pooled = [(name, scores[name]) for name in ("semantic", "syntactic", "overall")]
    rows = [(name, row) for name, row in (*scores["sections"].items(), *pooled) if row["total"]]
    width = max(len(name) for name, _ in rows)
    yield f"  {'':{width}}  accuracy  correct    asked       of"
    for name, row in rows:
        counts = "".join(f"{row[key]:9}" for key in ("correct", "asked", "total"))
        yield f"  {name:{width}}  {_figure(row['accuracy']):>8}{counts}"


def _similarity_line(scores: Scores) -> str:
    hits = "-" if scores["hits"] is None else f"{scores['hits']:.1f}%"
    return (
        f"Similarity: {scores['file']}: Spearman {_figure(scores['spearman'], 3)} on "
        f"{scores['asked']} of {scores['total']} pairs (coverage {scores['coverage']:.1f}%)"
        f"; hits {hits}{_note_on_spelling(scores)}"
    )


def _steadiness_lines(scores: Scores) -> Iterator[str]:
    yield "Steadiness: how many of a word's ten nearest words are the same in both"
    for band in scores["bands"]:
        yield f"  words {band['from']:,} to {band['to']:,}: {_figure(band['shared'])}"


def _completion_line(scores: Scores) -> str:
    return (
        f"Completion: {scores['file']}: {scores['accuracy']:.1f}% ({scores['correct']} of "
        f"{scores['total']}); the vocabulary has {scores['known']} of the answers, and "
        f"{_figure(scores['context_coverage'])}% of the words around them"
        f"{_note_on_spelling(scores)}"
    )


def _table(results: Scores) -> Iterator[str]:
    for scores in results.get("analogies", ()):
        yield from _analogy_lines(scores)
    for scores in results.get("similarity", ()):
        yield _similarity_line(scores)
    if "steadiness" in results:
        yield from _steadiness_lines(results["steadiness"])
    if "completion" in results:
        yield _completion_line(results["completion"])


def _results(args: argparse.Namespace) -> Scores:
    """Runs the tests that are asked for, and returns their scores under their names."""
    how = {"encoding": args.encoding, "errors": args.errors}
    subject = opened(args.subject, decoding(**how), args.tokenizer)
    vectors = vectors_of(subject, args.vectors)
    other = vectors_of(args.steadiness, args.vectors, decoding(**how)) if args.steadiness else None
    results: Scores = {}
    if args.analogies:
        results["analogies"] = [
            evaluate.analogies(vectors, name, restrict=args.restrict, **how)
            for name in args.analogies
        ]
    if args.similarity:
        results["similarity"] = [
            evaluate.similarity(vectors, name, column=args.rating_column, **how)
            for name in args.similarity
        ]
    if args.steadiness:
        results["steadiness"] = evaluate.steadiness(vectors, other)
    if args.completion:
        results["completion"] = evaluate.completion(subject, *args.completion, **how)
    return results


def _evaluate(argv: Sequence[str]) -> None:
    parser = _parser()
    args = parser.parse(argv)
    with transport(args.transport_params):
        _evaluate_with(parser, args)


def _evaluate_with(parser: flags.Parser, args: argparse.Namespace) -> None:
    files = [*args.analogies, *args.similarity, *(args.completion or ())]
    if not (files or args.steadiness):
        parser.error("choose a test: --analogies, --similarity, --steadiness or --completion")
    integer(0)("--restrict", args.restrict)
    if files:
        resolve(files)  # a missing file is named before the vectors are loaded
    results = _results(args)
    if args.json:
        print(json.dumps(results, indent=2), flush=True)
    else:
        print("\n".join(map(printable, _table(results))), flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs lbl-eval with these arguments, or the process's, and returns the exit status."""
    return shell.run("lbl-eval", _evaluate, argv)
