"""What lbl-compare prints: a report that is fit for JSON, and the same as lines of text."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import Any

from lbl._compare.tuning import TUNING
from lbl._vectors.comparison import Comparison

Report = dict[str, Any]  # an object of JSON
_NEIGHBOURS_SHOWN = 6
_MOST_GROUPS_SHOWN = 12


def _json_number(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _word_entry(result: Comparison, word: str, places: dict[str, int], n_passages: int) -> Report:
    """`places` has the place in `result.words` of each word that was tested."""
    number = result._find(word)
    neighbours: dict[Hashable, list[str]] = {group: [] for group in result.groups}
    if number is not None:
        for group in result.groups:
            nearest = result.neighbours(word, group, topn=_NEIGHBOURS_SHOWN)
            neighbours[group] = [near for near, _ in nearest]
    entry: Report = {
        "word": word,
        "counts": dict(zip(result.groups, result._counts_of(word).tolist(), strict=True)),
        "neighbours": neighbours,
    }
    place = None if number is None else places.get(result._word(number))
    if place is not None:
        entry["score"] = _json_number(result.scores[place])
        entry["p_value"] = _json_number(result.p_values[place])
        entry["q_value"] = _json_number(result.q_values[place])
        entry["distance"] = _json_number(result.distances[place])
        entry["sure_distance"] = _json_number(result.sure_distances[place])
    if n_passages:
        entry["passages"] = {
            group: [passage._asdict() for passage in result.passages(word, group, topn=n_passages)]
            for group in result.groups
        }
    return entry


def _pair_entry(result: Comparison, pair: tuple[str, str]) -> Report:
    groups = {
        group: {name: _json_number(value) for name, value in similarity._asdict().items()}
        for group, similarity in result.similarity(*pair).items()
    }
    return {"words": pair, "groups": groups}


def report_of(
    result: Comparison, words: list[str], pairs: list[tuple[str, str]], n_passages: int
) -> Report:
    """Returns what --json prints: each word's figures, neighbours and passages, and each pair's
    cosines."""
    places = {word: place for place, word in enumerate(result.words)}
    is_tested = not math.isnan(result.q_values[0])
    return {
        "groups": result.groups,
        "compared": len(result.words),
        "significant": int((result.q_values <= TUNING.highest_q_value).sum())
        if is_tested
        else None,
        "words": [_word_entry(result, word, places, n_passages) for word in words],
        "similarities": [_pair_entry(result, pair) for pair in pairs],
    }


def _figure(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)


def _shown_groups(groups: list[str]) -> list[str]:
    """Returns all groups, or if they are too many, some that are spread from first to last."""
    if len(groups) <= _MOST_GROUPS_SHOWN:
        return groups
    last = len(groups) - 1
    return [groups[step * last // (_MOST_GROUPS_SHOWN - 1)] for step in range(_MOST_GROUPS_SHOWN)]


def _headline(report: Report, n_shown: int) -> str:
    n_groups = len(report["groups"])
    parts = [f"{report['compared']:,} words in {n_groups} groups"]
    if report["significant"] is None:
        parts.append("no test is possible")
    else:
        parts.append(f"{report['significant']:,} differ at q <= {TUNING.highest_q_value}")
    if n_shown < n_groups:
        parts.append(f"{n_shown} groups are shown, and --json has all")
    return "; ".join(parts)


def _word_lines(entry: Report, groups: list[str], width: int) -> Iterator[str]:
    if "score" in entry:
        yield (
            f"{entry['word']}: score {entry['score']:.1f}, q {_figure(entry['q_value'], '.1g')}, "
            f"distance {entry['distance']:.2f}, surely {_figure(entry['sure_distance'])}"
        )
    else:
        yield f"{entry['word']}: not tested, as no two groups use it often enough"
    for group in groups:
        neighbours = ", ".join(entry["neighbours"][group])
        yield f"  {group:{width}} {entry['counts'][group]:>7,}  {neighbours}".rstrip()
        for passage in entry["passages"][group] if "passages" in entry else ():
            yield f"      [{passage['document']}] {passage['text']}"


def _pair_lines(entry: Report, width: int) -> Iterator[str]:
    yield f"{' and '.join(entry['words'])}: cosine, and its 95% interval"
    for group, similarity in entry["groups"].items():
        line = f"  {group:{width}} {_figure(similarity['cosine']):>5}"
        if similarity["low"] is not None:
            line += f"  {_figure(similarity['low'])} to {_figure(similarity['high'])}"
        yield line


def lines_of(report: Report) -> Iterator[str]:
    """Takes what `report_of` returns, and yields it as lines for people to read."""
    shown = _shown_groups(report["groups"])
    width = max(map(len, report["groups"]))
    yield _headline(report, len(shown))
    for entry in report["words"]:
        yield ""
        yield from _word_lines(entry, shown, width)
    for entry in report["similarities"]:
        yield ""
        yield from _pair_lines(entry, width)
