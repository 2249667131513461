"""How often threads write the cache lines that they share, for each trained word.

A line that many cores write passes from one to the next in about 0.1 microseconds, which bounds
the speed of all together. This counts the writes in a sample of real blocks, and needs no server.
A row's bias and AdaGrad sums lie in its last line, and are written with it. The position weights
and the private rows are written at each merge. The counter of chunks is written once a chunk, and
so, at most, is the vector of a document that several threads hold.
"""

from __future__ import annotations

import argparse
from collections import Counter

from measure import print_header, print_row
from workbench import Epoch, Workbench

from lbl._engine.architectures import MODELS


def count_writes(epoch: Epoch, chunks: int) -> tuple[Counter[tuple[str, int]], int]:
    """Steps on each (matrix, word), as if none were private, and the number of merges."""
    plan, worker = epoch.plan, epoch.workers[0]
    target = "context" if plan.model.tied else "target"
    writes: Counter[tuple[str, int]] = Counter()
    merges = 0
    for chunk in range(chunks):
        worker.open(0, chunk)
        words, unmerged = worker.words(), 0
        while worker.step():
            pairs, noise, _ = worker.last_block()
            if unmerged >= plan.merge_every:
                merges, unmerged = merges + 1, 0
            unmerged += len({centre for _, centre, _, _ in pairs})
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
    return writes, merges + chunks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--chunks", type=int, default=20)
    parser.add_argument("--threads", type=int, default=64, help="the count to plan merges for")
    args = parser.parse_args()

    bench = Workbench(args.corpus, 2)
    print("Writes for each million trained words")
    print_header(["model", "busiest row if shared", "busiest Hogwild row", "merges", "chunks"])
    for model in MODELS:
        epoch = Epoch(bench, model, args.threads)
        chunks = min(args.chunks, epoch.plan.n_chunks)
        writes, merges = count_writes(epoch, chunks)
        hogwild = [n for (_, word), n in writes.items() if word >= epoch.plan.private_rows]
        counts = max(writes.values()), max(hogwild, default=0), merges, chunks
        print_row([model, *(f"{n / epoch.trained_words * 1e6:,.0f}" for n in counts)])


if __name__ == "__main__":
    main()
