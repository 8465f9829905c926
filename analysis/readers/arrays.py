"""Tracking trials from arrays: Bonnen's .mat layout, or the same from Python."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UserError
from ...base.tables import label, listed
from ..core.data import Floats
from .columns import HINTS
from .options import Options
from .parts import NO_CONDITION, POOLED, Part, Samples

MAT_FRAME_RATE = 60.0


def read_mat(path: Path, options: Options) -> Part:
    """``target`` and ``response`` (trials x frames) and ``sigma``: pixels at 60 Hz unless told."""
    from scipy.io import loadmat

    if path.stat().st_size == 0:
        raise UserError(f"{path.name} is empty: export it again, or leave it out.")
    try:
        variables = loadmat(path)
    except Exception as error:  # SciPy raises a dozen kinds for a damaged or a v7.3 file.
        raise UserError(
            f"{path.name} is not a MATLAB file up to version 7 ({error}): "
            "save it again with save(..., '-v7')."
        ) from None
    arrays = {name: value for name, value in variables.items() if not name.startswith("__")}
    part = read_arrays(arrays, path.name, options, options.frame_rate or MAT_FRAME_RATE)
    part.unit = options.unit or "px"
    if options.frame_rate is None and "time" not in arrays:
        verdict = "{file} has no time stamps, and was read as {unit} at {rate:g} Hz "
        verdict += "(--unit and --frame-rate change that)."
        part.log.note("Frame rate", verdict, file=path.name, unit=part.unit, rate=MAT_FRAME_RATE)
    return part


def read_arrays(
    arrays: Mapping[str, Any], source: str, options: Options, frame_rate: float | None
) -> Part:
    """Trials from ``target`` and ``response``, with optional ``condition`` and ``time``."""

    def variable(standard: str, *usual: str) -> Any:
        names = [options.columns.get(standard, standard), *usual]
        return next((arrays[name] for name in names if name in arrays), None)

    target, response = variable("target_x", "target"), variable("response_x", "response")
    if target is None or response is None:
        raise UserError(
            f"{source} needs target and response (trials x frames), but holds "
            f"{listed(arrays) or 'nothing'}: name them with --column target_x=THEIRS "
            "--column response_x=THEIRS."
        )
    targets, responses = _trials(target, source), _trials(response, source)
    if [trial.shape for trial in targets] != [trial.shape for trial in responses]:
        raise UserError(f"{source}: target and response differ in shape: give both the same.")
    part = Part(source, options.unit or "")
    labels = variable("condition", "sigma")
    if labels is None:
        labels = [NO_CONDITION] * len(targets)
        given = (name for name, value in arrays.items() if value is not None)
        if likely := [name for name in given if re.search(HINTS["condition"], name.lower())]:
            part.log.findings.append(POOLED(columns=likely))
    labels = [label(np.squeeze(value)) for value in np.ravel(labels)]
    if len(labels) != len(targets):
        raise UserError(
            f"{source} has {len(targets)} trials but {len(labels)} conditions: "
            "give a trial per row, and a condition (sigma) for each."
        )
    times = _times(variable("time"), targets, source, options.time_scale or 1.0, frame_rate)
    for i, (time, target, response) in enumerate(zip(times, targets, responses, strict=True)):
        trial = Samples(time, target, response, labels[i], f"{source}, trial {i + 1}")
        shown = np.flatnonzero(np.isfinite(target).all(axis=1))
        part.tracking.append(trial[: shown.max(initial=0) + 1])  # NaN pads the shorter trials
    return part


def _trials(array: Any, source: str) -> list[Floats]:
    """A (frames, axes) array per trial, as floats: differences of unsigned integers wrap round."""
    try:
        if getattr(array, "dtype", None) == np.dtype(object):  # a MATLAB cell array
            array = [np.squeeze(trial) for trial in np.ravel(array)]
        elif not isinstance(array, (list, tuple)):
            array = np.asarray(array)
        rows = [array] if np.ndim(array[0]) == 0 else array
        trials = [np.asarray(trial, dtype=float).reshape(len(trial), -1) for trial in rows]
    except (ValueError, TypeError, IndexError):
        trials = []
    if not trials or any(trial.shape[1] > 2 or np.isinf(trial).any() for trial in trials):
        raise UserError(
            f"{source}: give target, response and time as finite numbers, shaped "
            "(trials, frames) or (trials, frames, 2), or as a list of trials."
        )
    return trials


def _times(
    time: Any, targets: list[Floats], source: str, scale: float, frame_rate: float | None
) -> list[Floats]:
    if time is None:
        if frame_rate is None:
            raise UserError(f"{source} have no time stamps: add a time array, or give frame_rate.")
        return [np.arange(len(target)) / frame_rate for target in targets]
    times = [scale * trial[:, 0] for trial in _trials(time, source)]
    times *= len(targets) if len(times) == 1 else 1
    if list(map(len, times)) != list(map(len, targets)):
        raise UserError(f"{source}: time and target differ in shape: give a time for every frame.")
    return times
