import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from lbl import Corpus, Trainer
from lbl._corpus.cache import TokenCache
from lbl._corpus.corpus import text_of
from lbl._corpus.reader import read_corpus
from lbl._corpus.stream import encode
from lbl._corpus.vocabulary import Vocabulary
from lbl._fit.beginning import begin
from lbl._fit.request import Request
from lbl._fit.team import Team
from lbl._tokens._sentinels import END_DOCUMENT, END_RECORD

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


def started_run(trainer, data):
    """A run before its first epoch, and the tokens that it would train on."""
    run, tokens, _ = begin(Request(settings=trainer.settings, text=text_of(data)), Team())
    return run, tokens


def read(*sources, threads=2, **options):
    """What training would see: {id: [word, ...]}, with "|" where a record ends in a document."""
    text, cache = text_of(Corpus(*sources, **options)), TokenCache(".", threads)
    corpus = read_corpus(text.settled(), cache, threads, False, what=None)
    corpus.read_ids().refuse_repeats()
    vocabulary = Vocabulary.of(corpus.counts)
    tokens, words = (
        encode(corpus, vocabulary.places_of(corpus.counts), cache, threads),
        vocabulary.words,
    )
    ids = tokens.read(0, len(tokens))
    assert np.bincount(ids[ids < END_RECORD]).tolist() == vocabulary.counts.tolist()
    documents = [[]]
    for id in ids.tolist():
        if id == END_DOCUMENT:
            documents.append([])
        else:
            documents[-1].append("|" if id == END_RECORD else words[id])
    assert documents.pop() == []
    return dict(zip(corpus.read_ids(), documents, strict=True))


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
