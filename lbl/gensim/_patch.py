"""Puts lbl's classes in the place of gensim's, for programs whose imports cannot be changed."""

from __future__ import annotations

import sys
from types import ModuleType

from lbl.gensim._doc2vec import Doc2Vec
from lbl.gensim._fasttext import FastText
from lbl.gensim._word2vec import Word2Vec

_OURS = {ours.__name__: ours for ours in (Word2Vec, FastText, Doc2Vec)}


class _PatchedModule(ModuleType):
    """Gives lbl's class to whoever imports gensim's. The module's own code still sees gensim's,
    which functions such as `load_facebook_vectors` need."""

    def __getattribute__(self, name: str) -> object:
        value = super().__getattribute__(name)
        return _OURS[name] if _is_gensims(name, value) else value


def _is_gensims(name: str, value: object) -> bool:
    return name in _OURS and getattr(value, "__module__", "").startswith("gensim.")


def patch() -> None:
    """Makes every later import of gensim's three classes give lbl's. Call it before importing the
    package that uses them."""
    for name, module in list(sys.modules.items()):
        is_gensims_module = name.partition(".")[0] == "gensim" and type(module) is ModuleType
        if is_gensims_module and any(_is_gensims(key, vars(module).get(key)) for key in _OURS):
            module.__class__ = _PatchedModule
