"""How often threads write the cache lines that they share, for each trained word.

A line that many cores write passes from one to the next in about 0.1 microseconds, which bounds
the speed of all together. This counts the writes in a sample of real blocks, and needs no server.
A row's bias and AdaGrad sums lie in its last line, and are written with it.
"""

from __future__ import annotations

import argparse
from collections import Counter

from measure import print_header, print_row
from workbench import Epoch, Workbench

from lbl._models import MODELS


def count_writes(epoch: Epoch, chunks: int) -> Counter[tuple[str, int]]:
    """Steps on each (matrix, word), as if none were private."""
    plan, (worker,) = epoch.plan, epoch.workers
    target = "context" if plan.model.tied else "target"
    writes: Counter[tuple[str, int]] = Counter()
    for chunk in range(chunks):
        worker.open(0, chunk)
        words = worker.words()
        while worker.step():
            pairs, noise, _ = worker.last_block()
            if plan.model.predicts_word:
                taps = range(-plan.left, plan.right + 1)
                inputs = {(run, centre + tap) for run, centre, _, _ in pairs for tap in taps}
            else:
                inputs = {(run, centre) for run, centre, _, _ in pairs}
            observed = [(run, place) for run, _, place, _ in pairs]
            if not plan.model.predicts_word and not plan.predicts_positions:
                observed = list(set(observed))  # a run steps each of its words once
            writes.update(("context", words[at]) for _, at in inputs if 0 <= at < len(words))
            writes.update((target, words[at]) for _, at in observed)
            writes.update((target, word) for word in noise)
        worker.close()
    return writes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--chunks", type=int, default=20)
    args = parser.parse_args()

    bench = Workbench(args.corpus, 2)
    print("Writes for each million trained words")
    print_header(
        ["model", "busiest row", "busiest Hogwild row", "each merged line, and the counter"]
    )
    for model in MODELS:
        epoch = Epoch(bench, model, 1)
        writes = count_writes(epoch, args.chunks)
        hogwild = [n for (_, word), n in writes.items() if word >= epoch.plan.private_rows]
        counts = max(writes.values()), max(hogwild, default=0), args.chunks
        print_row([model, *(f"{n / epoch.trained_words * 1e6:,.0f}" for n in counts)])


if __name__ == "__main__":
    main()
