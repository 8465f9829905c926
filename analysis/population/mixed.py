"""A linear mixed model whose observations bring their own, known errors.

For person i,  y_i ~ Normal(X_i beta, V_i),  V_i = S_i + sum_k theta_k Z_k.

S_i is the covariance of the errors of measurement, and each Z_k says which of a person's
observations share a random effect of variance theta_k. theta maximises the restricted likelihood
(REML), by Fisher scoring. With W = V^-1, A = (X' W X)^-1 and P = W - W X A X' W:

    beta = A X' W y
    score_k = (y' P Z_k P y - tr(P Z_k)) / 2
    information_kl = tr(P Z_k P Z_l) / 2

Arrays have the axes person (n), slot (d, e), coefficient (p, q) and variance (k, l). A slot is a
condition at a visit; those that a person lacks have zero rows in W.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from ..core.data import Floats

FASTEST_FALL = 0.1
"""A variance keeps this share in one step, so V stays regular on the way to zero."""


@dataclass(frozen=True, eq=False)
class Observations:
    """``y`` and ``seen`` are (n, d), ``errors`` is S, ``design`` is X, and ``sharing`` is Z."""

    y: Floats
    seen: NDArray[np.bool_]
    errors: Floats
    design: Floats
    sharing: Floats


class Solution:
    """Everything that follows from one value of theta."""

    def __init__(self, data: Observations, theta: Floats) -> None:
        x, z = data.design, data.sharing
        both = data.seen[:, :, None] & data.seen[:, None, :]
        v = data.errors + np.tensordot(theta, z, 1)
        w = both * np.linalg.inv(np.where(both, v, np.eye(v.shape[1])))
        wx = w @ x
        flat = wx.reshape(-1, x.shape[2])
        self.data, self.theta = data, theta
        self.covariance = a = np.linalg.inv(x.reshape(flat.shape).T @ flat)
        self.beta = a @ (data.y.ravel() @ flat)
        self._py = py = np.einsum("nde,ne->nd", w, data.y - x @ self.beta)
        leverage = (wx @ a) @ wx.swapaxes(1, 2)  # The diagonal blocks of W X A X' W.
        self._p_diagonal = np.einsum("ndd->nd", w - leverage)
        self._q = q = np.array([flat.T @ (each @ wx).reshape(flat.shape) for each in z])
        self.score = np.tensordot(z, py.T @ py - (w - leverage).sum(axis=0)) / 2
        wz, rest = w @ z[:, None], (w - 2 * leverage) @ z[:, None]
        within = np.tensordot(rest, wz, ([1, 2, 3], [1, 3, 2]))
        information = ((within + within.T) / 2 + np.einsum("kpq,lqp->kl", a @ q, a @ q)) / 2
        # The ridge settles variances that the design cannot tell apart.
        self.information = information + 1e-8 * np.diag(np.einsum("kndd->k", wz) ** 2)

    def next_theta(self) -> Floats:
        """The scoring step, kept among positive variances."""
        scale = np.sqrt(np.diag(self.information))
        root = np.linalg.cholesky(self.information / np.outer(scale, scale))
        floor = FASTEST_FALL * self.theta
        aim = root.T @ (scale * (self.theta - floor)) + np.linalg.solve(root, self.score / scale)
        return floor + nnls(root.T, aim)[0] / scale

    def held_out(self, where: tuple[NDArray[np.intp], ...]) -> tuple[Floats, Floats]:
        """The mean and variance of some true values, given all observations but their own."""
        precision = self._p_diagonal[where].clip(1e-12)
        own = np.einsum("ndd->nd", self.data.errors)[where]
        return self.data.y[where] - self._py[where] / precision, (1 / precision - own).clip(1e-8)

    def contrast(self, weights: Floats) -> tuple[float, float, float]:
        """The value of weights . beta, its standard error, and Satterthwaite's (1946) freedom."""
        reach = self.covariance @ weights
        variance, slope = weights @ reach, reach @ self._q @ reach
        freedom = 2 * variance**2 / (slope @ np.linalg.solve(self.information, slope))
        return float(weights @ self.beta), float(np.sqrt(variance)), float(freedom)
