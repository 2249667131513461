"""lbl and its peers in turn on one corpus: whole-command time, peak memory and accuracy.

The corpus is one uncompressed file with a document on each line, since gensim reads no other kind
at full speed. Each round runs every trainer once, so that a slow spell of the machine falls on all.
The peers take far longer. With `--peer-rounds` they run less often, spread between lbl's rounds.
"""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from gensim.test.utils import datapath
from measure import PEER, REFERENCE, SCORES, TRAIN, flags, print_header, print_row, run, scores
from peers import PEERS

from lbl import evaluate
from lbl._engine.architectures import MODELS


def peer_of(model: str, family: str = "gensim") -> str:
    return f"{family}-{'cbow' if MODELS[model].predicts_word else 'skipgram'}"


def schedule(
    models: Sequence[str], peers: Sequence[str], rounds: int, peer_rounds: int
) -> Iterator[tuple[str, int]]:
    """(trainer, seed), with the peers' runs dealt out to the gaps between lbl's rounds."""
    waiting = [(peer, seed + 1) for seed in range(peer_rounds) for peer in peers]
    gaps = rounds if peer_rounds >= rounds else rounds - 1
    for gap in range(rounds):
        yield from ((model, gap + 1) for model in models)
        yield from waiting[gap * len(waiting) // gaps : (gap + 1) * len(waiting) // gaps]


def add_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--rounds", type=int, default=3, help="of lbl, each with its own seed")
    parser.add_argument("--peer-rounds", type=int, help="by default as many")
    parser.add_argument("--record", type=Path, help="add each run to this file, for plot.py")


def compare(
    corpus: Path,
    models: Sequence[str],
    peers: Sequence[str],
    settings: dict,
    args: argparse.Namespace,
) -> None:
    tests = SCORES if args.data else SCORES[:1]
    columns, results = ["seconds", "anonymous MB", *tests], defaultdict(list)
    print_header(["seed", "trainer", *columns])
    for name, seed in schedule(models, peers, args.rounds, args.peer_rounds or args.rounds):
        command = [*TRAIN, "--model", name] if name in MODELS else [*PEER, name]
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "vectors.bin")
            row = [*run([*command, corpus, "-o", output, *flags(settings), "--seed", seed])]
            if args.data:
                row += scores(output, args.data)
            else:
                google = evaluate.analogies(output, datapath("questions-words.txt"))
                row.append(google["overall"]["accuracy"] or 0.0)
        results[name].append(row)
        print_row([seed, name, *row])
        if args.record:
            with args.record.open("a") as file:
                entry = {"trainer": name, "corpus": corpus.name, **settings}
                entry |= dict(zip(columns, row, strict=True))
                print(json.dumps(entry), file=file)

    print("\nMedian costs and mean scores")
    print_header(["trainer", *columns, "times as fast as gensim"])
    seconds = {name: statistics.median(row[0] for row in rows) for name, rows in results.items()}
    for name, rows in results.items():
        _, memory, *accuracies = zip(*rows, strict=True)
        theirs = seconds.get(peer_of(name)) if name in MODELS else None
        costs = seconds[name], statistics.median(memory)
        print_row(
            [name, *costs, *map(statistics.mean, accuracies), theirs / costs[0] if theirs else ""]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--models", nargs="*", choices=MODELS, default=list(MODELS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="by default the models' own")
    parser.add_argument("--data", type=Path, help="a folder with eval/, for more scores")
    defaults = {"dim": 100, "epochs": 1, "threads": 2, "min_count": REFERENCE["min_count"]}
    for name, default in defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default)
    add_arguments(parser)
    args = parser.parse_args()

    families = ["gensim", "fasttext"] if shutil.which("fasttext") else ["gensim"]
    own = sorted({peer_of(model, family) for model in args.models for family in families})
    settings = REFERENCE | {name: getattr(args, name) for name in defaults}
    compare(args.corpus, args.models, own if args.peers is None else args.peers, settings, args)


if __name__ == "__main__":
    main()
