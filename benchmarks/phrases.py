"""Phrases, beside gensim's `Phrases`: one pass's time and memory.

A pass is a whole command, from the text to the text with its phrases joined. Both sides have
word2phrase's score with a threshold of 100.
"""

from __future__ import annotations

import statistics
import sys

THRESHOLD = 100


def gensims_pass(source: str, target: str) -> None:
    from gensim.models.phrases import Phrases

    def documents():
        with open(source, encoding="utf-8") as file:
            yield from map(str.split, file)

    phrases = Phrases(documents(), min_count=5)
    # gensim's score has the number of distinct words and pairs where word2phrase's has all words.
    phrases.threshold = THRESHOLD * len(phrases.vocab) / phrases.corpus_word_count
    frozen = phrases.freeze()
    with open(target, "w", encoding="utf-8") as file:
        file.writelines(" ".join(frozen[words]) + "\n" for words in documents())


def phrases(corpora, seeds: range) -> list[list[object]]:
    from measure import THREADS, TRAIN, flags, kept, run

    joined = corpora.work / "phrases.txt"
    options = {"tokens": joined, "threads": THREADS, "phrases": 1, "phrase_threshold": THRESHOLD}
    line = [TRAIN[0].with_name("lbl-prepare"), corpora.wiki, "--quiet", *flags(options)]
    seconds, memory = map(statistics.median, zip(*(run(line) for _ in seeds), strict=True))
    theirs = kept(
        "gensim phrases", lambda: run([sys.executable, __file__, corpora.wiki, joined])._asdict()
    )
    return [
        ["one pass", "seconds", "peak MB"],
        ["`lbl-prepare --phrases 1`", seconds, round(memory)],
        ["gensim's `Phrases`", *map(round, theirs.values())],
    ]


if __name__ == "__main__":
    gensims_pass(*sys.argv[1:])
