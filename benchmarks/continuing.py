"""More text must make a model better: continuing in pieces, beside training on all at once.

A model is trained on the first part of the Wikipedia corpus. It then continues on the second, in
one piece and in twenty. Everything else is at its defaults.
"""

from __future__ import annotations

import argparse
import bz2

import numpy as np
from corpora import parse_with_corpora
from measure import print_header, print_row

from lbl import Corpus, Model, Trainer, evaluate
from lbl._engine.architectures import MODELS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    args, corpora = parse_with_corpora(parser)
    parts = sorted((corpora.data / "wiki").glob("*.bz2"))[:2]
    first, second = (bz2.decompress(part.read_bytes()).decode().splitlines() for part in parts)
    questions = corpora.data / "eval" / "google-analogies.txt"

    def accuracy(model: Model) -> float:
        return evaluate.analogies(model, questions)["overall"]["accuracy"]

    print_header(["model", "the first part", "both at once", "then 1 piece", "then 20 pieces"])
    for name in args.models:
        start = Trainer(name).train(first)
        row = [name, accuracy(start), accuracy(Trainer(name).train(Corpus(first, second)))]
        for count in (1, 20):
            model = start
            for piece in np.array_split(np.array(second, object), count):
                model = Trainer().train(piece, continue_from=model)
            row.append(accuracy(model))
        print_row(row)


if __name__ == "__main__":
    main()
