"""Progress of long work, reported through a callable so that the work knows no terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

Progress = Callable[[str], None]
"""Called with a few words on a step. Where the work can be counted, they are a ``Count``."""


class Count(str):
    """A step's words, which also say that ``done`` of ``total`` parts are finished.

    Work starts its count at 0, and leaves out the parts that it need not do.
    """

    done: int
    total: int

    def __new__(cls, words: str, done: int = 0, total: int = 0) -> Self:
        count = super().__new__(cls, words)
        count.done, count.total = done, total
        return count


def silent(step: str) -> None:
    """Report nothing."""


class Forecast:
    """When the work that is being counted will end, if it keeps its pace so far."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._start = clock()
        self._end: float | None = None

    def note(self, count: Count) -> None:
        now, self._end = self._clock(), None
        if count.done == 0:
            self._start = now
        elif count.done < count.total:
            self._end = self._start + (now - self._start) * count.total / count.done

    def __str__(self) -> str:
        """The time left, or nothing where it is not known or has run out."""
        left = 0 if self._end is None else round(self._end - self._clock())
        if left < 1:
            return ""
        if left < 90:
            return f"about {left} s left"
        return (
            f"about {left / 60:.0f} min left" if left < 5400 else f"about {left / 3600:.1f} h left"
        )


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """A bar with the time left on a terminal, or a line per step in a log; on standard error."""
    from rich import progress as bars
    from rich.console import Console

    console, forecast = Console(stderr=True), Forecast()

    def log(step: str) -> None:
        if isinstance(step, Count):
            forecast.note(step)
            step = f"{step}, {left}" if (left := str(forecast)) else step
        console.out(step, highlight=False)

    if not (console.is_interactive or console.is_jupyter):
        yield log
        return

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(24),
        bars.TextColumn("{task.fields[left]}"),
    )
    with bars.Progress(bars.SpinnerColumn(), *columns, console=console, transient=True) as display:
        task = display.add_task("", total=None, left=forecast)  # With no total, the bar pulses.

        def show(step: str) -> None:
            nonlocal task
            display.update(task, description=step)
            if isinstance(step, Count):
                forecast.note(step)
                display.update(task, completed=step.done, total=step.total)
                if step.done == step.total:
                    full, task = task, display.add_task(step, total=None, left=forecast)
                    display.remove_task(full)

        yield show
