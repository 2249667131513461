"""lbl-compare"""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

from lbl._base.errors import UsageError, printable, quoted
from lbl._base.options import integer
from lbl._commands import shell
from lbl._commands.plot import Picture, draw_courses
from lbl._compare.comparison import Comparison
from lbl._corpus.corpus import Corpus
from lbl._io.locations import transport
from lbl._model.opening import opened
from lbl._text.options import CorpusOptions

_NEAREST, _MOST_GROUPS_SHOWN = 6, 12


def _parser() -> shell.Parser:
    parser = shell.Parser(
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
        action=shell.Once,
        help="the field or column with each record's group",
    )
    add(
        "--only",
        metavar="A,B",
        action=shell.Once,
        help="with --by, just these groups, in this order",
    )
    add("--top", type=int, default=20, metavar="N", help="how many words (default: 20)")
    add(
        "--words", metavar="A,B", help="these words instead, and the first's cosine with the others"
    )
    add("--min-count", type=int, default=20, metavar="N", help="in each group (default: 20)")
    add("--json", action="store_true", help="print JSON")
    add("--plot", metavar="F", help="draw those cosines over the groups; needs the extra lbl[plot]")
    parser.add_reading()
    return parser


def _groups(args: argparse.Namespace) -> dict[str, Corpus]:
    sources: dict[str, list[str]] = {}
    for given in args.inputs:
        name, _, source = ("", "", given) if args.by else given.partition("=")
        if not (source and (name or args.by)):
            raise UsageError(f"expected NAME=INPUT, not {quoted(given)}; or name a field with --by")
        sources.setdefault(name, []).append(source)
    return {name: Corpus(*own, **shell.given(args, CorpusOptions)) for name, own in sources.items()}


def _number(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _report(result: Comparison, words: list[str], pairs: list[tuple[str, str]]) -> dict[str, Any]:
    def entry(word: str) -> dict[str, Any]:
        nearest = {
            g: [w for w, _ in result.neighbours(word, g, topn=_NEAREST)] for g in result.groups
        }
        counts = result._counts[number := result._number(word)].tolist()
        found = {
            "word": word,
            "counts": dict(zip(result.groups, counts, strict=True)),
            "neighbours": nearest,
        }
        if (place := places.get(result._word(number))) is None:
            return found
        figures = result.scores, result.p_values, result.q_values, result.distances
        named = zip(("score", "p_value", "q_value", "distance"), figures, strict=True)
        return found | {name: _number(own[place]) for name, own in named}

    def cosines(a: str, b: str) -> dict[Any, Any]:
        found = result.similarity(a, b).items()
        return {g: {name: _number(x) for name, x in own._asdict().items()} for g, own in found}

    places = {word: place for place, word in enumerate(result.words)}
    return {
        "groups": result.groups,
        "compared": len(result.words),
        "significant": None
        if math.isnan(result.q_values[0])
        else int((result.q_values <= 0.05).sum()),
        "words": list(map(entry, words)),
        "similarities": [{"words": pair, "groups": cosines(*pair)} for pair in pairs],
    }


def _lines(report: dict[str, Any]) -> Iterator[str]:
    def figure(value: float | None, form: str = ".2f") -> str:
        return "-" if value is None else format(value, form)

    groups, found = report["groups"], report["significant"]
    width, last = max(map(len, groups)), len(groups) - 1
    some = dict.fromkeys(
        groups[n * last // (_MOST_GROUPS_SHOWN - 1)] for n in range(_MOST_GROUPS_SHOWN)
    )
    yield (
        f"{report['compared']:,} words in {len(groups)} groups; "
        + ("no test is possible" if found is None else f"{found:,} differ at q <= 0.05")
        + f"; {len(some)} groups are shown, and --json has all" * (len(some) < len(groups))
    )
    for entry in report["words"]:
        yield ""
        if "score" in entry:
            q_value = figure(entry["q_value"], ".1g")
            yield "{word}: score {score:.1f}, q {q}, distance {distance:.2f}".format(
                **entry, q=q_value
            )
        else:
            yield f"{entry['word']}: too rare in some group to be tested"
        for group in some:
            count = f"{entry['counts'][group]:,}"
            yield f"  {group:{width}} {count:>7}  {', '.join(entry['neighbours'][group])}"
    for pair in report["similarities"]:
        yield from ("", f"{' and '.join(pair['words'])}: cosine, and its 95% interval")
        for group, own in pair["groups"].items():
            cosine, low, high = map(figure, own.values())
            yield f"  {group:{width}} {cosine:>5}" + f"  {low} to {high}" * (low != "-")


def _ends_of_course(result: Comparison, word: str) -> list[tuple[str, str]]:
    """The word, with its nearest one in the first group, and another in the last."""
    lists = (result.neighbours(word, group, topn=3) for group in result.groups)
    if not (nearest := [[near for near, _ in own] for own in lists if own]):
        return []
    others = [near for near in nearest[-1] if near != nearest[0][0]]
    return [(word, near) for near in (nearest[0][0], *others[:1])]


def _compare(argv: Sequence[str]) -> None:
    args = _parser().parse(argv)
    integer(0)("--top", args.top)
    asked = list(filter(None, map(str.strip, (args.words or "").split(","))))
    with transport(args.transport_params):
        groups, picture = _groups(args), args.plot and Picture(args.plot)
        shell.check_files(
            args, {"--plot": args.plot}, [s for own in groups.values() for s in own.sources]
        )
        vectors = opened(args.subject, work_dir=args.work_dir)
        for word in asked:
            vectors.index(word)  # an unknown one is named before the text is read
        with shell.telling(args.quiet):
            result = vectors.compare(
                groups[""] if args.by else groups,
                by=args.by,
                only=args.only and [name.strip() for name in args.only.split(",")],
                min_count=args.min_count,
                threads=args.threads,
                work_dir=args.work_dir,
                progress=False if args.quiet else None,
            )
        pairs = [(asked[0], other) for other in asked[1:]]
        report = _report(result, asked or result.words[: args.top], pairs)
        print(
            json.dumps(report, indent=2)
            if args.json
            else "\n".join(map(printable, _lines(report))),
            flush=True,
        )
        if picture:
            draw_courses(
                picture, result, pairs or _ends_of_course(result, (asked or result.words)[0])
            )


def main(argv: Sequence[str] | None = None) -> int:
    return shell.run("lbl-compare", _compare, argv)
