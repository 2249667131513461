"""Reads sentences as gensim does, where a token is any string or integer and is never changed.

lbl splits at spaces and normalises Unicode. So a token that it would change goes by an alias.
"""

from __future__ import annotations

import hashlib
import io
import itertools
import math
import numbers
import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

from gensim import utils
from gensim.models.word2vec import LineSentence, PathLineSentences

from lbl import Corpus, PreparedCorpus
from lbl._base.errors import UsageTypeError, file_errors, quoted
from lbl._io.blocks import BLOCK, BlockFile
from lbl.gensim._survey import survey
from lbl.gensim._types import File, Sentences

Key = str | int

_ALIAS = "\ue000"  # of private use, so that no plain token has it
_LONGEST_PLAIN = 1000  # bytes
_BYTE_ORDER_MARK = "\ufeff".encode()


def _is_plain(text: str) -> bool:
    """Whether lbl splits this at its spaces, and changes nothing else."""
    return text.isprintable() and unicodedata.is_normalized("NFC", text)


def _plain_tokens(line: bytes) -> int:
    """Returns how many tokens a line has, or -1 if any of them may need an alias."""
    count, wide = survey(line, _LONGEST_PLAIN)
    return count if not wide or _is_plain(wide.decode()) else -1


class Aliases:
    """`keys` has the token that each alias stands for."""

    def __init__(self, keys: dict[str, Key] | None = None) -> None:
        self.keys = keys or {}
        self._spellings: dict[Key, str] = {}

    def key(self, word: str) -> Key:
        return self.keys.get(word, word)

    def word(self, token: object) -> str:
        """Returns what lbl calls a token."""
        if isinstance(token, str):
            if _is_plain(token) and _plain_tokens(token.encode()) == 1:
                return token
            key: Key = str(token)
        elif isinstance(token, numbers.Integral):
            key = int(token)
        else:
            raise UsageTypeError(f"a token must be a string or an integer, not {quoted(token)}")
        digest = hashlib.blake2b(ascii(key).encode(), digest_size=10).hexdigest()
        self.keys[_ALIAS + digest] = key
        return _ALIAS + digest

    def line(self, tokens: list[Any]) -> bytes:
        """Returns the tokens as lbl is to read them. Nearly all sentences need only a join."""
        with suppress(TypeError, UnicodeError):  # an integer, or a lone surrogate
            line = " ".join(tokens).encode()
            if _plain_tokens(line) == len(tokens):
                return line
        try:
            words = list(map(self._spellings.__getitem__, tokens))
        except (KeyError, TypeError):
            words = list(map(self.word, tokens))
            self._spellings.update(zip(tokens, words, strict=True))
        return " ".join(words).encode()


def _blocks(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Yields the bytes of a file with these lines."""
    # The mark keeps a first token such as BZh9 from passing for the start of an archive.
    yield _BYTE_ORDER_MARK
    some = []
    size = 0
    for line in lines:
        some.append(line)
        size += len(line) + 1
        if size > BLOCK:
            yield b"\n".join([*some, b""])
            some.clear()
            size = 0
    yield b"\n".join([*some, b""])


class Text(NamedTuple):
    prepared: PreparedCorpus
    n_sentences: int  # as gensim counts them

    @property
    def n_tokens(self) -> int:
        return self.prepared._tokenized.totals.words_read

    @property
    def digest(self) -> int:
        """Of the tokens and their counts, so a shuffled text is the same text."""
        return self.prepared._tokenized.counts.digest()


class SentenceReader:
    """Reads one corpus, once."""

    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases
        self._n_sentences = 0

    def _of_lists(self, sentences: Iterable[Iterable[object]]) -> Iterator[bytes]:
        for sentence in sentences:
            self._n_sentences += 1
            yield self._aliases.line(sentence if type(sentence) is list else list(sentence))

    def _of_file(self, source: File, sentences: Sentences) -> Iterator[bytes]:
        """`sentences` is gensim's reader of such files, which has the limits."""
        if is_open := hasattr(source, "seek"):
            source.seek(0)
        with file_errors(f"cannot read {source}"):
            opened = nullcontext(source) if is_open else utils.open(os.fspath(source), "rb")
        with opened as file:
            for data in itertools.islice(file, sentences.limit):
                line = (data.encode() if isinstance(data, str) else data).strip()
                if (n_tokens := _plain_tokens(line)) < 0:
                    tokens = line.decode().split()
                    line = self._aliases.line(tokens)
                    n_tokens = len(tokens)
                self._n_sentences += math.ceil(n_tokens / sentences.max_sentence_length)
                yield line

    def _lines(self, sentences: Sentences) -> Iterator[bytes]:
        if type(sentences) is LineSentence:
            return self._of_file(sentences.source, sentences)
        if type(sentences) is PathLineSentences:
            files = (self._of_file(name, sentences) for name in sentences.input_files)
            return itertools.chain.from_iterable(files)
        return self._of_lists(sentences)

    def read(self, sentences: Sentences, threads: int | None) -> Text:
        """Each line of a file, or each list of tokens, becomes a document."""
        stream = io.BufferedReader(BlockFile(_blocks(self._lines(sentences))), BLOCK)
        prepared = Corpus(stream, format="text").prepare(threads=threads, progress=False)
        return Text(prepared, self._n_sentences)
