"""How precisely tracking will measure sigma, from the Fisher information and without a fit.

Per scored frame, the information of a stationary Gaussian model is (Whittle's formula)

    I[i, j] = mean over w of  Re(dT/di conj(dT/dj)) Sx / N  +  (dlogN/di) (dlogN/dj) / 2.

Parameters are in log units, apart from the lag. Each condition has its own sigma, and shares the
rest. The offset is left out, because it says nothing about the others.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.data import Floats
from ..tracking.engine.lanes import RUN_IN, clusters_per_trial
from ..tracking.intervals import (
    FALLBACK_WIDENING,
    FEWEST_CLUSTERS,
    beyond_posterior,
    student_widening,
)
from .scenario import Scenario
from .spectra import spectra_of

STEP = 1e-4
PRIOR_SD = np.pi / 2
"""That of the log of a half-Cauchy variable; it bounds parameters that the data hardly see."""
SESSIONS = 200
MOST_CLUSTERS = 200
"""With more, chance widens the clustered intervals by only a few per cent."""


class Uncertainty(NamedTuple):
    """Covariances of the log sigmas: that of the estimates, and that of the reported intervals
    in each of many sessions."""

    actual: Floats
    reported: Floats

    def of(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """The two SDs of each row's combination of log sigmas; the second in the median session."""
        actual, reported = (((contrasts @ matrix) * contrasts).sum(-1) for matrix in self)
        return np.sqrt(actual), np.sqrt(np.median(reported, axis=0))


@dataclass(frozen=True, eq=False)
class TrackingInformation:
    """``per_trial`` is (conditions, n, n): the condition's sigma first, then what is shared.

    ``widening`` is the factor by which trials differ more than the model says.
    """

    per_trial: Floats
    scored_seconds: float
    widening: float

    @classmethod
    def of(cls, scenario: Scenario, widening: float = 1.0) -> "TrackingInformation":
        assert scenario.protocol.tracking is not None
        seconds = scenario.protocol.tracking.duration - RUN_IN
        per_frame = np.array([_per_frame(scenario, label) for label in scenario.labels])
        return cls(per_frame * seconds * scenario.frame_rate, seconds, widening)

    def uncertainty(self, trials: int, seed: int) -> Uncertainty:
        """With so many trials in each condition.

        The fit widens its posterior wherever the scatter of the trials' scores exceeds it, which
        chance alone brings about in some directions. So sessions' scores are drawn here, and
        widened by the same rule.
        """
        conditions, own, _ = self.per_trial.shape
        size = conditions + own - 1
        places = [np.r_[cell, conditions:size] for cell in range(conditions)]
        precision = np.eye(size) / PRIOR_SD**2
        for at, information in zip(places, self.per_trial, strict=True):
            precision[np.ix_(at, at)] += trials * information
        root = np.linalg.cholesky(np.linalg.inv(precision))
        plain = root[:conditions] @ root[:conditions].T
        units = min(trials * clusters_per_trial(self.scored_seconds, trials), MOST_CLUSTERS)
        if units < FEWEST_CLUSTERS:
            return Uncertainty(plain * self.widening**2, plain[None] * FALLBACK_WIDENING**2)

        rng = np.random.default_rng(seed)
        sandwich = np.zeros((SESSIONS, size, size))
        for at, information in zip(places, self.per_trial, strict=True):
            values, vectors = np.linalg.eigh(trials * information)
            whitened = (vectors * np.sqrt(values.clip(0))).T @ root[at]
            scores = rng.standard_normal((SESSIONS, units, own))
            sandwich += whitened.T @ (scores.swapaxes(1, 2) @ scores / units) @ whitened
        sandwich *= (self.widening * student_widening(units)) ** 2
        added = root[:conditions] @ beyond_posterior(sandwich)
        return Uncertainty(plain * self.widening**2, plain + added @ added.swapaxes(1, 2))


def _per_frame(scenario: Scenario, label: str) -> Floats:
    observer, here = scenario.observer, spectra_of(scenario, label)
    nudged = [scenario.with_observer(sigma={label: observer.sigma[label] * np.exp(STEP)})]
    for name, value in observer.parameters.items():
        parameters = {**observer.parameters, name: value * np.exp(STEP)}
        if name == "sigma_r":  # The fitted read-out noise takes in the rounding too.
            rounding = observer.pixel * np.exp(STEP)
            nudged.append(scenario.with_observer(parameters=parameters, pixel=rounding))
        else:
            nudged.append(scenario.with_observer(parameters=parameters))
    nudged.append(scenario.with_observer(lag=observer.lag + STEP / 10))  # In tenths of a second.
    near = [spectra_of(each, label) for each in nudged]
    transfer = np.array([each.transfer - here.transfer for each in near]) / STEP
    noise = np.array([np.log(each.noise / here.noise) for each in near]) / STEP
    signal = ((transfer * here.weight * here.target / here.noise) @ transfer.conj().T).real
    return signal + (noise * here.weight) @ noise.T / 2
