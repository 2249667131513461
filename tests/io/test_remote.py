import io
import traceback
from urllib.parse import quote

import pytest

from lbl import Corpus, LBLError, Model
from lbl._commands.train import main
from lbl._io.locations import shown
from tests.helpers import QUICK, read, trainer


@pytest.fixture
def store(monkeypatch):
    """Files by address, behind a stand-in for smart_open that wants a key."""
    files = {}

    class Upload(io.BytesIO):
        def write(self, data):  # returns None, as paramiko's does
            files[self.address] += data

    def open_(address, mode, compression, transport_params):
        if transport_params.get("key") != "k":
            raise ValueError("no key")
        if mode == "rb":
            return io.BytesIO(files[address])
        files[address], upload = b"", Upload()
        upload.address = address
        return upload

    monkeypatch.setattr("smart_open.open", open_)
    monkeypatch.setattr("smart_open.transport.get_transport", lambda _: None)
    return files


def test_transport_params_reach_input_and_output(store):
    store["sftp://host/in"], key = b"a b c\n" * 9, {"transport_params": {"key": "k"}}
    model = trainer().train(Corpus("sftp://host/in", **key))
    model.save("sftp://host/m", **key), model.save_word2vec_format("sftp://host/v", **key)
    assert Model.load("sftp://host/m", **key).words == model.words
    assert len(trainer().train("sftp://host/in", continue_from="sftp://host/m", **key)) == 3
    line = ["sftp://host/in", "-o", "sftp://host/w", *QUICK]
    assert (main(line), main([*line, "--transport-params", '{"key": "k"}'])) == (1, 0)
    assert store["sftp://host/w"] == store["sftp://host/v"]


def test_addresses_that_differ_in_their_query_are_two_documents(store):
    store |= {"x://host/get?id=1": b"a", "x://host/get?id=2": b"b"}
    found = read(*store, documents="file", transport_params={"key": "k"})
    assert found == {"x://host/get": ["a"], "x://host/get#2": ["b"]}


def test_a_body_that_ends_early_is_an_error(monkeypatch):
    class Short(io.BytesIO):
        def read(self, size):
            return super().read(4 if self.tell() == 0 else 0)

    monkeypatch.setattr("smart_open.open", lambda *_, **__: Short(b"a b\nc d\n"))
    with pytest.raises(LBLError, match="ended after 4 of its 8 bytes"):
        read("s3://bucket/key")
    monkeypatch.setattr("urllib3.__version__", "1.26.18")
    with pytest.raises(LBLError, match="urllib3>=2"):
        read("http://localhost/a")


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("s3://id:top/SECRET+x@bucket/key", "s3://bucket/key"),
        ("s3://id:123/SECRET@bucket/key", "s3://bucket/key"),
        ("ftp://me:a?b@SECRET@host/file", "ftp://host/file"),
        ("https://host:8080/a@b?sig=SECRET x", "https://host:8080/a@b"),
        ("https://[::1]/a@b?SECRET", "https://[::1]/a@b"),
    ],
)
def test_secrets_reach_no_message(address, name, monkeypatch):
    def fail(*_, **__):
        redirect = "https://cdn/x?Signature=SECRET2"
        raise ValueError(f"{address}, that is {quote(address)}, sent us to {redirect}")

    monkeypatch.setattr("smart_open.open", fail)
    assert shown(address) == name
    with pytest.raises(LBLError) as caught:
        read(address)
    assert "SECRET" not in "".join(traceback.format_exception(caught.value)) + repr(Corpus(address))
