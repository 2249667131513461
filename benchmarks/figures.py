"""Measures this build beside its peers, and writes each table into the manual.

A table stands in docs/ under a line such as `<!-- figures: speed -->`. Run nothing else meanwhile.
"""

from __future__ import annotations

import argparse
import importlib
import platform
import re
import tempfile
from pathlib import Path

from corpora import Corpora
from measure import Table

MODULES = {
    "neighbours": ["neighbours", "twin_words", "lists"],
    "speed": ["speed", "wide"],
    "scaling": ["workers", "ranks"],
    "phases": ["phases"],
    "server": ["gil", "tenfold", "collisions"],
    "reading": ["reading"],
    "subwords": ["german", "rare"],
    "documents": ["reviews", "articles"],
    "items": ["items"],
    "recommending": ["recommending", "recommending_time"],
    "serving": ["serving"],
    "comparing": ["planted", "addresses", "planted_in_groups", "alarms", "intervals", "comparing"],
    "switching": ["switching", "packages"],
    "phrases": ["phrases"],
    "continuing": ["continuing"],
    "corners": ["corners"],
    "reproduce": ["completion", "noise", "gutenberg", "luo_xu"],
}
TABLES = {table: module for module, tables in MODULES.items() for table in tables}
_USUAL_SEEDS = 2
_SEEDS = {
    "speed": 3,
    "neighbours": 3,
    "twin_words": 3,
    "planted": 3,
    "addresses": 8,
    "recommending": 3,
}
_WITHOUT_SEEDS = (
    "alarms",
    "collisions",
    "intervals",
    "lists",
    "packages",
    "phases",
    "recommending_time",
    "serving",
)


def markdown(table: Table) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.1f}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    rows = [table[0], ["---"] * len(table[0]), *table[1:]]
    return "".join(f"| {' | '.join(map(cell, row))} |\n" for row in rows)


def method(name: str, seeds: range) -> str:
    cpus = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpus.read_text() if cpus.exists() else "")
    cpu = re.sub(r"\((R|TM)\)| Processor", "", found[1]) if found else platform.machine()
    runs = "One run" if name in _WITHOUT_SEEDS or len(seeds) == 1 else f"{len(seeds)} seeds"
    return f"*{runs}; {cpu}.*\n"


def put(name: str, table: str) -> None:
    place = re.compile(rf"(<!-- figures: {name} -->\n\n)(\|.*\n)*(\n\*.*\*\n\n?)?")
    for page in (Path(__file__).parents[1] / "docs").glob("*.md"):
        text, found = place.subn(lambda old: f"{old[1]}{table}\n", page.read_text(encoding="utf-8"))
        if found:
            page.write_text(text, encoding="utf-8")
            return
    raise SystemExit(f"no page has a place for the table {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/reproduction.md describes")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES), metavar="TABLE")
    parser.add_argument("--seeds", type=int, help="and rounds; by default as in the manual")
    work = Path(tempfile.gettempdir(), "lbl-benchmarks")
    parser.add_argument("--work", type=Path, default=work, help="keeps the unpacked corpora")
    args = parser.parse_args()
    if not (args.data / "eval").is_dir():
        parser.error(f"{args.data} has no eval/; see docs/reproduction.md")
    corpora = Corpora(args.data, args.work)
    for name in args.only:
        seeds = range(1, 1 + (args.seeds or _SEEDS.get(name, _USUAL_SEEDS)))
        table = markdown(getattr(importlib.import_module(TABLES[name]), name)(corpora, seeds))
        print(f"{name}\n{table}", flush=True)
        put(name, f"{table}\n{method(name, seeds)}")


if __name__ == "__main__":
    main()
