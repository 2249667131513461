"""The tuned numbers of `recommend`. docs/design.md has the method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RecommendTuning:
    """`python benchmarks/recommending.py DATA` chose these, on each shopper's last item but one."""

    temperature: float = 0.2  # of the soft maximum; at 0, only the nearest item would count
    popularity: float = 0.06  # times the log of a candidate's count

    # The weight of an item of the history.
    decay: float = 0.4  # it weighs so much of what the next one does,
    floor: float = 0.03  # and this much besides
    rarity_power: float = 1 / 3  # what everybody has says little, so its count divides the weight
    recent: int = 50  # so many of the last items count


TUNING = RecommendTuning()
