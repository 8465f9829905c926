"""Tracking posteriors as netCDF files in ArviZ's layout.

They are written directly: going through xarray would import it, and Dask with it, which takes as
long as the rest of a quick report.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import h5netcdf
import h5py
import numpy as np

from ...tracking.results import ModelFit


def write_posterior(fit: ModelFit, path: Path) -> None:
    """Write the plain posterior and, for an LQG model, the log-likelihood of each trial.

    A parameter has the dimensions ``condition`` and ``axis`` only where it varies along them.
    """
    by_name = defaultdict(list)
    estimates = [  # A sigma that the conditions share can stand beside a reference's own.
        replace(e, condition="shared")
        if not e.condition and any(o.condition for o in fit.estimates if o.name == e.name)
        else e
        for e in fit.estimates
    ]
    for column, estimate in enumerate(estimates):
        by_name[estimate.name].append((estimate, fit.posterior[..., column]))
    labels = {
        dim: list(dict.fromkeys(filter(None, (getattr(e, dim) for e in estimates))))
        for dim in ("condition", "axis")
    }
    if len(labels["axis"]) == 1:
        labels["axis"] = []
    samples = dict(zip(("chain", "draw"), map(range, fit.posterior.shape), strict=False))
    scored = dict(zip((*samples, "trial"), map(range, fit.log_likelihood.shape), strict=True))
    with h5netcdf.File(path, "w") as file:
        posterior = _group(file, "posterior", {**samples, **labels})
        posterior.attrs.update(
            model=fit.model,
            method=fit.method,
            inference_library="followspot",
            inference_library_version=version("followspot"),
        )
        for name, found in by_name.items():
            dims = [dim for dim in labels if labels[dim] and getattr(found[0][0], dim)]
            values = np.full((*(len(labels[d]) for d in dims), *fit.posterior.shape[:2]), np.nan)
            for estimate, draws in found:
                values[tuple(labels[d].index(getattr(estimate, d)) for d in dims)] = draws
            samples_first = np.moveaxis(values, (-2, -1), (0, 1))
            variable = posterior.create_variable(name, (*samples, *dims), data=samples_first)
            variable.attrs["unit"] = found[0][0].unit
        if fit.log_likelihood.size:
            likelihood = _group(file, "log_likelihood", scored)
            likelihood.create_variable("response", tuple(scored), data=fit.log_likelihood)


def _group(
    file: h5netcdf.File, name: str, coordinates: Mapping[str, Sequence[int] | Sequence[str]]
) -> h5netcdf.Group:
    group = file.create_group(name)
    for dim, values in coordinates.items():
        if values:
            group.dimensions[dim] = len(values)
            dtype = h5py.string_dtype() if isinstance(values[0], str) else np.dtype(int)
            group.create_variable(dim, (dim,), dtype, data=np.array(values, dtype))
    return group
