"""Testing a rig with a protocol's real stimulus."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np

from ..base.checks import Check
from ..base.errors import UserError
from ..base.progress import Progress, silent
from ..calibration.bundle import bundling, describe_graphics
from ..calibration.display_checks import fast_checks
from ..calibration.record_checks import record_checks
from ..calibration.results import RigReport
from ..calibration.rig import Rig
from ..calibration.stimulus_checks import check_load, check_quantisation
from ..calibration.store import load_rig
from ..calibration.window import Window, open_window
from ..experiments.devices.mouse import Mouse
from ..experiments.scene import Scene
from ..experiments.schema.protocol import Protocol, ProtocolSource, load_protocol
from ..experiments.stage import Stage
from ..stimuli.blob import MEAN


def check_rig(
    rig: Rig | str | Path | None = None,
    protocol: ProtocolSource = "standard",
    *,
    bundle: str | Path | None = None,
    progress: Progress = silent,
) -> RigReport:
    """Open the rig's window, and give each item a pass, a warning or a failure with its fix.

    Args:
        rig: A rig, its name or its file. Left out, this computer's only rig.
        protocol: The protocol, preset or file whose stimulus is drawn.
        bundle: A JSON file to write for whoever helps with the rig. It names no person.
    """
    if not isinstance(rig, Rig):
        rig = load_rig(rig)
    protocol = load_protocol(protocol)
    progress("Measuring the refresh; leave the mouse alone")
    with bundling(bundle, rig) as found:
        found.checks += record_checks(rig)
        with open_window(rig) as window:
            found.graphics = describe_graphics(window)
            display = fast_checks(window, rig)
            found.refresh = display.refresh
            found.checks[:0] = display.checks
            progress("Drawing the stimulus")
            stimulus = _stimulus_checks(window, rig, protocol)
        found.checks = [*display.checks, *stimulus, *record_checks(rig)]
    return RigReport(rig, tuple(found.checks), (Path(bundle),) if bundle else ())


def _stimulus_checks(window: Window, rig: Rig, protocol: Protocol) -> list[Check]:
    try:
        scene = Scene.of(protocol, rig)
        checks = [check_load(window, _full_load(scene, window), rig.refresh_rate)]
    except UserError as error:
        return [Check("Stimulus", "fail", "It cannot be drawn on this rig.", str(error))]
    if scene.targets:
        label, faintest = min(scene.targets.items(), key=lambda item: abs(item[1].amplitude))
        noise_sd = scene.field.noise_sd
        checks.append(check_quantisation(rig.grey_scale, label, faintest.amplitude, noise_sd, MEAN))
    return checks


def _full_load(scene: Scene, window: Window) -> Callable[[], None]:
    """A function that draws, at each call, the next frame of the real stimulus."""
    mouse, frames = Mouse(), count()
    stage = Stage(window, scene, mouse, vsync=True)
    mouse.prepare(stage)
    if scene.motion and not scene.targets:
        dots = scene.motion.positions(0.5, 60, np.random.default_rng(0))
        return lambda: stage.draw_dots(dots[next(frames) % len(dots)])

    def draw() -> None:
        stage.painter.draw(next(iter(scene.targets.values())), (0, 0), [0], next(frames))
        stage.draw_cursor(mouse.position())

    return draw
