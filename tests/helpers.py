import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from lbl import Corpus, Trainer
from lbl._reading.cache import END_DOCUMENT, END_RECORD
from lbl._reading.reader import Reader
from lbl._reading.sources import resolve
from lbl._team import Team

MODELS = ["vlbl", "ivlbl", "cbow-lbl", "skip-lbl", "d-cbow"]
QUICK = ["--dim", "12", "--epochs", "2", "--min-count", "1", "--threads", "1", "--sample", "0"]
TOPICS = [
    ["cat", "dog", "horse", "cow", "sheep", "goat"],
    ["café", "naïve", "über", "señor", "łódź", "smørrebrød"],
    ["москва", "北京", "القاهرة", "दिल्ली", "αθήνα", "🙂"],
]


def topic_sentences(count=300, length=12, seed=0):
    """Sentence i draws all its words from topic i % 3."""
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(TOPICS[i % 3], length)) for i in range(count)]


def trainer(model="cbow-lbl", **settings):
    quick = {"dim": 12, "epochs": 2, "min_count": 1, "threads": 1, "sample": 0}
    return Trainer(model, **quick | settings)


def started_state(trainer, data, threads=1):
    """The untrained model's state, and the tokens that it would train on."""
    corpus = Corpus(data)
    return trainer._start(trainer._origin(corpus), corpus, threads, False, Team())[:2]


def read(*sources, threads=2, **options):
    """What training would see: {id: [word, ...]}, with "|" where a record ends in a document."""
    corpus = Corpus(*sources, **options)
    reading = Reader(corpus.options, ".", threads, keep_ids=True).read(resolve(corpus.sources))
    reading.ids.refuse_repeats()
    words, counts = reading.table.ranked(1)
    tokens, _ = reading.finish(words, threads)
    ids = tokens.read(0, len(tokens))
    assert np.bincount(ids[ids < END_RECORD]).tolist() == counts.tolist()
    documents = [[]]
    for id in ids.tolist():
        if id == END_DOCUMENT:
            documents.append([])
        else:
            documents[-1].append("|" if id == END_RECORD else words[id])
    assert documents.pop() == []
    return dict(zip(reading.ids, documents, strict=True))


def texts(*sources, **options):
    return [" ".join(words) for words in read(*sources, **options).values()]


def put(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def command(name, *args):
    return [str(Path(sys.executable).with_name(name)), *map(str, args)]


@contextmanager
def started(line, **options):
    """A process that does not outlive a failed assertion."""
    with subprocess.Popen(line, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def run(name, *args, **options):
    return subprocess.run(command(name, *args), capture_output=True, timeout=120, **options)
