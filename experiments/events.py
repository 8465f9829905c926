"""Telling a lab's own code, or a serial port, what happens in a session."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ..base.errors import UserError
from .schema.protocol import Protocol
from .schema.records import TaskName

Moment = Literal["block", "trial", "onset", "response", "end"]


@dataclass(frozen=True)
class Event:
    """What a callback is given.

    Attributes:
        kind: ``block`` and ``trial`` as each starts; ``onset`` right after each flip that brings
            a target; ``response`` when a key answers; ``end`` when the trial is over, or aborted.
        block: As in the recording, where 0 is practice. So are ``trial`` and ``condition``.
        time: In seconds, on the clock of the recording's flip times.
        key: The key, in a ``response``.
    """

    kind: Moment
    task: TaskName
    block: int
    trial: int
    condition: str
    time: float
    key: str | None = None


Callback = Callable[[Event], object]


class Callbacks:
    """Calls each in turn. One that fails is reported, and harms nothing else."""

    def __init__(
        self, callbacks: Iterable[Callback] = (), notify: Callable[[str], object] = print
    ) -> None:
        self._callbacks, self._notify = list(callbacks), notify
        self._failures: Counter[str] = Counter()

    def __call__(self, event: Event) -> None:
        for callback in self._callbacks:
            try:
                callback(event)
            except (Exception, SystemExit) as error:
                name = getattr(callback, "__name__", type(callback).__name__)
                self._failures[name] += 1
                if self._failures[name] == 1:
                    self._notify(
                        f"The callback {name} failed at the {event.kind} of {event.task} trial "
                        f"{event.trial} ({error!r}). The session goes on."
                    )

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(
            f"The callback {name} failed on {count} of the session's events."
            for name, count in self._failures.items()
        )


class SerialTriggers:
    """A callback that writes the bytes of a protocol's [triggers]. It waits 2 ms at most."""

    def __init__(self, protocol: Protocol) -> None:
        import serial

        assert protocol.triggers is not None
        self._settings = settings = protocol.triggers
        self._onsets = {c.label: c.trigger for c in protocol.tracked if c.trigger is not None}
        self._reset = threading.Timer(0, int)
        try:
            self._port = serial.Serial(settings.port, settings.baud, write_timeout=0.002)
        except (OSError, ValueError) as error:
            raise UserError(
                f"The trigger port {settings.port} does not open ({error}); plug it in, or name "
                "another with --triggers."
            ) from error

    def __call__(self, event: Event) -> None:
        code = getattr(self._settings, event.kind)
        if event.kind == "onset" and event.task != "dots":
            code = self._onsets.get(event.condition, code)
        if not code:
            return
        self._reset.cancel()
        self._port.write(bytes([code]))
        if self._settings.pulse:
            self._reset = threading.Timer(self._settings.pulse, self._lower)
            self._reset.start()

    def _lower(self) -> None:
        with suppress(OSError):  # The next event reports it.
            self._port.write(b"\0")

    def close(self) -> None:
        if self._reset.is_alive():
            self._reset.join()
        self._port.close()
