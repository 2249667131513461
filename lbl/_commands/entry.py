"""Where the commands begin. Importing them takes long enough for a Ctrl-C to fall into it."""

from __future__ import annotations

import functools
import gc
import importlib
import os
import sys
from types import ModuleType


def _imported(module: str) -> ModuleType:
    """Imports make no garbage, so the collector is spared their objects, now and at the end."""
    gc.disable()
    try:
        return importlib.import_module(f"lbl._commands.{module}")
    finally:
        gc.freeze()
        gc.enable()


def _run(module: str, name: str) -> int:
    if module not in (
        "evaluate",
        "query",
    ):  # these use no BLAS, whose idle threads spin for a while on every CPU
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return int(_imported(module).main())
    except (KeyboardInterrupt, ImportError) as error:
        cause: BaseException | None = error
        while isinstance(cause, ImportError):  # as which a compiled module reports one
            cause = cause.__cause__ or cause.__context__
        if not isinstance(cause, KeyboardInterrupt):
            raise
        print(f"{name}: interrupted", file=sys.stderr)
        return 130


compare = functools.partial(_run, "compare", "lbl-compare")
evaluate = functools.partial(_run, "evaluate", "lbl-eval")
infer = functools.partial(_run, "infer", "lbl-infer")
prepare = functools.partial(_run, "prepare", "lbl-prepare")
query = functools.partial(_run, "query", "lbl-query")
train = functools.partial(_run, "train", "lbl-train")
