"""lbl and gensim in turn on one corpus: whole-command time, peak memory and accuracy.

The corpus is one uncompressed file with a document on each line, since gensim reads no other kind
at full speed. Each round runs every trainer once, so that a slow spell of the machine falls on all.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from gensim.test.utils import datapath
from measure import PEER, REFERENCE, TRAIN, flags, print_header, print_row, run

from lbl import evaluate
from lbl._models import MODELS


def peer_of(model: str) -> str:
    return "gensim-cbow" if MODELS[model].predicts_word else "gensim-skipgram"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--analogies", default=datapath("questions-words.txt"))
    for name, default in {"dim": 100, "epochs": 1, "threads": 2, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()

    commands = {model: [*TRAIN, "--model", model] for model in args.models}
    commands |= {peer: [*PEER, peer] for peer in map(peer_of, args.models)}
    settings = flags(REFERENCE | {"dim": args.dim, "epochs": args.epochs, "threads": args.threads})
    columns = ["seconds", "anonymous MB", "accuracy"]
    results = defaultdict(list)
    print_header(["round", "trainer", *columns])
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "vectors.bin")
        for seed in range(1, args.rounds + 1):
            for name, command in commands.items():
                cost = run([*command, args.corpus, "-o", output, *settings, "--seed", seed])
                accuracy = evaluate.analogies(output, args.analogies)["overall"]["accuracy"]
                results[name].append([*cost, accuracy or 0.0])
                print_row([seed, name, *results[name][-1]])

    print_header(["median", *columns, "times as fast as gensim"])
    for name, rows in results.items():
        peer = results[peer_of(name) if name in MODELS else name]
        ratios = [theirs[0] / ours[0] for ours, theirs in zip(rows, peer, strict=True)]
        print_row([name, *map(statistics.median, [*zip(*rows, strict=True), ratios])])


if __name__ == "__main__":
    main()
