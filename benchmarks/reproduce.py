"""The papers' tables, with their figures beside ours."""

from __future__ import annotations

import functools

from corpora import Corpora, Peer
from measure import REFERENCE, SCORES, Table, means, scores, seconds

from lbl import Corpus, PreparedCorpus, Trainer, evaluate

PAPERS_FORM = {"share_positions": False, "refine": False}


@functools.cache
def _novels(corpora: Corpora) -> PreparedCorpus:
    return Corpus(corpora.novels, tokenizer="words", lowercase=True).prepare()


def completion(corpora: Corpora, seeds: range) -> Table:
    files = [corpora.data / "holmes" / name for name in ("questions.csv", "answers.csv")]
    settings = PAPERS_FORM | {"window": 5, "window_weights": "flat", "noise": 5, "epochs": 3}

    def measure(dim: int, seed: int) -> list[float]:
        model = Trainer("ivlbl", dim=dim, seed=seed, **settings).train(_novels(corpora))
        return [evaluate.completion(model, *files)["accuracy"]]

    paper = {100: 51.0, 300: 55.2}
    rows = ([dim, paper[dim], *means(measure(dim, seed) for seed in seeds)] for dim in paper)
    return [["dim", "the paper", "`lbl`"], *rows]


def noise(corpora: Corpora, seeds: range) -> Table:
    paper = {1: "35.9 | 34.9 | 3.1", 5: "41.3 | 36.7 | 7.3", 25: "43.3 | 36.7 | 26.8"}

    def measure(k: int, seed: int) -> list[float]:
        settings = REFERENCE | PAPERS_FORM | {"noise": k, "seed": seed}
        model = Trainer("ivlbl", **settings).train(corpora.wiki)
        return [*scores(model, corpora.data)[:4:3], seconds(model)]

    header = ["noise words", "paper: Google", "MSR", "hours", "`lbl`: Google", "MSR", "seconds"]
    return [header, *([k, paper[k], *means(measure(k, seed) for seed in seeds)] for k in paper)]


def gutenberg(corpora: Corpora, seeds: range) -> Table:
    windows = {"5L+5R": 5, "10L": (10, 0), "10R": (0, 10)}
    paper = {
        ("vLBL", "D", "5L+5R"): "25.3, 24.6, 30.9 | 29.9, 29.5, 36.1",
        ("vLBL", "D", "10L"): "22.4, 16.2, 32.2 | 26.7, 11.5, 40.7",
        ("vLBL", "D", "10R"): "14.6, 24.7, 32.3 | 11.3, 29.4, 40.6",
        ("vLBL", "I", "5L+5R"): "28.5, 30.3, 31.3 | 29.3, 30.9, 32.7",
        ("vLBL", "I", "10L"): "24.2, 17.5, 31.6 | 25.3, 12.9, 32.2",
        ("vLBL", "I", "10R"): "17.2, 25.3, 32.5 | 12.8, 25.9, 34.0",
        ("ivLBL", "D", "5L+5R"): "16.5, 14.1, 17.7 | 18.5, 17.9, 21.3",
        ("ivLBL", "I", "5L+5R"): "27.6, 27.4, 31.0 | 27.3, 26.8, 31.4",
    }

    def measure(name: str, form: str, window: str, seed: int) -> list[float]:
        settings = {"window": windows[window], "position_weights": form == "D", "noise": 5}
        trainer = Trainer(name, optimizer="adagrad", epochs=2, seed=seed, **PAPERS_FORM | settings)
        model, tests = trainer.train(_novels(corpora)), corpora.data / "eval"
        return [
            evaluate.analogies(model, tests / f"{test}-analogies.txt", kind=kind)["overall"][
                "accuracy"
            ]
            for test in ("google", "msr")
            for kind in ("context", "target", "both")
        ]

    table: Table = [["model", "context", "paper: Google", "MSR", "`lbl`: Google", "MSR"]]
    for (name, form, window), theirs in paper.items():
        ours = [f"{x:.1f}" for x in means(measure(name, form, window, seed) for seed in seeds)]
        table.append([f"{name} ({form})", window, theirs, ", ".join(ours[:3]), ", ".join(ours[3:])])
    return table


def luo_xu(corpora: Corpora, seeds: range) -> Table:
    table: Table = [["model", "the paper (words)", "here: Google", *SCORES[1:]]]
    for name, paper in {"CBOW": "36.1 (1.6B)", "skip-gram": "53.8 (1.6B)"}.items():
        peer = Peer(corpora, f"gensim-{name.lower().replace('-', '')}", corpora.wiki, dim=300)
        table.append([f"{name} (gensim)", paper, *map(peer.results().get, SCORES)])
    for name, paper in {
        "vLBL": "60.0 (1.5B)",
        "ivLBL": "62.6 (1.5B)",
        "Skip-LBL": "63.2 (413M)",
        "CBOW-LBL": "67.8 (413M), 73.8 (990M)",
        "D-CBOW": "75.5 (990M)",
    }.items():
        trainers = (Trainer(name, dim=300, seed=n, **REFERENCE | PAPERS_FORM) for n in seeds)
        rows = (scores(trainer.train(corpora.wiki), corpora.data) for trainer in trainers)
        table.append([name, paper, *means(rows)])
    return table
