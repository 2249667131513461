"""Several ranks must find in a corpus exactly what one machine finds."""

import gzip
import io
import json
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbl import Corpus, InputWarning, Model, PreparedCorpus
from lbl._corpus.cache import TokenCache
from lbl._corpus.jobs import jobs_of, part_job
from lbl._corpus.reader import Reader
from lbl._io.sources import resolve
from lbl._text import parts
from tests.helpers import QUICK, TOPICS, put, run, topic_sentences, trainer
from tests.mpi.ranks import on_ranks, outcome, train


def facts(model):
    state = model._trained
    rare = bytes(state.corpus.rare_tokens.lines).split(), state.corpus.rare_tokens.counts.tolist()
    return {
        "counts": list(zip(model.words, model.counts.tolist(), strict=True)),
        "rare": sorted(zip(*rare, strict=True)),
        "tally": dict(model.tally),
        "ids": list(state.corpus.document_ids),
        "trained": [report.words for report in model.history],
    }


def spaced_topics(count):
    """In a window of 1, only the document tells a word's topic."""
    return [text.replace(" ", " and ") for text in topic_sentences(count, 50)]


def topics_of_documents(model):
    """0 for an empty document, and else 1 more than its topic."""
    centres = np.array([np.mean([model[word] for word in topic], 0) for topic in TOPICS])
    vectors = model.document_vectors * model.position_weights[-1]
    return (vectors.any(1) * (1 + (vectors @ (centres - centres.mean(0)).T).argmax(1))).tolist()


def write_files():
    lines = [f"{text} Rare{i % 700} rare{i}" for i, text in enumerate(topic_sentences(3000, 30))]
    lines[5:8] = ["", "", "x" * 2000]
    put("large.txt", "\ufeff" + "\r\n".join(lines))
    put("paragraphs.txt", "\n \n".join(line.replace(" ", "\n", 2) for line in lines))
    put("one-line.txt", " ".join(lines))
    for n, size in enumerate([1, 400, 0, 30, 200]):
        records = (json.dumps({"id": f"{n}-{i // 2}", "text": lines[i]}) for i in range(size))
        put(f"shards/{n}.jsonl.gz", gzip.compress("\n".join(records).encode()))
    put("short.txt", b"cat dog caf\xe9 cat\n" * 9)
    Corpus(lines[8:] * 3, lowercase=True).prepare().save("large.corpus")
    with pytest.warns(InputWarning, match="dropped 3 token"):
        Corpus("shards", id_field="id").prepare().save("shards.corpus.gz")


def corpora():
    texts = topic_sentences(200)
    return {
        "one large file": Corpus("large.txt", lowercase=True),
        "paragraphs": Corpus("paragraphs.txt", documents="paragraph"),
        "one line": Corpus("one-line.txt"),
        "files as documents": Corpus("large.txt", "one-line.txt", documents="file"),
        "uneven shards": Corpus("shards", id_field="id"),
        "ranks with no text": Corpus("short.txt", errors="repair"),
        "a prepared file": Corpus("large.corpus"),
        "a compressed prepared file": Corpus("shards.corpus.gz"),
        "a prepared object beside text": Corpus(
            texts, PreparedCorpus.load("shards.corpus.gz"), Corpus(texts * 99).prepare()
        ),
        "phrases": Corpus("large.txt", texts, phrases=2, phrase_threshold=1, stop_words=["cat"]),
        "records": Corpus([{"id": n // 3, "text": t} for n, t in enumerate(texts)], id_field="id"),
        "a file twice": Corpus("short.txt", "short.txt", errors="repair"),
        "a mix": Corpus(texts, "large.txt", (t.split() for t in texts), io.StringIO(texts[0])),
    }


def train_on_all(comm):
    found = {}
    for name in ("d-cbow", "vlbl"):
        for title, corpus in corpora().items():
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                model = trainer(name, epochs=1, min_count=5, comm=comm).train(corpus)
            found[name, title] = facts(model), [str(warning.message) for warning in caught]
    return found


def train_on_all_in_small_pieces(comm):
    from lbl._mpi.wire import Wire

    Wire.piece = 10_000
    return train_on_all(comm)


def test_counts_ids_and_warnings_are_those_of_one_machine():
    write_files()
    alone = train_on_all(None)
    assert any(messages for _, messages in alone.values())
    first, *others = on_ranks(3, train_on_all_in_small_pieces)
    for case, (expected, messages) in alone.items():
        assert first[case] == (expected, messages), case
        assert [other[case] for other in others] == [(expected, [])] * 2, case


def tokens_read(comm):
    counts = []
    read = Reader.joined

    def counting(self, *arguments):
        corpus = read(self, *arguments)
        counts.append(corpus.totals.words_read)
        return corpus

    Reader.joined = counting
    model = trainer("d-cbow", epochs=10, window=1, comm=comm).train("topics.txt")
    return counts[0], topics_of_documents(model)


def test_each_rank_reads_a_share_and_documents_come_back_in_order():
    topics = np.random.default_rng(0).integers(0, 4, 600).tolist()
    texts = spaced_topics(1800)
    put(
        "topics.txt",
        "".join(f"{texts[3 * i + t - 1] if t else ''}\n" for i, t in enumerate(topics)),
    )
    counts, found = zip(*on_ranks(2, tokens_read), strict=True)
    assert sum(counts) == 99 * np.count_nonzero(topics)
    assert max(counts) < 0.7 * sum(counts)
    assert found == (topics, topics)


def own_sources(comm):
    rank, texts = comm.rank, spaced_topics(90)
    learner = trainer("d-cbow", epochs=10, window=1, comm=comm)
    found = {"own": topics_of_documents(learner.train(texts[rank::3]))}
    found["same"] = topics_of_documents(learner.train(iter(texts)))
    found["not quite"] = outcome(lambda: learner.train([*texts, f"rank{rank // 2}"]))
    with gzip.open(io.BytesIO(gzip.compress(b"a b"))) as stream:
        found["stream"] = outcome(lambda: learner.train(stream))
    os.chdir(f"disk{rank}")
    found["disks"] = dict(facts(learner.train("data"))["counts"])
    found["one date"] = dict(facts(learner.train("data/part.txt"))["counts"])
    found["empty here"] = dict(facts(learner.train(Corpus("few", "data/only1*")))["counts"])
    found["one id"] = outcome(lambda: learner.train(Corpus("data/part.txt", documents="file")))
    os.chdir("..")
    return found


def test_ranks_with_sources_of_their_own():
    for rank in range(3):
        os.utime(put(f"disk{rank}/data/copy.txt", "on all disks"), (rank, rank))
        os.utime(put(f"disk{rank}/data/part.txt", f"same name{rank}"), (0, 0))
        put(f"disk{rank}/few/{'.hidden' if rank < 2 else 'text'}", "last disk")
        put(f"disk{rank}/data/only{rank}.txt", "one disk")
    for found in on_ranks(3, own_sources):
        assert found["own"] == [1] * 30 + [2] * 30 + [3] * 30
        assert found["same"] == [1, 2, 3] * 30
        assert "goes on differently on rank 2" in str(found["not quite"])
        assert "cannot tell whether the ranks hold the same text" in str(found["stream"])
        once = dict.fromkeys(["on", "all", "disks", "name0", "name1", "name2"], 1)
        assert found["disks"] == once | {"same": 3, "one": 3, "disk": 3}
        assert found["one date"] == {"same": 3, "name0": 1, "name1": 1, "name2": 1}
        assert found["empty here"] == {"disk": 2, "last": 1, "one": 1}
        assert "part.txt on rank 0, and at data/part.txt on rank 1" in str(found["one id"])


def one_text_in_two_guises(comm):
    def documents(data):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = trainer("d-cbow", epochs=1, comm=comm).train(data)
        return len(model.document_ids), [str(warning.message)[:26] for warning in caught]

    texts, rank = topic_sentences(900, 30), comm.rank
    return [
        documents("./" * rank + "text.txt"),
        documents(iter(texts) if rank else texts),
        documents(texts[rank::2]),
        documents(texts[::-1] if rank else texts),
    ]


def test_one_text_is_read_once_or_warned_of():
    put("text.txt", "\n".join(topic_sentences(900, 30)))
    first, _ = on_ranks(2, one_text_in_two_guises)
    assert first == [(900, [])] * 3 + [(1800, ["ranks 0 and 1 seem to have"])]


def test_the_command_writes_the_usual_files_once(corpus):
    def arguments(folder):
        Path(folder).mkdir()
        flags = ["output", "save-model", "save-vocab", "document-vectors", "log", "checkpoint"]
        outputs = [f"--{flag}={folder}/{flag}" for flag in flags]
        return [corpus, "-", *QUICK, "--model=d-cbow", "--validation", corpus, *outputs]

    text = "from standard input\n"
    alone = run("lbl-train", *arguments("alone"), input=text, text=True)
    shared = train(3, *arguments("shared"), input=text)
    assert (shared.returncode, shared.stdout) == (0, "")
    assert sorted(os.listdir("shared")) == sorted(os.listdir("alone"))
    assert shared.stderr.splitlines()[-2] == alone.stderr.splitlines()[-2]  # the tally
    once = ["training d-cbow", "epoch 1: ", "shared/output"]
    assert [shared.stderr.count(message) for message in once] == [1, 1, 1]
    assert facts(Model.load("shared/save-model")) == facts(Model.load("alone/save-model"))
    assert Model.load("shared/save-model").document_vectors.any(1).all()
    assert Model.load("shared/checkpoint").history[-1].validation_loss > 0


@given(
    st.lists(
        st.sampled_from(["a", "bé", " ", "\n", "\r", "\r\n", "\n\n", "\n \n", "\f"]), max_size=40
    ),
    st.sampled_from(list(parts.DOCUMENT_ENDS)),
    st.integers(2, 12),
)
def test_parts_of_whole_documents_read_as_the_file_does(pieces, documents, size):
    options = Corpus("unused", documents=documents).options
    (file,) = resolve([put("parts.txt", "word " + "".join(pieces))])

    def tokens(jobs):
        reader = Reader(options, TokenCache(".", 1), True, 1)
        corpus = reader.joined(reader.read(list(jobs), int))
        return list(PreparedCorpus(corpus)), len(corpus.read_ids())

    cut = [part_job(file, at, size, True, options) for at in range(0, file.status.st_size, size)]
    assert tokens(cut) == tokens(jobs_of([file], options, "."))


def test_a_communicator_is_checked_at_once():
    with pytest.raises(TypeError, match=r"such as MPI\.COMM_WORLD, not True"):
        trainer(comm=True)


def train_on_prepared(comm):
    model = trainer("d-cbow", epochs=10, window=1, comm=comm).train("topics.corpus")
    return topics_of_documents(model)


def test_a_prepared_corpus_is_cut_between_documents():
    topics, texts = np.random.default_rng(0).integers(0, 4, 900).tolist(), spaced_topics(2700)
    documents = [texts[3 * n + topic - 1] if topic else "" for n, topic in enumerate(topics)]
    Corpus(documents).prepare().save("topics.corpus")
    assert os.path.getsize("topics.corpus") > 2 << 16  # or it would not be cut
    assert on_ranks(2, train_on_prepared) == [topics] * 2


def features_and_events(comm):
    model = trainer("d-cbow", comm=comm).train(topic_sentences(600))
    events = Corpus([{"user": n % 2, "item": n} for n in range(9)], events=True, id_field="user")
    refusal = str(outcome(lambda: trainer(comm=comm).train(events)))
    words = trainer(comm=comm).train(events.prepare()).words
    return bool(model._trained.topics), model.embed(["cat dog"]).tolist(), refusal, len(words)


def test_all_ranks_embed_alike_and_events_must_be_prepared():
    first, second = on_ranks(2, features_and_events)
    assert first[:2] == second[:2] and first[0] and "lbl-prepare" in first[2] and first[3] == 9
