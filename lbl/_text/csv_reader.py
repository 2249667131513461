"""The standard library's CSV reader, with a limit on fields that is lbl's alone.

`csv.field_size_limit` would change it for the whole process. The limit belongs to an instance of
the C module, and this is a second instance.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
from typing import Any, cast

from lbl._text.lines import LONGEST_RECORD

_spec = cast(importlib.machinery.ModuleSpec, importlib.util.find_spec("_csv"))
_module: Any = importlib.util.module_from_spec(_spec)
cast(Any, _spec.loader).exec_module(_module)
_module.field_size_limit(LONGEST_RECORD + 1)

reader = _module.reader
Error: type[Exception] = _module.Error
