"""Subwords: beside fastText on German inflection, and beside lbl without them on Wikipedia.

All runs are whole commands at dim 100 on two threads, and otherwise at their defaults. fastText is
slow, so it runs once, and its vectors and its time are kept in the work folder.
"""

from __future__ import annotations

import argparse
import statistics
from pathlib import Path

import numpy as np
from corpora import Corpora, parse_with_corpora
from measure import REFERENCE, SCORES, TRAIN, flags, print_header, print_row, run, scores
from scipy.stats import spearmanr

from lbl import Model, evaluate
from lbl._engine.architectures import MODELS
from lbl._evaluation.ratings import read_ratings


def inflection(vectors: Path, data: Path) -> float:
    """From a file of vectors, so that both sides are asked the same questions."""
    questions = data / "german" / "syntactic-analogies.txt"
    return evaluate.analogies(vectors, questions, restrict=0)["overall"]["accuracy"]


def fasttext(corpora: Corpora, kind: str) -> tuple[float, float]:
    stem = corpora.work / f"german-fasttext-{kind}"
    if not (seconds := stem.with_suffix(".seconds")).exists():
        options = ["-dim", 100, "-epoch", 5, "-thread", 2, "-verbose", 0]
        cost = run(["fasttext", kind, "-input", corpora.german, "-output", stem, *options])
        stem.with_suffix(".bin").unlink()
        seconds.write_text(str(cost.seconds))
    return float(seconds.read_text()), inflection(stem.with_suffix(".vec"), corpora.data)


def german(corpora: Corpora, models: list[str]) -> None:
    print_header(["German novels", "seconds", "inflection", "times as fast as fastText's CBOW"])
    peers = {kind: fasttext(corpora, kind) for kind in ("cbow", "skipgram")}
    for kind, figures in peers.items():
        print_row([f"fastText {kind}", *figures, ""])
    output = corpora.work / "subwords.bin"
    for model in models:
        cost = run(
            [*TRAIN, corpora.german, "-o", output, "--model", model, "--threads=2", "--subwords"]
        )
        accuracy = inflection(output, corpora.data)
        print_row([model, cost.seconds, accuracy, peers["cbow"][0] / cost.seconds])


def rare_words(model: Model, data: Path) -> float:
    """Over all pairs. One with a word that has no vector gets a cosine of 0."""
    cosines, ratings = [], read_ratings(str(data / "eval" / "rare-words.txt"))
    for first, second, _ in ratings:
        try:
            a, b = model[first.lower()], model[second.lower()]
            cosines.append(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
        except KeyError:
            cosines.append(0)
    return 100 * float(spearmanr(cosines, [rating for _, _, rating in ratings])[0])


def wikipedia(corpora: Corpora, rounds: int) -> None:
    columns = ["seconds", "anonymous MB", "rare words", *SCORES, "semantic, all words"]
    print_header(["seed", "the reference run", *columns])
    saved, data = corpora.work / "subwords.lbl", corpora.data
    command = [*TRAIN, corpora.wiki, *flags(REFERENCE), "--epochs=1", "--threads=2"]
    rows: dict[str, list[list[float]]] = {"--no-subwords": [], "--subwords": []}
    for seed in range(1, rounds + 1):
        for flag, results in rows.items():
            cost = run([*command, "--seed", seed, "--save-model", saved, flag])
            model = Model.load(saved)
            whole = evaluate.analogies(model, data / "eval" / "google-analogies.txt", restrict=0)
            accuracies = (
                rare_words(model, data),
                *scores(model, data),
                whole["semantic"]["accuracy"],
            )
            results.append([*cost, *accuracies])
            print_row([seed, flag, *results[-1]])
    for flag, results in rows.items():
        print_row(["mean", flag, *map(statistics.mean, zip(*results, strict=True))])
    for column, name in enumerate(("time", "memory")):
        ratios = [b[column] / a[column] for a, b in zip(*rows.values(), strict=True)]
        print(f"\nWith subwords, {statistics.median(ratios):.2f} times the {name}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", choices=MODELS, default=list(MODELS))
    parser.add_argument("--rounds", type=int, default=3)
    args, corpora = parse_with_corpora(parser)
    german(corpora, args.models)
    wikipedia(corpora, args.rounds)


if __name__ == "__main__":
    main()
