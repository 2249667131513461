"""lbl-compare: shows the words that groups of texts use most differently."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence

import numpy as np

from lbl._base.errors import UsageError, printable, quoted
from lbl._base.options import integer
from lbl._commands import flags, shell
from lbl._commands.compare_report import lines_of, report_of
from lbl._commands.outputs import check_files
from lbl._commands.plot import Picture
from lbl._commands.plot_courses import draw_courses, pairs_to_draw
from lbl._corpus.corpus import Corpus
from lbl._io.locations import transport
from lbl._model.opening import opened
from lbl._text.options import CorpusOptions
from lbl._vectors.comparison import Comparison

_ALL_INPUTS = ""  # the name of the one corpus that --by divides


def _parser() -> flags.Parser:
    parser = flags.Parser(
        "lbl-compare",
        usage="lbl-compare MODEL_OR_VECTORS NAME=INPUT NAME=INPUT... [options]\n"
        "       lbl-compare MODEL_OR_VECTORS INPUT... --by FIELD [options]",
        description="Show the words that groups of texts use most differently.",
        epilog="The tokenizer, letter case, stop words and phrases are the model's.",
    )
    add = parser.add_argument
    add("subject", metavar="MODEL_OR_VECTORS", help="a model, its vectors, or a word2vec file")
    add("inputs", nargs="+", metavar="NAME=INPUT", help="a group's text; a name may come again")
    add(
        "--by",
        metavar="FIELD",
        action=flags.Once,
        help="the field or column with each record's group",
    )
    add(
        "--only",
        metavar="A,B",
        action=flags.Once,
        help="with --by, just these groups, in this order",
    )
    add("--top", type=int, default=20, metavar="N", help="how many words (default: 20)")
    add(
        "--sort",
        choices=("sure", "score", "distance"),
        default="sure",
        help="by the distance that is surely there (the default), the evidence, or the distance",
    )
    add("--passages", type=int, default=0, metavar="N", help="quote N uses of a word in each group")
    add(
        "--words", metavar="A,B", help="these words instead, and the first's cosine with the others"
    )
    add("--min-count", type=int, default=20, metavar="N", help="uses in a group (default: 20)")
    add("--json", action="store_true", help="print JSON")
    add("--plot", metavar="F", help="draw those cosines over the groups; needs the extra lbl[plot]")
    parser.add_reading()
    return parser


def _name_and_source(argument: str, has_field: bool) -> tuple[str, str]:
    if has_field and argument:
        return _ALL_INPUTS, argument
    name, _, source = argument.partition("=")
    if not (name and source):
        raise UsageError(f"expected NAME=INPUT, not {quoted(argument)}; or name a field with --by")
    return name, source


def _corpora(args: argparse.Namespace) -> dict[str, Corpus]:
    """Returns each group's corpus under its name. With --by there is only one corpus."""
    sources: dict[str, list[str]] = {}
    for argument in args.inputs:
        name, source = _name_and_source(argument, has_field=bool(args.by))
        sources.setdefault(name, []).append(source)
    options = flags.given(args, CorpusOptions)
    return {name: Corpus(*inputs, **options) for name, inputs in sources.items()}


def _split_at_commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _sorted_words(result: Comparison, by: str) -> list[str]:
    if by == "sure":
        return result.words
    figures = result.scores if by == "score" else result.distances
    return [result.words[place] for place in np.argsort(-figures, kind="stable")]


def _comparison(
    args: argparse.Namespace, corpora: dict[str, Corpus], asked: list[str]
) -> Comparison:
    vectors = opened(args.subject, work_dir=args.work_dir)
    for word in asked:
        vectors.index(word)  # an unknown word is named before the text is read
    with shell.telling(args.quiet):
        return vectors.compare(
            corpora[_ALL_INPUTS] if args.by else corpora,
            by=args.by,
            only=_split_at_commas(args.only) if args.only else args.only,
            min_count=args.min_count,
            threads=args.threads,
            work_dir=args.work_dir,
            progress=False if args.quiet else None,
        )


def _compare_with(args: argparse.Namespace) -> None:
    integer(0)("--top", args.top)
    integer(0)("--passages", args.passages)
    asked = [word for word in _split_at_commas(args.words or "") if word]
    corpora = _corpora(args)
    picture = Picture(args.plot) if args.plot else None
    sources = [source for corpus in corpora.values() for source in corpus.sources]
    check_files(args, {"--plot": args.plot}, sources)

    result = _comparison(args, corpora, asked)
    too_rare = {word for word in asked if result._find(word) is None}
    pairs = [(asked[0], other) for other in asked[1:] if too_rare.isdisjoint((asked[0], other))]
    words = _sorted_words(result, args.sort)
    report = report_of(result, asked or words[: args.top], pairs, args.passages)
    if args.json:
        print(json.dumps(report, indent=2), flush=True)
    else:
        print("\n".join(map(printable, lines_of(report))), flush=True)
    if picture:
        first_word = asked[0] if asked else words[0]
        draw_courses(picture, result, pairs or pairs_to_draw(result, first_word))


def _compare(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    with transport(args.transport_params):
        _compare_with(args)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs lbl-compare with these arguments, or the process's, and returns the exit status."""
    return shell.run("lbl-compare", _compare, argv)
