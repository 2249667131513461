"""gensim's `Word2Vec`, `FastText` and `Doc2Vec`, trained by lbl. It needs the extra `lbl[gensim]`.

    from lbl.gensim import Word2Vec  # was: from gensim.models import Word2Vec

docs/migrating.md says what becomes of each argument.
"""

from lbl._base.errors import import_extra

import_extra("gensim.models", "gensim")

from lbl.gensim._doc2vec import Doc2Vec  # noqa: E402
from lbl.gensim._fasttext import FastText  # noqa: E402
from lbl.gensim._patch import patch  # noqa: E402
from lbl.gensim._word2vec import Word2Vec  # noqa: E402

__all__ = ["Doc2Vec", "FastText", "Word2Vec", "patch"]

for _class in (Doc2Vec, FastText, Word2Vec):
    _class.__module__ = __name__  # the name that pickles keep
