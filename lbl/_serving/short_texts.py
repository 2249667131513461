"""A few short texts are split here, which is quicker than starting the reader."""

from __future__ import annotations

from lbl._base.errors import UsageTypeError, warn
from lbl._text.faults import Broken
from lbl._text.values import Origin, text_of
from lbl._tokens.rules import Rules

# Up to these, the reader would be slower.
_FEW_DOCUMENTS = 512
_FEW_CHARACTERS = 1 << 16

_MOST_LONE_WORDS = 2  # in a list of documents; more look like one document's tokens


def check_documents(data: object, rules: Rules) -> None:
    """Refuses a bare string, and warns of a list that seems to be one document's tokens."""
    if isinstance(data, str):
        raise UsageTypeError(
            "a bare string is neither a text nor a file here; put texts in a list, as in "
            '["one text"], and give a file as a Path or a Corpus'
        )
    if not isinstance(data, list | tuple) or len(data) <= _MOST_LONE_WORDS:
        return
    if rules.separator or rules.external:  # a text without spaces may then hold many tokens
        return
    if all(isinstance(item, str) and len(item.split(None, 1)) == 1 for item in data):
        # Such a list is what gensim's `infer_vector` takes.
        warn("each of these words is taken as a document; for one token list, pass [tokens]")


def few_tokens(data: object, rules: Rules) -> list[list[str]] | None:
    """Returns each document's tokens, if `data` is a short list of short texts or token lists.
    Returns None for all else, faults included, which is left to the reader."""
    if (type(data) is not list and type(data) is not tuple) or len(data) > _FEW_DOCUMENTS:
        return None
    documents = []
    size = 0
    try:
        for value in data:
            if type(value) not in (str, list, tuple):
                return None
            size += len(value)
            if size > _FEW_CHARACTERS:
                return None
            text, is_split = text_of(value, rules, Origin.QUERY)
            if not text.isascii():
                text.encode()  # which fails on a surrogate
            documents.append(rules.tokens(text, is_split))
    except (Broken, UnicodeError):
        return None
    return documents
