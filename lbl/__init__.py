"""Word and document embeddings from log-bilinear models, trained by NCE."""

import importlib
from typing import TYPE_CHECKING

from lbl._version import VERSION as __version__

if TYPE_CHECKING:
    from lbl import evaluate
    from lbl._base.errors import InputWarning, LBLError
    from lbl._corpus.corpus import Corpus
    from lbl._corpus.prepared import PreparedCorpus
    from lbl._model.model import Model
    from lbl._trainer import Trainer
    from lbl._vectors.comparison import Comparison
    from lbl._vectors.vectors import Vectors

# Each is imported when it is first used, so that a command can begin before numpy has loaded.
_HOMES = {
    "Comparison": "_vectors.comparison",
    "Corpus": "_corpus.corpus",
    "InputWarning": "_base.errors",
    "LBLError": "_base.errors",
    "Model": "_model.model",
    "PreparedCorpus": "_corpus.prepared",
    "Trainer": "_trainer",
    "Vectors": "_vectors.vectors",
}
__all__ = [
    "Comparison",
    "Corpus",
    "InputWarning",
    "LBLError",
    "Model",
    "PreparedCorpus",
    "Trainer",
    "Vectors",
    "__version__",
    "evaluate",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "evaluate":
            return importlib.import_module("lbl.evaluate")
        if name not in _HOMES:
            raise AttributeError(f"module 'lbl' has no attribute {name!r}")
        home = importlib.import_module(f"lbl.{_HOMES[name]}")
        return getattr(home, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
