"""Shows that sizes past 32 bits work. Each case checks its result, and fails loudly.

`tokens` needs 18 GB in the temporary folder, and the other two need 9 GB of memory.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from lbl import Corpus, Trainer

ROWS, DIM = 530_000, 4096
SMALL = {"epochs": 1, "min_count": 1, "window": 1, "noise": 1}


def tokens() -> str:
    """One file is read again and again. A document follows it, at a place past 2^32."""
    lines, repeats = 400, 1100
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text.txt")
        path.write_text(("a " * 9998 + "b c\n") * lines)
        corpus = Corpus([path] * repeats, ["x y " * 50])
        model = Trainer("d-cbow", dim=8, sample=1e-6, **SMALL).train(corpus)
    total, (report,) = 10_000 * lines * repeats + 100, model.history
    assert model.counts[0] == 9998 * lines * repeats > 2**32
    assert model.tally.words_read == report.words == total
    assert model.document_vectors[-1].any()
    return f"{total:,} tokens were counted and passed over, and the last document was trained"


def words() -> str:
    def last_row(**settings: float) -> np.ndarray:
        trainer = Trainer("cbow-lbl", dim=DIM, sample=0, **SMALL, **settings)
        model = trainer.train(np.arange(ROWS).reshape(-1, 100))
        assert model.vectors().size > 2**31
        return model.vectors()[-1].copy()

    untrained = last_row(lr=1e-30)
    moved = np.linalg.norm(last_row() - untrained) / np.linalg.norm(untrained)
    assert 0.001 < moved < 1000
    return f"the last of {ROWS:,} words at dim {DIM} moved by {moved:.2f} of its length"


def documents() -> str:
    texts = (f"w{i % 1000} w{i % 1000 + 1}" if i % 2 else "" for i in range(ROWS))
    vectors = Trainer("d-cbow", dim=DIM, sample=0, **SMALL).train(texts).document_vectors
    assert vectors.size > 2**31
    assert vectors.any(axis=1).tolist() == [False, True] * (ROWS // 2)
    return f"of {ROWS:,} documents at dim {DIM}, just those with text were trained, the last too"


def main() -> None:
    cases = {case.__name__: case for case in (tokens, words, documents)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    for name in parser.parse_args().cases:
        began = time.perf_counter()
        print(f"{cases[name]()}; {time.perf_counter() - began:.0f} seconds", flush=True)


if __name__ == "__main__":
    main()
