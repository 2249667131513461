"""Word and document embeddings from log-bilinear models, trained by NCE."""

from lbl import evaluate
from lbl._corpus import Corpus
from lbl._errors import InputWarning, LBLError
from lbl._model import Model
from lbl._trainer import Trainer
from lbl._version import VERSION as __version__

__all__ = ["Corpus", "InputWarning", "LBLError", "Model", "Trainer", "__version__", "evaluate"]
