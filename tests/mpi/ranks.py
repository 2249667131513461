"""Runs a test's function, or a command, on real ranks."""

import importlib
import os
import pickle
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

from tests.helpers import command

ROOT = Path(__file__).parents[2]


@contextmanager
def launched(ranks, line, **options):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
    whole = [*command("mpiexec", "-n", ranks), *line]
    with subprocess.Popen(whole, env=environment, text=True, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()  # its proxy then ends the ranks


def finished(ranks, line, input=""):
    with launched(ranks, line) as process:
        output = process.communicate(input, timeout=100)
    return subprocess.CompletedProcess(line, process.returncode, *output)


def train(ranks, *args, input=""):
    return finished(ranks, command("lbl-train", "--mpi", *args), input)


def python(function, *args):
    Path("call.pickle").write_bytes(pickle.dumps((function.__module__, function.__name__, args)))
    return [sys.executable, "-m", "mpi4py", "-m", __name__]


def on_ranks(ranks, function, *args):
    """What `function(comm, *args)` returns on each rank."""
    result = finished(ranks, python(function, *args))
    assert (result.returncode, result.stderr) == (0, "")
    return [pickle.loads(Path(f"rank{rank}.pickle").read_bytes()) for rank in range(ranks)]


def outcome(call):
    """The error that it raises, if any."""
    try:
        call()
    except BaseException as error:
        return error
    return None


if __name__ == "__main__":
    from mpi4py import MPI

    warnings.simplefilter("error")
    module, name, args = pickle.loads(Path("call.pickle").read_bytes())
    value = getattr(importlib.import_module(module), name)(MPI.COMM_WORLD, *args)
    Path(f"rank{MPI.COMM_WORLD.rank}.pickle").write_bytes(pickle.dumps(value))
