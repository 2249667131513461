"""Word and document embeddings from log-bilinear models, trained by NCE."""

from lbl import evaluate
from lbl._base.errors import InputWarning, LBLError
from lbl._corpus.corpus import Corpus
from lbl._corpus.prepared import PreparedCorpus
from lbl._model.model import Model
from lbl._trainer import Trainer
from lbl._version import VERSION as __version__

__all__ = [
    "Corpus",
    "InputWarning",
    "LBLError",
    "Model",
    "PreparedCorpus",
    "Trainer",
    "__version__",
    "evaluate",
]
