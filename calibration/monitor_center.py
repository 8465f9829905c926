"""Exchanging a rig's geometry and luminance with PsychoPy's Monitor Center."""

import datetime
from typing import Any

import numpy as np

from ..base.errors import UserError
from ..base.toml import validate
from .geometry_step import new_geometry
from .luminance_fit import fit_luminance
from .readings import as_readings
from .rig import Luminance, Rig
from .window import require_psychopy


def from_monitor_center(rig: Rig, name: str) -> Rig:
    """The rig with whatever the monitor's current calibration holds, under that one's date."""
    require_psychopy()
    from psychopy import monitors

    known = sorted(monitors.getAllMonitors())
    if name not in known:  # PsychoPy would hand back an empty calibration.
        raise UserError(f"Monitor Center has no {name!r}; it has {', '.join(known) or 'none'}.")
    monitor = monitors.Monitor(name)
    date = datetime.date.fromtimestamp(monitor.getCalibDate())
    found: dict[str, Any] = {}
    width, distance, pixels = monitor.getWidth(), monitor.getDistance(), monitor.getSizePix()
    if width and distance and pixels and all(pixels):
        geometry = new_geometry(
            rig.geometry, width_cm=width, distance_cm=distance, resolution=tuple(pixels)
        )
        found["geometry"] = geometry.model_copy(update={"date": date})
    if luminance := _luminance(monitor, date):
        found["luminance"] = luminance
    if not found:
        raise UserError(
            f"Monitor {name!r} has neither a gamma nor a width, distance and size in pixels; "
            "fill it in, or calibrate without --from-psychopy."
        )
    return rig.model_copy(update=found)


def _luminance(monitor: Any, date: datetime.date) -> Luminance | None:
    """Readings are fitted afresh. A bare gamma may never have been measured, so it is assumed."""
    origin = f"Monitor {monitor.name!r}"
    levels, luminances = monitor.getLevelsPre(), monitor.getLumsPre()
    if levels is not None and luminances is not None:
        grey = np.atleast_2d(luminances)[0]  # The rows are grey, red, green and blue.
        if len(grey) != len(levels):
            raise UserError(f"{origin} has unequal numbers of levels and readings; measure again.")
        if grey.any():
            readings = as_readings(levels, grey, origin).model_copy(update={"date": date})
            return fit_luminance(readings, "psychopy")
    if monitor.gammaIsDefault() or np.all(np.asarray(monitor.getGamma()) == 1):
        return None
    gamma = round(float(np.mean(monitor.getGamma())), 3)
    return validate({"date": date, "gamma": gamma}, Luminance, origin)


def to_monitor_center(rig: Rig) -> None:
    """Add a calibration to the monitor of the rig's name, keeping its earlier ones."""
    require_psychopy()
    from psychopy import monitors

    geometry = rig.screen
    existed = rig.name in monitors.getAllMonitors()
    monitor = monitors.Monitor(rig.name)
    if existed:  # PsychoPy takes the last name in sorted order as the current calibration.
        now, last = datetime.datetime.now().strftime("%Y_%m_%d %H:%M:%S"), monitor.calibNames[-1]
        monitor.copyCalib(now if now > last else f"{last} {now}")
    monitor.setCalibDate()
    monitor.setWidth(geometry.width_cm)
    monitor.setDistance(geometry.distance_cm)
    monitor.setSizePix(list(geometry.resolution))
    if (luminance := rig.luminance) and luminance.source != "simulated":
        black, white = luminance.black or 0, luminance.white or 1
        monitor.setGamma(luminance.gamma)
        monitor.setGammaGrid(np.tile([black, white, luminance.gamma], (4, 1)))
        monitor.setLineariseMethod(1)
        readings = luminance.readings
        monitor.setLevelsPre(readings and np.array(readings.levels))
        monitor.setLumsPre(
            readings and np.pad([readings.luminances], [(0, 3), (0, 0)])  # No single guns.
        )
    monitor.save()
