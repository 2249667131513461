"""Where the commands begin. Importing them takes long enough for a Ctrl-C to fall into it."""

from __future__ import annotations

import functools
import gc
import importlib
import os
import sys
from types import ModuleType

_NEED_BLAS_THREADS = ("evaluate", "query", "recommend")
_INTERRUPTED = 130  # the exit status after SIGINT


def _imported(module: str) -> ModuleType:
    """Imports a command's module. Imports make no garbage, so the collector is spared their
    objects, now and at the end."""
    gc.disable()
    try:
        return importlib.import_module(f"lbl._commands.{module}")
    finally:
        gc.freeze()
        gc.enable()


def _is_interrupt(error: BaseException) -> bool:
    """A compiled module reports a Ctrl-C during its import as an `ImportError`."""
    cause: BaseException | None = error
    while isinstance(cause, ImportError):
        cause = cause.__cause__ or cause.__context__
    return isinstance(cause, KeyboardInterrupt)


def _run(module: str, name: str) -> int:
    """Imports and runs a command, and returns its exit status."""
    if module not in _NEED_BLAS_THREADS:
        # Idle threads of BLAS would spin for a while on every CPU.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return int(_imported(module).main())
    except (KeyboardInterrupt, ImportError) as error:
        if not _is_interrupt(error):
            raise
        print(f"{name}: interrupted", file=sys.stderr)
        return _INTERRUPTED


compare = functools.partial(_run, "compare", "lbl-compare")
evaluate = functools.partial(_run, "evaluate", "lbl-eval")
infer = functools.partial(_run, "infer", "lbl-infer")
prepare = functools.partial(_run, "prepare", "lbl-prepare")
query = functools.partial(_run, "query", "lbl-query")
recommend = functools.partial(_run, "recommend", "lbl-recommend")
train = functools.partial(_run, "train", "lbl-train")
