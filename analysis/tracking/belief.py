"""Where the observer believed the target to be, as far as the response reveals it."""

import numpy as np
import pandas as pd

from ...base.errors import UserError
from .model import Model
from .results import TrackingResult
from .simulation import delay


def infer_belief(
    result: TrackingResult, trial: int, model: str | Model | None = None
) -> pd.DataFrame:
    """The belief in one trial (counted from 0 in ``result.data.trials``), at the posterior mode.

    Each frame's belief is inferred from the target and the responses up to that frame, by the
    time-varying Kalman filter. It trails the target by the model's lag. The model is an LQG one:
    by default the headline or, where that is ``free-hand``, the best predictor.

    Returns:
        A row per axis and frame: ``axis, time, target, response, belief, belief_sd``.
    """
    name = model.name if isinstance(model, Model) else model or result.best_actor
    if name not in result.scores:
        raise UserError(f"Name a fitted LQG model: {', '.join(result.scores) or 'fit one first'}.")
    recorded, tables = result.data.trials[trial], []
    for column, axis in enumerate(result.data.axes):
        fitted = result.fits[name].loops.get((recorded.condition, axis))
        if fitted is None:
            raise UserError(f"The target was not tracked in {recorded.label}: it has no fit.")
        F, previous, current, G, H, readout_sd, start, belief = fitted.loop
        target, response = recorded.target[:, column], recorded.response[:, column]
        x = delay((target[None] - fitted.centre) / fitted.scale, fitted.lag)[0]
        r = (response - fitted.centre) / fitted.scale - fitted.offset
        z, P = start @ [x[0], x[0] if np.isnan(r[0]) else r[0]], np.zeros_like(F)
        rows = [(belief @ z, 0.0)]
        for t in range(1, len(x)):
            z, P = F @ z + previous * x[t - 1] + current * x[t], F @ P @ F.T + G @ G.T
            if np.isfinite(r[t]):
                gain = P @ H / (H @ P @ H + readout_sd**2)
                z, P = z + gain * (r[t] - H @ z), P - np.outer(gain, H @ P)
            rows.append((belief @ z, float(abs(belief @ P @ belief)) ** 0.5))
        mean, sd = np.array(rows).T * fitted.scale
        time = np.arange(len(x)) / result.data.frame_rate
        table = {"axis": axis, "time": time, "target": target, "response": response}
        tables.append(pd.DataFrame(table | {"belief": mean + fitted.centre, "belief_sd": sd}))
    return pd.concat(tables, ignore_index=True)
