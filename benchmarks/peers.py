"""The peers, as whole commands from a plain corpus to a vector file.

gensim gets the input path and the rate that serve each of its models best. `corpus_file` is its
fastest path, but lowers the rate only part of the way in an epoch, which costs skip-gram about
ten points of accuracy. So CBOW reads through `corpus_file` and skip-gram through `LineSentence`,
both at alpha 0.05.

fastText is the `fasttext` program, at its default rate, and without subwords unless they are asked
for. It always writes both its own model and text vectors.
"""

from __future__ import annotations

import argparse
import os

_DEFAULTS = {"dim": 100, "window": 5, "noise": 10, "min-count": 5, "epochs": 1, "threads": 2}


def train_gensim(args: argparse.Namespace) -> None:
    from gensim.models.word2vec import LineSentence, Word2Vec

    skipgram = args.peer == "gensim-skipgram"
    model = Word2Vec(
        sentences=LineSentence(args.corpus) if skipgram else None,
        corpus_file=None if skipgram else args.corpus,
        sg=int(skipgram),
        alpha=0.05,
        vector_size=args.dim,
        window=args.window,
        negative=args.noise,
        sample=args.sample,
        min_count=args.min_count,
        epochs=args.epochs,
        workers=args.threads,
        seed=args.seed,
    )
    model.wv.save_word2vec_format(args.output, binary=True)


def train_fasttext(args: argparse.Namespace) -> None:
    """This process becomes fastText, so that its memory is what is measured."""
    options = {"input": args.corpus, "output": args.output, "dim": args.dim, "ws": args.window}
    options |= {"neg": args.noise, "t": args.sample, "minCount": args.min_count}
    options |= {"epoch": args.epochs, "thread": args.threads, "seed": args.seed, "verbose": 0}
    options |= {} if args.subwords else {"maxn": 0}
    line = [text for name, value in options.items() for text in (f"-{name}", str(value))]
    os.symlink(os.path.abspath(f"{args.output}.vec"), args.output)
    os.execvp("fasttext", ["fasttext", args.peer.partition("-")[2], *line])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [f"{name}-{kind}" for name in ("gensim", "fasttext") for kind in ("cbow", "skipgram")]
    parser.add_argument("peer", choices=names)
    parser.add_argument("corpus")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--subwords", action="store_true")
    for name, default in {**_DEFAULTS, "seed": 1, "sample": 1e-4}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    args = parser.parse_args()
    (train_fasttext if args.peer.startswith("fasttext") else train_gensim)(args)


if __name__ == "__main__":
    main()
