"""Answering queries from a file of vectors, beside gensim and model2vec."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import doc2vec
import numpy as np
from corpora import Corpora
from documents import errors
from gensim.models import KeyedVectors
from measure import THREADS, Table
from model2vec import StaticModel
from tokenizers import Tokenizer, models, pre_tokenizers

from lbl import Corpus, Trainer, Vectors, evaluate
from lbl._serving.contents import Contents

TEXT = ["the ferry waited in the fog outside the harbour"]
WORKER = """
import re, sys
{imports}
def own():
    return int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = own()
{work}
print((own() - before) / 1024)
"""


def in_turn(calls: list[Callable[[], object]], rounds: int, repeats: int = 1) -> list[float]:
    """The median seconds of each."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for own, call in zip(times, calls, strict=True):
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            own.append((time.perf_counter() - start) / repeats)
    return list(map(statistics.median, times))


def own_memory(imports: str, work: str, file: Path) -> float:
    code = WORKER.format(imports=imports, work=work)
    return float(subprocess.check_output([sys.executable, "-c", code, file]))


def as_model2vec(vectors: Vectors) -> StaticModel:
    """The same words and numbers."""
    rows = {word: row for row, word in enumerate([*vectors.words, "[UNK]"])}
    tokenizer = Tokenizer(models.WordLevel(rows, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return StaticModel(np.pad(vectors.vectors(), ((0, 1), (0, 0))), tokenizer, normalize=True)


def serving(corpora: Corpora, seeds: range) -> Table:
    model = Trainer(epochs=1, threads=THREADS, progress=False).train(corpora.wiki)
    full, half, large, keyed = (corpora.work / f"served.{n}" for n in ("32", "16", "large", "kv"))
    model.save_vectors(full), model.save_vectors(half, dtype="float16")
    model.to_gensim().save(str(keyed), separately=["vectors"])
    million = np.resize(model.vectors(), (10**6, 100))
    Vectors(Contents.foreign(["king", *map(str, range(10**6 - 1))], million)).save_vectors(large)
    ours, theirs = Vectors.load(full), KeyedVectors.load(str(keyed), mmap="r")
    static, words = as_model2vec(ours), ours.words[:100_000:100]

    embed = in_turn(
        [lambda own=own: own(TEXT) for own in (ours.embed, model.embed, static.encode)], 9, 500
    )
    opening = in_turn(
        [
            lambda: Vectors.load(full)["king"],
            lambda: Vectors.load(large)["king"],
            lambda: KeyedVectors.load(str(keyed), mmap="r")["king"],
        ],
        15,
    )
    answers: list = []
    search = in_turn(
        [
            lambda: answers.append(ours.nearest(words)[0].tolist()),
            lambda: answers.append(
                [[theirs.key_to_index[w] for w, _ in theirs.most_similar(word)] for word in words]
            ),
        ],
        3,
    )
    same = sum(set(a) == set(b) for a, b in zip(*answers[:2], strict=True))
    memory = [
        own_memory(
            "from lbl import Vectors",
            f"v = Vectors.load(sys.argv[1]); v.most_similar('king'); v.embed({TEXT})",
            full,
        ),
        own_memory(
            "from gensim.models import KeyedVectors",
            "v = KeyedVectors.load(sys.argv[1], mmap='r'); v.most_similar('king')",
            keyed,
        ),
    ]
    google = corpora.data / "eval" / "google-analogies.txt"
    accuracy = [evaluate.analogies(file, google)["overall"]["accuracy"] for file in (half, full)]
    reviews = doc2vec.read_reviews(corpora.data)
    prepared = Corpus(reviews["text"], tokenizer="words", lowercase=True).prepare()
    critic, wrong = Trainer(epochs=1, progress=False).train(prepared), []
    for dtype in ("float16", "float32"):
        critic.save_vectors(large, dtype=dtype)
        wrong.append(errors(Vectors.load(large).embed(prepared), reviews))
    return [
        ["", "`lbl`", "against"],
        [
            "`embed` of nine words",
            f"{embed[0] * 1e6:.0f} µs; from a `Model`, {embed[1] * 1e6:.0f}",
            f"model2vec: {embed[2] * 1e6:.0f} µs",
        ],
        [
            "opening, and one look-up",
            f"{opening[0] * 1e3:.1f} ms; with a million words, {opening[1] * 1e3:.1f}",
            f"gensim: {opening[2] * 1e3:.0f} ms",
        ],
        ["a worker's own memory", f"{memory[0]:.0f} MB", f"gensim: {memory[1]:.0f} MB"],
        [
            "`nearest` for 1,000 words",
            f"{search[0]:.2f} s",
            f"gensim: {search[1]:.1f} s, with the same words for {same:,}",
        ],
        [
            "`float16`: size",
            f"{half.stat().st_size / 1e6:.0f} MB",
            f"`float32`: {full.stat().st_size / 1e6:.0f} MB",
        ],
        ["`float16`: analogies", f"{accuracy[0]:.2f}", f"`float32`: {accuracy[1]:.2f}"],
        ["`float16`: errors on reviews", f"{wrong[0]:.2f}", f"`float32`: {wrong[1]:.2f}"],
    ]
