"""The public corpora, unpacked once into a work folder. docs/reproduction.md lists the files."""

from __future__ import annotations

import bz2
import functools
import itertools
import re
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from measure import SCORES, Cost, flags, kept, run, scores

from lbl._io.output import write

_GUTENBERG_HEADER = re.compile(rb".*\*END\*?\s*THE SMALL PRINT[^\n]*", re.DOTALL)
_RARE = 50  # uses
_SLICE = 16  # a slow peer is timed on so small a part of the text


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
    def tenfold(self) -> Iterator[bytes]:
        """Ten copies of `wiki`, each with its own spelling for half of the rare words."""
        numbers: dict[bytes, int] = {}
        with self.wiki.open("rb") as file:
            lines = [
                np.array([numbers.setdefault(word, len(numbers)) for word in line.split()], "i4")
                for line in file
            ]
        words = np.array(list(numbers), object)
        is_respelled = np.bincount(np.concatenate(lines)) < _RARE
        is_respelled[::2] = False
        for letter in b"abcdefghij":
            spellings = words.copy()
            spellings[is_respelled] += b"q%c" % letter
            for line in lines:
                yield b" ".join(spellings[line].tolist()) + b"\n"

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

    @property
    def output(self) -> Path:
        return self.work / "vectors.bin"

    def part_of(self, corpus: Path, share: int) -> Path:
        """Every so-many-th line."""
        file = self.work / f"{corpus.stem}-{share}.txt"
        if not file.exists():
            with corpus.open("rb") as lines, write(str(file)) as out:
                out.writelines(itertools.islice(lines, 0, None, share))
        return file


class Peer:
    """A slow one runs on the whole corpus once, and can be timed on a slice from then on."""

    def __init__(self, corpora: Corpora, name: str, corpus: Path, **settings: object) -> None:
        self._corpora, self._corpus = corpora, corpus
        self._line = [sys.executable, Path(__file__).with_name("peers.py"), name, *flags(settings)]
        self.title = " ".join([name, corpus.stem, *flags(settings)])

    def _run(self, corpus: Path, then: Callable[[Path], object] = bool) -> tuple[Cost, object]:
        with tempfile.TemporaryDirectory() as folder:
            cost = run([*self._line, corpus, "-o", output := Path(folder, "vectors.bin")])
            return cost, then(output)

    def results(self, score: Callable[[Path], dict] | None = None) -> dict:
        def usual(vectors: Path) -> dict:
            return dict(zip(SCORES, scores(vectors, self._corpora.data), strict=True))

        def measure() -> dict:
            cost, found = self._run(self._corpus, score or usual)
            return {"MB": cost.anonymous_mb, "seconds": cost.seconds, **found}

        return kept(self.title, measure)

    def seconds(self) -> float:
        """Two slices give the cost of starting and that of more text. Their smaller vocabulary
        suits the cache better than the whole's, which is to the peer's advantage."""
        parts = [self._corpora.part_of(self._corpus, n * _SLICE) for n in (4, 1)]
        (few, more), (short, long) = (
            (p.stat().st_size for p in parts),
            (self._run(part)[0].seconds for part in parts),
        )
        return long + (long - short) * (self._corpus.stat().st_size - more) / (more - few)
