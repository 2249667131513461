"""Whether a rare word is near the frequent word that it means.

Some uses of common words are misspelled before training. Such a *twin* means exactly what its word
does, so it should have that word among its ten nearest.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from lbl import Vectors

USES = (6, 12, 25, 50)  # of a twin
_WORDS = 200  # for each number of uses
_RANKS = slice(500, 5000)
_SHORTEST = 5  # letters, so that a typo leaves something of the word
_LEAST_COUNT = 2 * max(USES)
_FREQUENT = 5000
_NEAREST = 10

Twins = dict[int, dict[str, str]]  # for each number of uses, from a twin to its word


def _typo(word: str, rng: np.random.Generator) -> str:
    """One letter is left out, doubled, or changes places with the next."""
    at = rng.integers(1, len(word) - 1)
    before, letter, after = word[:at], word[at], word[at + 1 :]
    typos = [before + after, before + 2 * letter + after, before + after[0] + letter + after[1:]]
    return typos[rng.integers(len(typos))]


def _chosen(counts: Counter[str], rng: np.random.Generator) -> Twins:
    words = [
        word
        for word, count in counts.most_common()[_RANKS]
        if len(word) >= _SHORTEST and count >= _LEAST_COUNT
    ]
    twins: Twins = {uses: {} for uses in USES}
    taken = set(counts)
    for number, word in enumerate(rng.permutation(words)[: _WORDS * len(USES)].tolist()):
        twin = _typo(word, rng)
        while twin in taken:
            twin = _typo(twin + word[-1], rng)
        taken.add(twin)
        twins[USES[number % len(USES)]][twin] = word
    return twins


def plant(corpus: Path, output: Path, seed: int) -> Twins:
    """Writes the corpus again, with the twins in it."""
    rng = np.random.default_rng(seed)
    counts: Counter[str] = Counter()
    with corpus.open(encoding="utf-8") as lines:
        for line in lines:
            counts.update(line.split())
    twins = _chosen(counts, rng)
    spellings: dict[str, dict[int, str]] = defaultdict(dict)  # by word, and by the use's number
    for uses, own in twins.items():
        for twin, word in own.items():
            for use in rng.choice(counts[word], uses, replace=False).tolist():
                spellings[word][use] = twin
    seen: Counter[str] = Counter()
    with corpus.open(encoding="utf-8") as lines, output.open("w", encoding="utf-8") as file:
        for line in lines:
            words = line.split()
            for place, word in enumerate(words):
                if word in spellings:
                    words[place] = spellings[word].get(seen[word], word)
                    seen[word] += 1
            print(*words, file=file)
    return twins


def found(vectors: Vectors, twins: Twins) -> list[float]:
    """For each number of uses, the percentage of twins that have their word among their nearest."""
    shares = []
    for own in twins.values():
        rows, _ = vectors.nearest(list(own), topn=_NEAREST)
        wanted = np.array([vectors.index(word) for word in own.values()])
        shares.append(100 * float((rows == wanted[:, None]).any(axis=1).mean()))
    return shares


def unrelated(vectors: Vectors) -> list[float]:
    """The mean cosine of all pairs: of the rarest tenth of the words, and of the most frequent."""
    matrix = vectors.vectors()
    cosines = []
    for rows in (matrix[-len(matrix) // 10 :], matrix[:_FREQUENT]):
        total = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).sum(axis=0, dtype=np.float64)
        cosines.append(float(total @ total - len(rows)) / (len(rows) * (len(rows) - 1)))
    return cosines
