"""Files that can be read as prose, but are not."""

from __future__ import annotations

import re

# How a file's first lines look; what it then is; and the mend.
_TABLE = [
    (
        rb"\A\s*(<\?xml[^>]*>\s*)?<mediawiki\b",
        "a Wikipedia dump, markup and all",
        "run WikiExtractor over it, and train on what that writes",
    ),
    (
        rb"\A\s*(#.*\n)*\d[\d.-]*(\t[^\t\n]+){9}\r?\n",
        "CoNLL-U, with a word and its tags on each line",
        "take out the sentences, as with sed -n 's/^# text = //p'",
    ),
    (
        rb"\A\s*(.*[ \t])?__label__\S",
        "fastText's labelled lines, whose labels would be learned as words",
        "take them off, as with sed 's/__label__[^ ]* *//g'",
    ),
    (
        rb"(?i)\A\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype\s+html|html|head)[\s>]",
        "a web page (HTML), perhaps in place of a download",
        "fetch the file itself, or extract the page's text",
    ),
    (
        rb"\Aversion https://git-lfs\.",
        "a Git LFS pointer, and not the file that it stands for",
        "fetch it with git lfs pull",
    ),
]
_ANY = re.compile(rb"\s*[<#\dv]|.*__label__")


def lookalike(head: bytes) -> str | None:
    """What a file that begins so looks like, with the mend."""
    if _ANY.match(head, 0, 1024):
        for pattern, what, mend in _TABLE:
            if re.match(pattern, head[:4096]):
                return f"{what}; {mend}"
    return None
