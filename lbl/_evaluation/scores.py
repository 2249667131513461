"""What every test returns."""

from typing import Any

Scores = dict[str, Any]  # an object of JSON, as `lbl-eval --json` prints it


def percentage(part: int, whole: int) -> float | None:
    """Returns `part` as a percentage of `whole`, or None if `whole` is 0."""
    return 100 * part / whole if whole else None
