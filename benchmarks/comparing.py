"""Comparing groups of texts: changes that were planted, false alarms, intervals and time."""

from __future__ import annotations

import bz2
import statistics
from collections import Counter

import numpy as np
from corpora import Corpora
from gensim.models import Word2Vec
from measure import THREADS, Table, kept, timed

from lbl import Corpus, Model, Trainer

Articles = list[list[str]]


def articles_of(corpora: Corpora) -> Articles:
    with bz2.open(min((corpora.data / "wiki").glob("*.bz2")), "rt", encoding="utf-8") as file:
        return [line.split() for line in file]


def split(articles: Articles, seed: int, share: float = 0.5) -> tuple[Articles, Articles]:
    shuffled = [articles[n] for n in np.random.default_rng(seed).permutation(len(articles))]
    return shuffled[: int(share * len(articles))], shuffled[int(share * len(articles)) :]


def candidates_of(articles: Articles) -> list[str]:
    """The words seen 200 times or more, the top 300 aside."""
    counts = Counter(word for words in articles for word in words)
    return [word for word, count in counts.most_common()[300:] if count >= 200]


def plant(
    articles: Articles, candidates: list[str], share: float, seed: int
) -> tuple[Articles, set[str]]:
    """A hundred words, paired by frequency, trade a share of their places with their partner."""
    rng = np.random.default_rng(seed)
    chosen = [candidates[n] for n in sorted(rng.choice(len(candidates), 100, replace=False))]
    partner = {word: chosen[n ^ 1] for n, word in enumerate(chosen)}
    traded = [
        [partner[w] if w in partner and rng.random() < share else w for w in words]
        for words in articles
    ]
    return traded, set(chosen)


def trained(*groups: object) -> Model:
    return Trainer(threads=THREADS, progress=False).train(Corpus(*groups))


def prepared(*groups: Articles) -> dict:
    return {n: Corpus(group).prepare(progress=False) for n, group in enumerate(groups)}


def by_rotation(first: Articles, second: Articles, candidates: list[str]) -> list[str]:
    """The usual way, with gensim: the words that moved furthest come first."""
    models = [
        Word2Vec(group, workers=THREADS, alpha=0.05, sample=1e-4, negative=10).wv
        for group in (first, second)
    ]
    words = [word for word in models[0].index_to_key[:10_000] if word in models[1]]
    a, b = (np.array([model.get_vector(word, norm=True) for word in words]) for model in models)
    left, _, right = np.linalg.svd(a.T @ b)
    cosines = dict(zip(words, (a @ left @ right * b).sum(axis=1), strict=True))
    return sorted(cosines.keys() & candidates, key=cosines.get)


def planted(corpora: Corpora, seeds: range) -> Table:
    candidates = candidates_of(articles := articles_of(corpora))
    table: Table = [
        ["planted words among the top 100"],
        ["`compare`"],
        ["two gensim models and a rotation"],
    ]
    for name, share in (("a quarter traded", 0.25), ("half traded", 0.5)):
        ours, theirs = [], []
        for seed in seeds:
            first, second = split(articles, seed)
            second, changed = plant(second, candidates, share, seed)
            groups, allowed = prepared(first, second), set(candidates)
            words = trained(*groups.values()).compare(groups).words
            ours.append(len(changed.intersection([w for w in words if w in allowed][:100])))

            def rotated(first=first, second=second, changed=changed) -> dict:
                return {
                    "found": len(changed.intersection(by_rotation(first, second, candidates)[:100]))
                }

            theirs.append(kept(f"gensim planted {share} {seed}", rotated)["found"])
        for row, cell in zip(
            table, (name, float(np.mean(ours)), float(np.mean(theirs))), strict=True
        ):
            row.append(cell)
    return table


def alarms(corpora: Corpora, seeds: range) -> Table:
    """Twenty splits each, of the articles that the model was trained on."""
    model = trained(whole := Corpus(articles := articles_of(corpora)).prepare(progress=False))
    candidates, texts = candidates_of(articles), [" ".join(words) for words in articles]
    thinned, rng = set(candidates[::20]), np.random.default_rng(0)
    rarer = {
        text: " ".join(w for w in text.split() if w not in thinned or rng.random() < 0.3)
        for text in texts
    }
    kinds = {
        "two random halves": lambda seed: split(texts, seed),
        "one group a fifth of the other": lambda seed: split(texts, seed, 1 / 6),
        "some words only rarer in one": lambda seed: (
            split(texts, seed)[0],
            [rarer[t] for t in split(texts, seed)[1]],
        ),
        "each document twice": lambda seed: [2 * half for half in split(texts, seed)],
    }
    table: Table = [
        ["groups that do not differ", "words at p ≤ 0.05, %", "splits of 20 with none at q ≤ 0.05"]
    ]
    pairs = [
        (word, model.most_similar(word, topn=1, restrict=4000)[0][0])
        for word in candidates[:3000:30]
    ]
    pairs += zip(candidates[1:3000:30], candidates[2::30], strict=False)
    truth, covered = model.compare({0: whole, 1: whole}), []
    for name, make in kinds.items():
        shares, clean = [], 0
        for seed in range(20):
            result = model.compare(dict(enumerate(make(seed))))
            is_asked = [word in thinned or "rarer" not in name for word in result.words]
            shares.append((result.p_values[is_asked] <= 0.05).mean())
            clean += result.q_values[is_asked].min() > 0.05
            for pair in pairs if "fifth" in name or "halves" in name else ():
                _, low, high = result.similarity(*pair)[0]
                covered.append(low <= truth.similarity(*pair)[0].cosine <= high)
        table.append([name, 100 * float(np.mean(shares)), int(clean)])
    return [
        *table,
        [
            "intervals of `similarity` that hold the whole corpus's value, %",
            100 * float(np.mean(covered)),
            "",
        ],
    ]


def comparing(corpora: Corpora, seeds: range) -> Table:
    with corpora.wiki.open(encoding="utf-8") as file:
        halves = prepared(*split(list(file), 0))
    trainer, epochs, passes = Trainer(epochs=1, threads=THREADS, progress=False), [], []
    for _ in seeds:
        epochs.append((model := trainer.train(Corpus(*halves.values()))).history[0].seconds)
        passes.append(timed(lambda model=model: model.compare(halves, threads=THREADS))[0])
    return [
        ["", "seconds"],
        ["`compare`", statistics.median(passes)],
        ["one epoch", statistics.median(epochs)],
    ]
