import importlib.util
import os
import signal

import pytest
from hypothesis import settings

from tests.helpers import topic_sentences

# A shell's background job starts with Ctrl-C ignored, and would pass that on to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.register_profile("long", deadline=None, database=None, max_examples=3000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("\n".join(topic_sentences()) + "\n", encoding="utf-8")
    return path


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """gensim has no wheel for some versions of Python."""
    try:
        return (yield)
    except ImportError as error:
        if "lbl[gensim]" in str(error) and not importlib.util.find_spec("gensim"):
            pytest.skip("this needs gensim")
        raise
