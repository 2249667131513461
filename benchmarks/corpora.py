"""The public corpora, unpacked once into a work folder. docs/reproduction.md lists the files."""

from __future__ import annotations

import argparse
import bz2
import functools
import re
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import PEER, run

from lbl._io.output import write

_GUTENBERG_HEADER = re.compile(rb".*\*END\*?\s*THE SMALL PRINT[^\n]*", re.DOTALL)
_TOKEN = re.compile(r"[^\W_]+(?:'[^\W_]+)*|\S")


def _kept(lines: Callable[[Corpora], Iterator[bytes]]) -> property:
    @functools.wraps(lines)
    def path(self: Corpora) -> Path:
        file = self.work / f"{lines.__name__}.txt"
        if not file.exists():
            with write(str(file)) as out:
                out.writelines(lines(self))
        return file

    return property(path)


class Corpora:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work
        work.mkdir(parents=True, exist_ok=True)

    @_kept
    def wiki(self) -> Iterator[bytes]:
        for part in sorted((self.data / "wiki").glob("*.bz2")):
            yield bz2.decompress(part.read_bytes())

    @_kept
    def german(self) -> Iterator[bytes]:
        yield bz2.decompress((self.data / "german" / "novels.txt.bz2").read_bytes())

    @_kept
    def novels(self) -> Iterator[bytes]:
        """Raw prose: one novel a line, without Project Gutenberg's header."""
        with tarfile.open(self.data / "holmes" / "novels.tar.bz2", "r|*") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                novel = archive.extractfile(member).read()
                header = _GUTENBERG_HEADER.match(novel[:50_000])
                text = novel[header.end() if header else 0 :].decode("cp1252", "replace")
                yield " ".join(text.split()).encode() + b"\n"

    @_kept
    def novel_tokens(self) -> Iterator[bytes]:
        """The novels in lower case with punctuation split off, so that gensim can read them too."""
        with self.novels.open(encoding="utf-8") as file:
            for novel in file:
                yield " ".join(_TOKEN.findall(novel.lower())).encode() + b"\n"

    def peer_vectors(self, corpus: Path, peer: str) -> Path:
        """A peer's vectors take long and do not change with lbl, so they are kept too."""
        file = self.work / f"{corpus.stem}-{peer}.bin"
        if not file.exists():
            unfinished = file.with_suffix(".part")
            run([*PEER, peer, corpus, "-o", unfinished])
            unfinished.rename(file)
        return file


def parse_with_corpora(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, Corpora]:
    parser.add_argument("data", type=Path, help="the folder with wiki/, holmes/ and eval/")
    work = Path(tempfile.gettempdir(), "lbl-benchmarks")
    parser.add_argument("--work", type=Path, default=work, help="keeps corpora and peers' vectors")
    args = parser.parse_args()
    if not (args.data / "eval").is_dir():
        parser.error(f"{args.data} has no eval/; see docs/reproduction.md")
    return args, Corpora(args.data, args.work)
