import numpy as np
import pytest

from lbl._engine._kernels import VECTOR_SUM
from lbl._engine.parameters import Parameters
from lbl._engine.settings import Settings
from lbl._mpi import _changes, schedule

DIM = 5


def merged_move(moves, adagrad, squared_gradients=0.0):
    """Of one row, which each rank has moved by one of `moves` in every dimension."""
    base = Parameters.zeros(Settings(dim=DIM), 1, 0).context
    base[0, VECTOR_SUM] = 1
    totals = np.zeros((1, DIM + _changes.EXTRA_COLUMNS), np.float32)
    for move in moves:
        row, change = base.copy(), np.empty_like(totals)
        row[0, :DIM] += move
        row[0, VECTOR_SUM] += squared_gradients
        _changes.pack(row, base, change, adagrad, 0.1, 1.0)
        totals += change
    _changes.apply(totals, base, row)
    assert np.array_equal(row, base)
    assert row[0, VECTOR_SUM] == pytest.approx(1 + len(moves) * squared_gradients)
    return row[0, :DIM]


@pytest.mark.parametrize(
    ("moves", "adagrad", "squared_gradients", "expected"),
    [
        ([1, 2, 6], True, 1e-3, 9),  # seldom met: the sum
        ([1, 2, 6], True, 1e6, 3),  # settled on every rank: the mean
        ([1e-3, 2e-3, 6e-3], False, 0, 9e-3),
        ([10, 20, 60], False, 0, 30),
        ([60, 0, 0], False, 0, 60),  # a word of one rank alone keeps its whole change
        ([0, 0], True, 0, 0),
    ],
)
def test_a_merge_lies_between_the_sum_and_the_mean(moves, adagrad, squared_gradients, expected):
    assert merged_move(moves, adagrad, squared_gradients) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("epochs", [1, 3, 20])
@pytest.mark.parametrize("words_of_rank", [0, 10**7, 10**11])
def test_every_epoch_ends_with_all_words_merged(words_of_rank, epochs):
    rounds = schedule.rounds_in_epoch(words_of_rank, epochs)
    merged = [schedule.words_merged(done + 1, 10**6) for done in range(rounds)]
    assert merged[-1] == max(merged) == 10**6
    assert merged.count(10**6) * epochs >= 4
    assert 1000 < min(merged) < 10**5
    assert words_of_rank / rounds < 10**8
