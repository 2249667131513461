"""Writing the text format, beside gensim writing the same vectors."""

from __future__ import annotations

import argparse
import statistics
import tempfile
from pathlib import Path

from measure import print_header, print_row
from workbench import Epoch, Workbench, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    epoch = Epoch(Workbench(args.corpus, 2), "cbow-lbl", 2)
    epoch.advance(100)
    writers = epoch.model.save_word2vec_format, epoch.model.to_gensim().save_word2vec_format
    with tempfile.TemporaryDirectory() as folder:
        name = str(Path(folder, "vectors.txt"))
        rounds = [[timed([(write, name)]) for write in writers] for _ in range(args.rounds)]
    print_header(["words", "lbl, ms", "gensim, ms", "times as fast"])
    ratio = statistics.median(theirs / ours for ours, theirs in rounds)
    medians = (round(1000 * statistics.median(times)) for times in zip(*rounds, strict=True))
    print_row([len(epoch.model), *medians, ratio])


if __name__ == "__main__":
    main()
