"""Small programs, each run against gensim's classes and against lbl's."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import TOPICS, put, topic_sentences

theirs = pytest.importorskip("gensim.models")
ours = pytest.importorskip("lbl.gensim")

SENTENCES = [text.split() for text in topic_sentences(600)]
TAGGED = [theirs.doc2vec.TaggedDocument(words, [n]) for n, words in enumerate(SENTENCES)]
SMALL = {"vector_size": 16, "workers": 1, "sample": 0}
ODD = [
    7,
    np.int64(8),
    "7",
    "",
    " ",
    "a b",
    "a\nb",
    "Zoe\u0308",
    "Zoë",
    "\ue000x",
    "x" * 3000,
    "\ud800",
]


@pytest.fixture(params=[theirs, ours], ids=["gensim", "lbl"])
def models(request):
    return request.param


def knows_topics(wv):
    return all(wv.most_similar(words[0], topn=1)[0][0] in words for words in TOPICS)


def counts_of(model):
    return {key: model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key}


@pytest.mark.parametrize(
    "arguments",
    [{}, {"sg": 1}, {"hs": 1, "negative": 0}, {"min_count": 0, "seed": None}, {"window": 500}],
)
def test_training_in_one_call(models, arguments):
    model = models.Word2Vec(SENTENCES, min_alpha=0, **SMALL, **arguments)
    assert type(model.wv) is theirs.KeyedVectors and knows_topics(model.wv)
    assert (model.corpus_count, model.corpus_total_words, model.epochs) == (600, 7200, 5)
    assert model.wv.vectors.shape == (18, model.vector_size) and model.wv.vectors.flags.writeable


@pytest.mark.parametrize("limits", [{"min_count": 3}, {"min_count": 1, "max_final_vocab": 9}])
def test_the_same_words_and_counts(limits):
    text = [ODD[: n + 1] + ["BZh9"] * (n % 3) for n in range(len(ODD))] + [(), ODD[-2:]] * 2
    found = [counts_of(m.Word2Vec(text, **SMALL, **limits)) for m in (theirs, ours)]
    assert found[0] == found[1] and 7 in found[1] and "7" in found[1]


def test_files_give_the_same_words_and_counts():
    put("texts/a.txt", "BZh9 a  b\tc\r\n\nZoe\u0308 Zoë a\x01b a\rb\n" + "a b c " * 9)
    put("texts/b.txt", "a\xa0c b\n")
    readers = theirs.word2vec.LineSentence, theirs.word2vec.PathLineSentences
    for text in (
        readers[0]("texts/a.txt", 10),
        readers[0]("texts/a.txt", limit=1),
        readers[1]("texts"),
    ):
        one, other = (m.Word2Vec(text, min_count=1, **SMALL) for m in (theirs, ours))
        assert counts_of(one) == counts_of(other) and one.corpus_count == other.corpus_count


def test_a_corpus_file(models, corpus):
    assert knows_topics(models.Word2Vec(corpus_file=str(corpus), epochs=20, **SMALL).wv)


def test_sentences_that_can_be_gone_through_once():
    model = ours.Word2Vec(map(iter, SENTENCES), **SMALL)
    assert counts_of(model) == counts_of(theirs.Word2Vec(SENTENCES, **SMALL))


def test_step_by_step_and_then_more_text(models):
    model = models.Word2Vec(**SMALL)
    with pytest.raises(RuntimeError, match="build vocabulary"):
        model.train(SENTENCES, total_examples=600, epochs=1)
    model.build_vocab(SENTENCES)
    wv, counts = model.wv, counts_of(model)
    for _ in range(5):
        assert model.train(SENTENCES, total_examples=model.corpus_count, epochs=1)[1] == 7200
    assert knows_topics(wv) and counts_of(model) == counts
    more = [[*words, "yak"] for words in SENTENCES[::3]]
    model.build_vocab(more, update=True)
    assert model.wv.index_to_key[-1] == "yak" and knows_topics(model.wv)
    model.train(more, total_examples=model.corpus_count, epochs=5)
    assert model.wv.most_similar("yak")[0][0] in TOPICS[0]
    assert model.wv.most_similar("café")[0][0] in TOPICS[1]


def test_vectors_that_the_program_puts_in_are_the_start(models):
    model = models.Word2Vec(**SMALL)
    model.build_vocab(SENTENCES)
    model.wv.vectors[:] = given = np.random.default_rng(0).normal(size=(18, 16)) / 2
    model.train(SENTENCES[:3], total_examples=3, epochs=1)
    assert np.corrcoef(model.wv.vectors.ravel(), given.ravel())[0, 1] > 0.8


def test_callbacks_see_a_running_loss_and_can_save(models):
    events, losses = [], []

    class Saver(theirs.callbacks.CallbackAny2Vec):
        def on_train_begin(self, model):
            events.append("(")

        def on_epoch_begin(self, model):
            events.append("[")

        def on_epoch_end(self, model):
            events.append("]")
            losses.append(model.get_latest_training_loss())
            model.save(f"{len(losses)}.model")

        def on_train_end(self, model):
            events.append(")")

    model = models.Word2Vec(SENTENCES, epochs=3, compute_loss=True, callbacks=[Saver()], **SMALL)
    assert "".join(events) == "([][][])" and 0 < losses[0] < losses[1] < losses[2]
    first, last = (models.Word2Vec.load(f"{n}.model").wv.vectors for n in (1, 3))
    assert np.array_equal(last, model.wv.vectors) and not np.array_equal(first, last)


@pytest.mark.parametrize("name", ["Word2Vec", "FastText", "Doc2Vec"])
def test_a_stored_model_is_the_same_and_trains_on(models, name):
    text = TAGGED if name == "Doc2Vec" else SENTENCES
    model = getattr(models, name)(text, **SMALL, **({"bucket": 500} if name == "FastText" else {}))
    model.save("m.gz")
    loaded = models.Word2Vec.load("m.gz"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    for twin in loaded:
        assert type(twin) is type(model) and counts_of(twin) == counts_of(model)
        assert np.allclose(twin.wv.vectors, model.wv.vectors, atol=1e-6)
        assert name != "Doc2Vec" or np.array_equal(twin.dv.vectors, model.dv.vectors)
        assert name != "FastText" or np.array_equal(twin.wv["cats"], model.wv["cats"])
    twin.train(text, total_examples=twin.corpus_count, epochs=1)
    assert knows_topics(twin.wv)


def test_fasttext(models):
    wv = models.FastText(SENTENCES, min_n=2, max_n=4, bucket=700, **SMALL).wv
    assert type(wv) is theirs.fasttext.FastTextKeyedVectors
    assert (wv.min_n, wv.max_n, wv.vectors_ngrams.shape) == (2, 4, (700, 16))
    assert wv.most_similar("horses")[0][0] in TOPICS[0] and "horses" not in wv.key_to_index
    wv.save("wv")
    assert np.allclose(theirs.KeyedVectors.load("wv").vectors, wv.vectors, atol=1e-5)
    with pytest.raises(KeyError):
        models.FastText(SENTENCES, max_n=0, **SMALL).wv["horses"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("arguments", [{}, {"dm": 0, "window": 0}])
def test_doc2vec(models, arguments):
    tagged = [document._replace(tags=[2 * n, f"t{n % 3}"]) for n, document in enumerate(TAGGED)]
    model = models.Doc2Vec(tagged, epochs=20, **SMALL, **arguments)
    assert model.dv.index_to_key == [*range(1199), "t0", "t1", "t2"] and model.docvecs is model.dv
    assert np.isfinite(model.dv.get_normed_vectors()).all()
    for topic, words in enumerate(TOPICS):
        vector = model.infer_vector(words * 3, epochs=50)
        assert model.dv.cosine_similarities(vector, model.dv[["t0", "t1", "t2"]]).argmax() == topic
        assert np.array_equal(model[f"t{topic}"], model.dv[f"t{topic}"])


def test_words_and_documents_share_a_space(models):
    model = models.Doc2Vec(TAGGED, dm=0, dbow_words=1, epochs=20, **SMALL)
    for number, words in enumerate(TOPICS):
        assert model.wv.most_similar([model.dv[number]])[0][0] in words


def test_a_tagged_file(models):
    path = str(put("a.txt", Path(put("b", "\n".join(topic_sentences()))).read_text() + "\n"))
    model = models.Doc2Vec(theirs.doc2vec.TaggedLineDocument(path), epochs=30, **SMALL)
    assert len(model.dv) == 300 and model.dv.most_similar(0)[0][0] % 3 == 0


def test_a_batch_with_nothing_to_learn_changes_nothing(models):
    model = models.Word2Vec(SENTENCES, min_count=np.int64(5), **SMALL)
    model.build_vocab([["new", "cat"]] * 6, update=True)
    before = model.wv.vectors.copy()
    for batch in ([["hello", "world"]], [], [["cat"]]):
        model.train(batch, total_examples=1, epochs=1)
    assert np.array_equal(model.wv.vectors, before)
    model.train([["new", "dog"]], total_examples=1, epochs=9)
    assert not np.array_equal(model.wv["new"], before[-1])
    model.save("m")


def test_a_tag_keeps_what_earlier_documents_gave_it(models):
    tagged = [document._replace(tags=[f"t{n % 3}"]) for n, document in enumerate(TAGGED)]
    model = models.Doc2Vec(tagged, **SMALL)
    before = model.dv["t0"].copy()
    model.train([tagged[1]._replace(tags=["t0"])], total_examples=1, epochs=1)
    assert model.dv.cosine_similarities(before, model.dv[["t0"]])[0] > 0.95
    assert model.similarity_unseen_docs(["qq"], ["zz"]) < 0.9


def test_a_subclass_and_its_attributes(models):
    class Counting(models.Word2Vec):
        def train(self, *values, **keywords):
            self.calls = getattr(self, "calls", 0) + 1
            return super().train(*values, **keywords)

    assert Counting(SENTENCES, **SMALL).calls == 1
    model = models.Word2Vec(SENTENCES, **SMALL)
    model.source = "news"
    model.wv.set_vecattr("cat", "legs", 4)
    twin = copy.deepcopy(model)
    assert (twin.source, twin.wv.get_vecattr("cat", "legs")) == ("news", 4)
