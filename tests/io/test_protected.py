"""No output destroys what cannot be had again, or gives away where the text lay."""

import errno
import os
from pathlib import Path

import pytest

from lbl import Corpus, LBLError, Model, PreparedCorpus, Vectors
from lbl._commands import infer, train
from tests.helpers import QUICK, put, trainer

EXPORTS = ["save_vectors", "save_word2vec_format", "save_counts", "save_document_vectors"]


@pytest.mark.parametrize("name", ["m.lbl", "m.lbl.gz"])
def test_only_a_model_replaces_a_model(name, corpus):
    model = trainer("d-cbow").train(corpus)
    model.save(name)
    writers = [getattr(model, export) for export in [*EXPORTS, "save_fasttext_format"]]
    writers += [Vectors.load(name).save_vectors, Corpus(corpus).prepare().save]
    for write in writers:
        with pytest.raises(LBLError, match="holds a whole model"):
            write(name)
    assert train.main([str(corpus), "-o", name, *QUICK]) == 2
    Model.load(name).save(name)
    assert Model.load(name).words == model.words


def test_nothing_replaces_the_text(corpus):
    before = corpus.read_bytes()
    prepared = Corpus(corpus).prepare()
    model = trainer("d-cbow").train(corpus)
    writers = [prepared.save, trainer().train(prepared).save]
    for write in writers + [getattr(model, export) for export in ["save", *EXPORTS]]:
        with pytest.raises(LBLError, match="is the text that was read"):
            write(corpus)
    assert corpus.read_bytes() == before


def test_a_model_does_not_replace_an_unfinished_run(corpus, capsys):
    with pytest.raises(ZeroDivisionError):
        trainer().train(corpus, checkpoint="run", callbacks=[lambda *_: 1 / 0])
    assert train.main([str(corpus), "--save-model", "run", *QUICK]) == 2
    assert "has not finished" in capsys.readouterr().err
    with pytest.raises(LBLError, match="has not finished"):
        Model.load("run").save("run")
    trainer().train(corpus, checkpoint="run", resume=True).save("run")


def test_a_matrix_and_its_ids_are_replaced_together(corpus, monkeypatch):
    trainer().train(corpus).save("m")
    put("f.npy", "old"), put("f.ids.txt", "old")
    failures = iter([False, True])
    sync = os.fsync

    def sync_until_full(descriptor):
        if not os.path.isdir(descriptor) and next(failures):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", sync_until_full)
    assert infer.main(["m", str(corpus), "--embed", "-o", "f.npy"]) == 1
    assert [Path(name).read_text() for name in ("f.npy", "f.ids.txt")] == ["old", "old"]
    assert not list(Path().glob(".*tmp"))


@pytest.mark.parametrize("name", ["v.txt", "v.txt.gz"])
def test_a_file_is_whole_and_synced_before_it_replaces_the_old_one(name, corpus, monkeypatch):
    path = put(name, "old")
    seen = []

    def note(descriptor):
        if not os.path.isdir(descriptor):
            seen.append((os.fstat(descriptor).st_size, path.read_bytes()))

    model = trainer().train(corpus)
    monkeypatch.setattr(os, "fsync", note)
    model.save_word2vec_format(name)
    assert seen == [(path.stat().st_size, b"old")]


@pytest.mark.parametrize(
    ("sources", "ids"),
    [
        (["novels"], ["a.txt", "late/a.txt"]),
        (["novels/**/*.txt"], ["a.txt", "late/a.txt"]),
        (["novels/a.txt", "novels/late"], ["a.txt", "late/a.txt"]),
        (["novels/late/a.txt"], ["a.txt"]),
    ],
)
def test_ids_leave_out_where_the_source_lies(sources, ids, tmp_path):
    put("novels/a.txt", "a b"), put("novels/late/a.txt", "b c")
    corpus = Corpus(*(tmp_path / source for source in sources), documents="file")
    model = trainer("d-cbow").train(corpus)
    assert model.document_ids == ids
    assert (model.document(tmp_path / "novels/late/a.txt") == model.document(ids[-1])).all()


def test_a_file_keeps_its_id_and_another_of_its_name_gets_its_own(tmp_path):
    early, late = (put(f"{year}/a.txt", "a b c").parent.absolute() for year in (2023, 2024))

    def trained(*folders, **arguments):
        return trainer("d-cbow").train(Corpus(*folders, documents="file"), **arguments)

    trained(early).save("m")
    with pytest.raises(KeyError):
        Model.load("m").document(late / "a.txt")
    assert trained(early, continue_from="m").document_ids == ["a.txt"]
    for folders in ([late], [early, late]):
        model = trained(*folders, continue_from="m")
        assert model.document_ids == ["a.txt", "2024/a.txt"]
        assert (model.document(late / "a.txt") == model.document_vectors[1]).all()


def test_inputs_of_every_kind_are_kept(corpus):
    Corpus(corpus).prepare().save("prepared")
    with corpus.open() as file:
        holders = {corpus: Corpus(file).prepare()}
    holders["prepared"] = trainer().train(PreparedCorpus.load("prepared"))
    holders["held out"] = trainer().train(corpus, validation=put("held out", "cat dog"))
    for name, holder in holders.items():
        with pytest.raises(LBLError, match="is the text that was read"):
            holder.save(name)
