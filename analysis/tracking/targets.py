"""The constants of the target's motion, measured from the recorded path."""

from collections.abc import Sequence

import numpy as np

from ..core.data import Floats
from .model import Task


def rms_step(paths: Sequence[Floats]) -> float:
    return float(np.sqrt(np.mean(np.concatenate([np.diff(path) for path in paths]) ** 2)))


def measure_task(paths: Sequence[Floats], law: str, frame_rate: float) -> tuple[Task, float]:
    """One cell's task, and the position that its target is centred on."""
    walk = Task(dt=1 / frame_rate, step_sd=rms_step(paths))
    if law == "walk":
        return walk, float(np.mean(np.concatenate(paths)))

    # v' = damping v - stiffness (x - centre) + noise. A late frame holds the path for a refresh.
    moving = [path[np.r_[True, np.diff(path) != 0]] for path in paths]
    x = np.concatenate([path[:-2] for path in moving])
    v = np.concatenate([np.diff(path)[:-1] for path in moving])
    v_next = np.concatenate([np.diff(path)[1:] for path in moving])
    design = np.column_stack([v, x.mean() - x])
    damping, stiffness = np.linalg.lstsq(design, v_next)[0]
    stiffness = max(stiffness, 0.0)
    drive_sd = np.std(v_next - design @ [damping, stiffness])
    return walk._replace(stiffness=stiffness, damping=damping, drive_sd=drive_sd), float(x.mean())
