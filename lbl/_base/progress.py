"""Progress on standard error: a bar on a terminal, plain lines now and then in a log."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from lbl._base.errors import printable

Bar = Any  # a bar of tqdm, which is imported only for a terminal

# The pause between two lines grows as a run goes on, so that a day's log stays readable.
_FIRST_PAUSE = 5  # seconds
_SECONDS_FOR_LONGER_PAUSE = 5  # the pause grows by a second in so many
_LONGEST_PAUSE = 300  # seconds
_PAUSE_AT_END_OF_EPOCH = 1  # seconds


def tell(line: str) -> None:
    """Writes a line to standard error. A log that is closed or full must not end a run."""
    line = printable(line)
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            if tqdm := sys.modules.get("tqdm"):
                tqdm.tqdm.write(line, file=sys.stderr)  # above any bar
            else:
                print(line, file=sys.stderr, flush=True)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _new_bar(title: str, total: int | None, done: int, of: str) -> Bar:
    from tqdm import tqdm

    counter = "{percentage:3.0f}%" + of + "|{bar}| {remaining} left" if total else "{n_fmt} words"
    return tqdm(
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


class Progress:
    """One stage of work, counted in words. `show` is the user's `progress` setting."""

    def __init__(
        self, show: bool | None, title: str, total: int | None = None, done: int = 0, of: str = ""
    ):
        """`done` words of the `total` were done before. `of` follows the percentage, to say what
        the percentage is of."""
        self._of = of
        self._title = title
        self._total = total
        self._done_before = done
        self._began = time.monotonic()
        self._last_line_at = self._began
        self._writes_lines = bool(show) and not _is_interactive()
        self._bar: Bar | None = None
        if show is not False and _is_interactive():
            self._bar = _new_bar(title, total, done, of)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(
        self, done: int, title: str = "", loss: float | None = None, epoch_ended: bool = False
    ) -> None:
        """Shows that `done` words are done in all, under `title` or else the stage's own."""
        title = title or self._title
        note = "" if loss is None else f"loss {loss:.4f}"
        if self._bar is not None:
            self._bar.set_description_str(title, refresh=False)
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(done - self._bar.n)
        if not self._writes_lines:
            return
        now = time.monotonic()
        is_finished = epoch_ended and done == self._total
        if is_finished or now - self._last_line_at >= self._pause(now, epoch_ended):
            self._last_line_at = now
            tell(f"{title}: {self._figures(done, now, note)}")

    def _pause(self, now: float, epoch_ended: bool) -> float:
        """Returns the seconds that must lie between the last line and the next."""
        if epoch_ended:
            return _PAUSE_AT_END_OF_EPOCH
        elapsed = now - self._began
        return min(_FIRST_PAUSE + elapsed / _SECONDS_FOR_LONGER_PAUSE, _LONGEST_PAUSE)

    def _figures(self, done: int, now: float, note: str) -> str:
        speed = (done - self._done_before) / (now - self._began)
        amount = f"{done / self._total:.0%}{self._of}" if self._total else f"{done:,} words"
        parts = [amount, f"{speed:,.0f} words/s"]
        if note:
            parts.append(note)
        if self._total and speed:
            seconds_left = round((self._total - done) / speed)
            parts.append(f"{timedelta(seconds=seconds_left)} left")
        return ", ".join(parts)
