"""What a fitted model says that the response should have been, given only the target."""

import numpy as np

from ..core.data import Floats
from .engine.loop import Loop
from .posterior import Posterior
from .simulation import delay, respond


def predict(posterior: Posterior, theta: Floats, rng: np.random.Generator | None = None) -> Floats:
    """A response for every lane: the mean or, with ``rng``, a simulated one."""
    lanes = posterior.lanes
    response = np.zeros(lanes.response.shape)
    for cell, (loop, lag, offset, *_) in enumerate(posterior.loops(theta)):
        rows = lanes.of_cell(cell)
        seen = delay(lanes.target[rows], lag)[:, lanes.aligned]
        response[rows] = offset + respond(
            Loop._make(loop), seen, lanes.response[rows, 0] - offset, rng
        )
    return response


def prediction_error(posterior: Posterior, theta: Floats) -> float:
    """The mean squared error of the mean response: its geometric mean over the cells."""
    lanes = posterior.lanes
    errors = lanes.per_cell(lanes.response - predict(posterior, theta))
    return float(np.exp(np.mean([np.log(np.mean(error**2)) for error in errors])))
