"""Run one session again and again, and kill it with SIGKILL at a seeded moment each time.

A moment is just before or after any call by which a file changes. Each life is a fork of this
process. The window and its checks write nothing, and are replaced for speed by a blind stand-in.

    python doomed_run.py PROTOCOL DATA KILLS
"""

import os
import random
import signal
import sys
import time
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

from followspot.app import session
from followspot.calibration.rig import nominal_rig
from followspot.experiments.devices.robot import Robot
from followspot.experiments.person import Press
from followspot.experiments.recording import RunWriter
from followspot.experiments.stage import Stage


class Nothing:
    def __getattr__(self, name):
        return self

    def __call__(self, *arguments, **options):
        return self


def go_blind():
    """The robot presses the first key that is asked for, and draws and sees nothing."""
    sys.modules["psychopy"] = MagicMock(visual=Nothing(), core=SimpleNamespace(getTime=time.time))
    sys.modules["followspot.stimuli.painter"] = SimpleNamespace(Painter=Nothing())
    steady = SimpleNamespace(checks=[], refresh=SimpleNamespace(vsync=False, rate=60))
    session.require_psychopy = Stage.label = Robot.expect = Robot.look = Nothing()
    session.open_window, session.fast_checks = (
        lambda _: nullcontext(Nothing()),
        lambda *_, **__: steady,
    )
    Robot.keys = lambda robot, accepted: [Press(key, robot.now()) for key in accepted]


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
    session.run_session(
        protocol,
        participant="ann",
        data=data,
        robot=True,
        rig=nominal_rig(),
        fit=False,
        notify=print,
    )


if __name__ == "__main__":
    protocol, data, kills = sys.argv[1:]
    go_blind()
    session.preflight.check_texts(session.load_protocol(protocol))  # Load the font only once.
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
