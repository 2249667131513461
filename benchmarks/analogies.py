"""lbl.evaluate against gensim's evaluate_word_analogies: accuracy and time."""

from __future__ import annotations

import argparse
import time

from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from measure import print_header, print_row

from lbl import evaluate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", help="a binary word2vec file")
    parser.add_argument("--analogies", default=datapath("questions-words.txt"))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    keyed = KeyedVectors.load_word2vec_format(args.vectors, binary=True)
    print_header(["lbl, %", "gensim, %", "lbl, seconds", "gensim, seconds", "ratio"])
    for _ in range(args.rounds):
        began = time.perf_counter()
        ours = evaluate.analogies(keyed, args.analogies)["overall"]["accuracy"]
        between = time.perf_counter()
        theirs = 100 * keyed.evaluate_word_analogies(args.analogies, restrict_vocab=30000)[0]
        times = between - began, time.perf_counter() - between
        print_row([f"{ours:.2f}", f"{theirs:.2f}", *times, times[1] / times[0]])


if __name__ == "__main__":
    main()
