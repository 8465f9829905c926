"""Run one session again and again, and kill it with SIGKILL at a seeded moment each time.

A moment is just before or after any call by which a file changes or the window closes. Each
life is a fork of this process, which has PsychoPy's code loaded but no connection to the screen.
The display checks, which write nothing, are left out for speed.

    python doomed_run.py PROTOCOL DATA KILLS
"""

import os
import random
import signal
import sys
from types import SimpleNamespace

import pyglet

pyglet.options["shadow_window"] = False

import psychopy.visual  # noqa: E402

from followspot.app import session  # noqa: E402
from followspot.experiments.recording import RunWriter  # noqa: E402
from followspot.stimuli.noise import table  # noqa: E402


def live(protocol, data, moments):
    def tick():
        nonlocal moments
        moments -= 1
        if moments < 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def watch(owner, name, report=lambda *_: None):
        original = getattr(owner, name)

        def call(*arguments, **options):
            tick()
            result = original(*arguments, **options)
            report(*arguments)
            tick()
            return result

        setattr(owner, name, call)

    def saved(writer, record):
        sidecar = writer.sidecar
        print("saved", sidecar.task_name, record.trial, sidecar.seed, flush=True)

    for name in ("fsync", "rename", "replace"):
        watch(os, name)
    watch(RunWriter, "append", saved)
    watch(psychopy.visual.Window, "close")
    steady = SimpleNamespace(checks=[], refresh=SimpleNamespace(vsync=False, rate=60))
    session.fast_checks = lambda *_, **__: steady
    session.run_session(protocol, participant="ann", data=data, robot=True, fit=False, notify=print)


if __name__ == "__main__":
    protocol, data, kills = sys.argv[1:]
    table()
    rng = random.Random(1)
    for life in range(int(kills) + 1):
        if not (child := os.fork()):
            live(
                protocol,
                data,
                (life // 2 if life < 16 else rng.randrange(30)) if life < int(kills) else 10**9,
            )
            sys.stdout.flush()
            os._exit(0)
        print("ended", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
