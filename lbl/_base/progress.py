"""Progress on standard error: a bar on a terminal, plain lines now and then in a log."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from lbl._base.errors import printable


def tell(line: str) -> None:
    """Write a line to standard error. A log that is closed or full must not end a run."""
    line = printable(line)
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            if tqdm := sys.modules.get("tqdm"):
                tqdm.tqdm.write(line, file=sys.stderr)  # above any bar
            else:
                print(line, file=sys.stderr, flush=True)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """One stage of work, counted in words. `show` is the user's `progress` setting."""

    def __init__(
        self, show: bool | None, title: str, total: int | None = None, done: int = 0, of: str = ""
    ):
        """`of` follows the percentage, to say what it is of."""
        self._of = of
        self._title, self._total, self._first = title, total, done
        self._began = self._last_line = time.monotonic()
        self._lines = bool(show) and not _is_interactive()
        self._bar: Any = None
        if show is not False and _is_interactive():
            from tqdm import tqdm

            counter = (
                "{percentage:3.0f}%" + of + "|{bar}| {remaining} left" if total else "{n_fmt} words"
            )
            self._bar = tqdm(
                desc=title,
                total=total,
                initial=done,
                unit=" words",
                unit_scale=True,
                bar_format="{desc} " + counter + ", {rate_noinv_fmt}{postfix}",
                dynamic_ncols=True,
                leave=total is not None,
                miniters=0,
            )

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(
        self, done: int, title: str = "", loss: float | None = None, epoch_ended: bool = False
    ) -> None:
        note = "" if loss is None else f"loss {loss:.4f}"
        if self._bar is not None:
            self._bar.set_description_str(title or self._title, refresh=False)
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(done - self._bar.n)
        if not self._lines:
            return
        # Lines thin out as a run goes on, so that a day's log stays readable.
        clock = time.monotonic()
        elapsed = clock - self._began
        pause = 1 if epoch_ended else min(5 + elapsed / 5, 300)
        if not (epoch_ended and done == self._total) and clock - self._last_line < pause:
            return
        self._last_line = clock
        speed = (done - self._first) / elapsed
        parts = [f"{done / self._total:.0%}{self._of}" if self._total else f"{done:,} words"]
        parts += [f"{speed:,.0f} words/s", note]
        if self._total and speed:
            parts.append(f"{timedelta(seconds=round((self._total - done) / speed))} left")
        tell(f"{title or self._title}: {', '.join(filter(None, parts))}")
