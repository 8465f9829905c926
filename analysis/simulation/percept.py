"""Where an observer who knows the target's law believes it to be."""

import numpy as np

from ..core.data import Floats


def perceive(sensed: Floats, targets: Floats, noise: float, law: str) -> Floats:
    """The steady Kalman estimate, (trials, frames), for sensing that is believed to have ``noise``.

    The law is measured from the targets: x' = x + step, or x'' = a x' + b x + step.
    """
    if law == "walk":
        A, step = np.eye(1), np.std(np.diff(targets))
    else:
        past = np.stack([targets[:, 1:-1].ravel(), targets[:, :-2].ravel()], axis=1)
        weights = np.linalg.lstsq(past, targets[:, 2:].ravel())[0]
        A, step = np.array([weights, [1, 0]]), np.std(targets[:, 2:].ravel() - past @ weights)
    P = np.zeros_like(A)
    for _ in range(min(5000, 50 + round(8 * noise / step))):  # Until the gain has settled.
        P = A @ P @ A.T
        P[0, 0] += step**2
        gain = P[:, :1] / (P[0, 0] + noise**2)
        P = P - gain @ P[:1]
    state, seen = np.tile(targets[:, 0], (len(A), 1)), np.empty_like(sensed)
    for frame, sample in enumerate(sensed.T):
        state = state + gain * (sample - state[0])
        seen[:, frame], state = state[0], A @ state
    return seen
