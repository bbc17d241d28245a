"""Progress on standard error: a bar in a terminal or notebook, and plain lines anywhere else."""

import math
import threading
import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

SECONDS_BETWEEN_LINES = 5.0
SECONDS_TO_FIND_THE_PACE = 2.0


class Progress:
    """Counts work towards `total`. Any thread may report to it."""

    def __init__(self, total: int, runs: int, where: str, quiet: bool = False) -> None:
        self._total, self._runs = max(total, 1), runs
        self._done = self._skipped = self._finished = 0
        self._best: float | None = None
        self._last_line = time.monotonic()
        self._pace_from: tuple[float, int] | None = None  # The first work waited for the compiler, and sets no pace.
        self._lock = threading.Lock()
        self._console = Console(stderr=True, quiet=quiet, highlight=False, soft_wrap=True)
        self._live = not quiet and (self._console.is_terminal or self._console.is_jupyter)
        self._bar = Bar(BarColumn(20), TextColumn("{task.description}"), console=self._console, disable=not self._live)
        self._console.print(f"{runs:,} {'run' if runs == 1 else 'runs'} on {where}", markup=False)
        self._task = self._bar.add_task("compiling", total=self._total)

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._bar.stop()
        else:
            self._console.print(self._line())

    def report(self, done: int = 0, skipped: int = 0, finished: int = 0, best: float | None = None) -> None:
        """Add work that was `done` now, work that was found done and `skipped`, and `finished` runs."""
        with self._lock:
            self._done, self._skipped = self._done + done, self._skipped + skipped
            self._finished += finished
            if done and not self._pace_from:
                self._pace_from = time.monotonic(), self._done
            if best is not None and math.isfinite(best):
                self._best = best if self._best is None else max(best, self._best)
            self._bar.update(self._task, completed=self._done + self._skipped, description=self._line())
            if not self._live and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
                self._last_line = time.monotonic()
                self._console.print(self._line())

    def _line(self) -> str:
        left = self._total - self._done - self._skipped
        parts = [f"{1 - left / self._total:4.0%}", f"{self._finished} of {self._runs} runs"]
        if self._best is not None:
            parts.append(f"best success {self._best:.4f}")
        if self._pace_from and left:
            seconds, done = time.monotonic() - self._pace_from[0], self._done - self._pace_from[1]
            if done and seconds > SECONDS_TO_FIND_THE_PACE:
                parts.append(f"{timedelta(seconds=round(seconds * left / done))} left")
        return "  ".join(parts)
