"""Comparing groups of texts: changes that were planted, false alarms, intervals and time."""

from __future__ import annotations

import bz2
import functools
import statistics
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from corpora import Corpora
from gensim.models import Word2Vec
from measure import THREADS, Table, kept, means, timed

from lbl import Comparison, Corpus, Model, Trainer

Articles = list[list[str]]
GROUPINGS = (2, None), (10, None), (40, None), (2, 16)  # groups, and the most articles in each
CHANGED = {"want", "career", "uniform", "retirement", "campaign"}  # in their meaning since 1900
_SPLITS = 5
_MIN_COUNT = 10


def articles_of(corpora: Corpora) -> Articles:
    with bz2.open(min((corpora.data / "wiki").glob("*.bz2")), "rt", encoding="utf-8") as file:
        return [line.split() for line in file]


def split(articles: Articles, seed: int, share: float = 0.5) -> tuple[Articles, Articles]:
    shuffled = [articles[n] for n in np.random.default_rng(seed).permutation(len(articles))]
    return shuffled[: int(share * len(articles))], shuffled[int(share * len(articles)) :]


def dealt(articles: Articles, count: int, size: int | None, seed: int) -> list[Articles]:
    shuffled, _ = split(articles, seed, 1)
    return [shuffled[group::count][:size] for group in range(count)]


def grouping_name(count: int, size: int | None) -> str:
    return f"{count} groups" + (f" of {size} articles" if size else "")


def candidates_of(articles: Articles, least: int = 200) -> list[str]:
    """The words seen so many times or more, the top 300 aside."""
    counts = Counter(word for words in articles for word in words)
    return [word for word, count in counts.most_common()[300:] if count >= least]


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


def in_order(result: Comparison, figures: np.ndarray) -> list[str]:
    return [result.words[place] for place in np.argsort(-figures, kind="stable")]


def planted_found(articles: Articles, least: int, share: float, seed: int) -> list[float]:
    """Returns how many planted words each order has among its first 100."""
    candidates = candidates_of(articles, least)
    first, second = split(articles, seed)
    second, changed = plant(second, candidates, share, seed)
    groups = prepared(first, second)
    result = trained(*groups.values()).compare(groups)
    allowed = set(candidates)

    def found(words: list[str]) -> int:
        return len(changed.intersection(words[:100]))

    def rotated() -> dict:
        return {"found": found(by_rotation(first, second, candidates))}

    return [
        found(result.words),
        found(in_order(result, result.distances)),
        found([word for word in result.words if word in allowed]),
        kept(f"gensim planted {least} {share} {seed}", rotated)["found"],
    ]


def planted(corpora: Corpora, seeds: range) -> Table:
    articles = articles_of(corpora)
    columns = [
        [
            "planted words in the first 100",
            "`result.words`",
            "by distance",
            "`result.words`, without rarer words",
            "the same by two gensim models and a rotation",
        ]
    ]
    for least in (200, 400):
        for name, share in (("a quarter", 0.25), ("half", 0.5)):
            found = means(planted_found(articles, least, share, seed) for seed in seeds)
            columns.append([f"{least} uses, {name}", *found])
    return [list(row) for row in zip(*columns, strict=True)]


def addresses(corpora: Corpora, seeds: range) -> Table:
    """The State of the Union before 1900 and since 1945."""
    speeches = pd.read_csv(corpora.data / "speeches" / "state-of-the-union.csv.bz2")
    groups = {"early": speeches[speeches.year < 1900], "late": speeches[speeches.year >= 1945]}
    corpus = Corpus(speeches, tokenizer="terms", lowercase=True).prepare(progress=False)
    orders: dict[str, list[list[str]]] = {"`result.words`": [], "by score": []}
    for seed in seeds:
        result = Trainer(threads=THREADS, seed=seed, progress=False).train(corpus).compare(groups)
        orders["`result.words`"].append(result.words)
        orders["by score"].append(in_order(result, result.scores))
    table: Table = [["order", "of the five in the first 30", "first words, with one seed"]]
    for name, lists in orders.items():
        found = np.mean([len(CHANGED.intersection(words[:30])) for words in lists])
        table.append([name, float(found), ", ".join(lists[0][:6])])
    return table


def planted_in_groups(corpora: Corpora, seeds: range) -> Table:
    """Half of the groups are left alone. Planted words are the most frequent candidates, so
    that even a fortieth of the text has them."""
    articles = articles_of(corpora)
    candidates = candidates_of(articles)[:500]
    model = trained(articles)
    table: Table = [
        ["groups", "planted words that are tested", "those at q ≤ 0.05", "others at q ≤ 0.05"]
    ]
    for count, size in GROUPINGS:
        tested, found, others = [], [], []
        for seed in seeds:
            groups = dealt(articles, count, size, seed)
            for number in range(0, count, 2):
                groups[number], changed = plant(groups[number], candidates, 0.5, seed)
            result = model.compare(dict(enumerate(groups)), min_count=_MIN_COUNT)
            alarmed = set(np.array(result.words)[result.q_values <= 0.05])
            tested.append(len(changed.intersection(result.words)))
            found.append(len(alarmed & changed))
            others.append(len(alarmed - changed))
        table.append([grouping_name(count, size), *means(zip(tested, found, others, strict=True))])
    return table


def in_lines(articles: Articles, length: int) -> list[dict]:
    return [
        {"id": number, "text": " ".join(words[at : at + length])}
        for number, words in enumerate(articles)
        for at in range(0, len(words), length)
    ]


def restyled(articles: Articles) -> Articles:
    """Every tenth word is followed by a filler, whatever it is."""
    return [
        [w for at, word in enumerate(words) for w in ([word, "indeed"] if at % 10 == 9 else [word])]
        for words in articles
    ]


def with_near_copies(articles: Articles) -> Articles:
    """Five openings, each posted 40 times with one word added."""
    return articles[5:] + [[*words[:250], word] for words in articles[:5] for word in words[:40]]


def groups_alike(articles: Articles, thinned: set[str]) -> dict[str, Callable[[int], list]]:
    """Ways to make groups in which no word differs, each from a seed."""
    rng = np.random.default_rng(0)

    def changing_one(change: Callable[[Articles], object]) -> Callable[[int], list]:
        return lambda seed: [split(articles, seed)[0], change(split(articles, seed)[1])]

    def rarer(half: Articles) -> Articles:
        return [[w for w in words if w not in thinned or rng.random() < 0.3] for words in half]

    def cut(lengths: tuple[int, int]) -> Callable[[int], list]:
        return lambda seed: list(map(in_lines, split(articles, seed), lengths))

    return {
        **{grouping_name(*way): functools.partial(dealt, articles, *way) for way in GROUPINGS},
        "one group a fifth of the other": lambda seed: split(articles, seed, 1 / 6),
        "some words only rarer in one": changing_one(rarer),
        "each document twice": lambda seed: [2 * half for half in split(articles, seed)],
        "near copies in one": changing_one(with_near_copies),
        "style: a filler in one": changing_one(restyled),
        "layout: one in lines of 12 words, with ids": changing_one(
            lambda half: Corpus(in_lines(half, 12), id_field="id")
        ),
        "layout: lines of 15 and of 25": cut((15, 25)),
        "layout: passages of 70 and of 500": cut((70, 500)),
    }


def alarms(corpora: Corpora, seeds: range) -> Table:
    """Five splits each, of the articles that the model was trained on."""
    articles = articles_of(corpora)
    model = trained(articles)
    thinned = set(candidates_of(articles)[::20])
    header = ["words at p ≤ 0.05, %", "splits of 5 with none at q ≤ 0.05"]
    table: Table = [["groups that do not differ", *header]]
    for name, make in groups_alike(articles, thinned).items():
        shares = []
        clean = 0
        for seed in range(_SPLITS):
            result = model.compare(dict(enumerate(make(seed))), min_count=_MIN_COUNT)
            is_asked = [word in thinned or "rarer" not in name for word in result.words]
            shares.append(100 * (result.p_values[is_asked] <= 0.05).mean())
            clean += int(result.q_values[is_asked].min() > 0.05)
        table.append([name, float(np.mean(shares)), clean])
    return table


def intervals(corpora: Corpora, seeds: range) -> Table:
    articles = articles_of(corpora)
    whole = Corpus(articles).prepare(progress=False)
    model, candidates = trained(whole), candidates_of(articles)
    pairs = [
        (word, model.most_similar(word, topn=1, restrict=4000)[0][0])
        for word in candidates[:3000:30]
    ]
    pairs += zip(candidates[1:3000:30], candidates[2::30], strict=False)
    truth = model.compare({0: whole, 1: whole})
    table: Table = [["group", "95% intervals that hold the whole text's value, %"]]
    for name, share in (("a half", 1 / 2), ("a sixth", 1 / 6)):
        covered = []
        for seed in range(_SPLITS):
            result = model.compare(dict(enumerate(split(articles, seed, share))))
            for pair in pairs:
                _, low, high = result.similarity(*pair)[0]
                covered.append(low <= truth.similarity(*pair)[0].cosine <= high)
        table.append([name, 100 * float(np.mean(covered))])
    return table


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
