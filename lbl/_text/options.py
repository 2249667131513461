"""The options of a `Corpus`."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from typing import Any

from lbl._base.errors import UsageError, quoted
from lbl._base.options import Record, one_of, option, string, switch
from lbl._tokens.tokenizer import TOKENIZERS, Rules


def _encoding(name: str, value: Any) -> str:
    text = string(name, value)
    try:
        "a".encode(text)
        return codecs.lookup(text).name
    except (LookupError, ValueError):
        raise UsageError(
            f"{quoted(value)} is not a text encoding; try a name such as cp1251, shift_jis or "
            "utf-16-le"
        ) from None


@dataclass(frozen=True)
class CorpusOptions(Record):
    format: str = option(
        "auto", one_of("auto", "text", "jsonl", "csv", "wiki"), "auto, text, jsonl, csv or wiki"
    )
    documents: str = option(
        "line",
        one_of("line", "paragraph", "file"),
        "what one document is in plain text: line, paragraph or file",
    )
    text_field: str | None = option(None, string, "the JSON field or CSV column with the text")
    id_field: str | None = option(None, string, "the JSON field or CSV column with the id")
    tokenizer: str = option(
        "whitespace", one_of(*TOKENIZERS), "whitespace, or words: also split off punctuation"
    )
    lowercase: bool = option(False, switch, "put words in lower case", bool)
    encoding: str | None = option(
        None, _encoding, "of files without a byte order mark; by default, UTF-8"
    )
    errors: str = option(
        "repair",
        one_of("repair", "strict", "skip"),
        "repair stray bytes; stop at them (strict); or also skip broken records and files",
    )

    @property
    def rules(self) -> Rules:
        return Rules(self.tokenizer, self.lowercase)
