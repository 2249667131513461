"""Several MPI ranks beside one machine: accuracy, speed, bytes sent, and a projection from those.

Each line of the first table is a whole lbl-train command with the reference run's settings. The
ranks share this machine, so only those lines whose threads fit its CPUs say anything about speed.
"""

from __future__ import annotations

import argparse
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import REFERENCE, SCORES, TRAIN, flags, print_header, print_row, run, scores, seconds

from lbl import Model
from lbl._models import MODELS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="a folder with eval/")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["d-cbow", "ivlbl"])
    parser.add_argument("--ranks", nargs="+", type=int, default=[1, 2, 4, 16])
    parser.add_argument("--optimizer")
    for name, default in {"epochs": 3, "rounds": 1, "threads": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    beside_python = Path(sys.executable).with_name("mpiexec")
    mpiexec = beside_python if beside_python.exists() else shutil.which("mpiexec")
