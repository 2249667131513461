"""gensim's names. Where it cannot be installed, a test that uses one is skipped."""

import pytest

try:
    from gensim.models import KeyedVectors, Word2Vec
    from gensim.models.doc2vec import TaggedDocument
    from gensim.models.fasttext import load_facebook_vectors
    from gensim.models.fasttext_inner import compute_ngrams_bytes, ft_hash_bytes
    from gensim.test.utils import datapath
except ImportError:

    def _skip(*_, **__):
        pytest.skip("this needs gensim", allow_module_level=True)

    _skip.load_word2vec_format = _skip
    KeyedVectors = Word2Vec = TaggedDocument = load_facebook_vectors = _skip
    compute_ngrams_bytes = ft_hash_bytes = datapath = _skip
