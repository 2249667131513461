"""Give a corpus a far larger vocabulary, as if its documents were in several languages.

Each word gets its line's number, modulo LANGUAGES, as a suffix.
"""

from __future__ import annotations

import argparse
import itertools


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--languages", type=int, default=16)
    parser.add_argument("--lines", type=int, help="take only so many")
    args = parser.parse_args()
    with open(args.corpus, "rb") as lines, open(args.output, "wb") as out:
        for number, line in enumerate(itertools.islice(lines, args.lines)):
            suffix = b"_%x " % (number % args.languages)
            out.write(suffix.join([*line.split(), b"\n"]))


if __name__ == "__main__":
    main()
