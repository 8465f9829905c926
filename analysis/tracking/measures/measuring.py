"""From tracking trials to every measure that they support."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ....base.errors import UserError
from ...core.data import Cell, Exclusion, Floats, Participant, TrackingData
from ...core.estimate import INTERVAL, Estimate
from ...core.findings import Finding, Kind
from ...core.motion import is_smooth, sine_frequencies
from ..screening import SHORTEST_TRIAL, screen
from . import correlation, position, spectra
from .correlation import GRID, LATENCIES, Peak
from .resampling import SETTLING, Resampling, resampling
from .results import MEASURES, Band, CellMeasures, FrequencyResponse, Measures

CLEAR = 4.0  # times the noise of the smoothed correlogram
VAGUE = 0.3  # s: the SD of a latency that says nothing
NO_PEAK = Kind(
    "Correlogram",
    "warn",
    "The correlogram has no clear peak in {cells}, so there is no latency, peak or width.",
    "Record more trials, or use a more visible target.",
)
NO_WIDTH = Kind(
    "Correlogram",
    "note",
    "The correlogram's peak is too broad or too noisy to have a width in {cells}.",
)
PERIODIC = Kind(
    "Latency",
    "note",
    "The target is periodic in {cells}. So the latency is the delay that best fits the phases of "
    "its sines, the gain is that of the slowest sine, and the correlogram's width would describe "
    "the target. People anticipate such a target, which shortens the latency.",
)
SMOOTH = Kind(
    "Correlogram",
    "note",
    "The target is smooth in {cells}, which raises and widens the correlogram's peak. Compare the "
    "measures only with those for the same kind of target.",
)
NO_GAIN = Kind("Gain", "note", "There is too little movement to give a gain in {cells}.")
AMBIGUOUS = Kind(
    "Latency",
    "warn",
    "The latency is ambiguous in {cell}: {latency:.0f} ms is given, but {rivals} ms would fit "
    "about as well.",
    "Use a target that does not repeat so soon, or more trials.",
)


def measure_tracking(person: Participant, *, keep_all: bool = False, seed: int = 0) -> Measures:
    """Correlograms, latency, gain and error of all of a participant's tracking conditions.

    Trials that the models could be fitted to are screened as for a fit, so that both rest on the
    same frames. Of the others, only those that are too short are left out.
    """
    screened = screen(person.tracking, keep_all) if person.tracking else None
    data = screened.data if screened else person.unmodelled
    if data is None:
        raise UserError("There are no tracking trials to measure. Add the tracking files.")
    trials = list(screened.data.trials if screened else ())
    exclusions = list(screened.exclusions if screened else ())
    for trial in person.unmodelled.trials if person.unmodelled else ():
        known = np.isfinite(trial.response[round(SETTLING * data.frame_rate) :]).sum(axis=0).min()
        if known >= (SHORTEST_TRIAL - SETTLING) * data.frame_rate:
            trials.append(trial)
        else:
            reason = "it has too little response to measure"
            exclusions.append(Exclusion(trial.label, reason, kind="tracking trial{s} too short"))
    if not trials:
        raise UserError(
            f"The trials are too short to measure: each needs {SHORTEST_TRIAL:g} s of recorded "
            f"response, at {data.frame_rate:.4g} frames a second. Check the time column."
        )
    found = measure(replace(data, trials=tuple(trials)), seed)
    checks = (*(screened.checks if screened else ()), *found.checks)
    return replace(found, checks=checks, exclusions=tuple(exclusions))


def measure(data: TrackingData, seed: int = 0) -> Measures:
    """Measure every condition and axis of these trials, leaving nothing out."""
    cells, findings = {}, []
    named: dict[Kind, list[str]] = defaultdict(list)
    for condition in data.conditions:
        trials = [trial for trial in data.trials if trial.condition == condition]
        resampled = resampling(trials, data.frame_rate, seed)
        for axis in data.axes:
            name = f"condition {condition}" + (f" ({axis})" if len(data.axes) > 1 else "")
            cells[condition, axis], rivals = _measure(resampled, data, (condition, axis))
            found = cells[condition, axis]
            for kind in _remarks(found):
                named[kind].append(name)
            if len(rivals) and (latency := found.estimates.get("latency")):
                facts = {"latency": latency.mean, "rivals": [f"{1000 * t:.0f}" for t in rivals]}
                findings.append(AMBIGUOUS(task="tracking", cell=name, **facts))
    remarks: list[Finding] = [
        kind(task="tracking", cells=names if len(names) < len(cells) else ["these data"])
        for kind, names in named.items()
    ]
    return Measures(data, cells, (*remarks, *findings))


def _remarks(found: CellMeasures) -> list[Kind]:
    kinds = [PERIODIC] if found.periodic else [SMOOTH] if found.smooth else []
    if "latency" not in found.estimates:
        kinds.append(NO_PEAK)
    elif "width" not in found.estimates and not found.periodic:
        kinds.append(NO_WIDTH)
    return kinds if "gain" in found.estimates else [*kinds, NO_GAIN]


def _measure(resampled: Resampling, data: TrackingData, cell: Cell) -> tuple[CellMeasures, Floats]:
    """With the other latencies that would fit as well."""
    axis, rate = data.axes.index(cell[1]), data.frame_rate
    targets = [target for target, *_ in resampled.paths(axis)]
    sines = sine_frequencies(targets, rate)
    periodic = len(sines) > 0
    # A frame's first sample is earlier than its samples are on average, which lengthens every lag.
    early = (1 / rate - 1 / (data.sample_rate or rate)) / 2

    lags, curves = correlation.correlograms(resampled, axis)
    lags = lags - early
    smooth = correlation.smoothed(lags, curves)
    peak = correlation.find_peak(smooth)
    is_clear = _is_clear(peak, smooth[1:], resampled.weights.shape[1])
    frequencies, response, coherence = spectra.welch(resampled, axis, peak.latency[0], sines)
    values = {"rms_error": position.rms_error(resampled, axis)}
    if periodic:
        coherence = np.interp(sines, frequencies, coherence) if len(coherence) else sines * np.nan
        frequencies, (response, power) = sines, spectra.at_sines(resampled, axis, sines)
    response = response * np.exp(2j * np.pi * frequencies * early)
    if periodic:
        by_phase = correlation.find_peak(spectra.phase_match(sines, response, power))
        peak = by_phase._replace(height=peak.height, width=np.nan * peak.width)
        values["gain"] = np.abs(response[:, 0])
    else:
        values["gain"] = position.gain(resampled, axis)
    if values["gain"].std() > max(1, abs(values["gain"][0])) / 2:
        del values["gain"]
    if is_clear:
        values |= {"latency": 1000 * peak.latency, "peak": peak.height}
        if np.isfinite(peak.width[0]) and np.isnan(peak.width).mean() < INTERVAL[0]:
            values["width"] = 1000 * np.nan_to_num(peak.width, nan=np.ptp(GRID))

    units = {"latency": "ms", "width": "ms", "rms_error": data.unit}
    estimates = {
        name: Estimate(name, _draws(name, v, resampled), units.get(name, ""), *cell, float(v[0]))
        for name in MEASURES
        if (v := values.get(name)) is not None
    }
    found = CellMeasures(
        estimates,
        lags,
        _band(curves, resampled),
        _frequency_response(frequencies, response, coherence, peak.latency[0], resampled),
        periodic,
        is_smooth(targets),
        0 if resampled.whole_trials else resampled.weights.shape[1],
    )
    return found, peak.rivals


def _is_clear(peak: Peak, draws: Floats, stretches: int) -> bool:
    """Whether the peak stands out from the noise, and has a place within the range searched."""
    # Pooled over all lags, the noise is well known from few stretches, so it is not widened.
    noise = np.sqrt(draws.var(axis=0).mean() * (stretches + 1) / (stretches - 1))
    inside = LATENCIES[0] + 0.005 < peak.latency[0] < LATENCIES[1] - 0.005
    return bool(inside and peak.latency.std() < VAGUE and peak.height[0] > CLEAR * noise)


def _draws(name: str, values: Floats, resampled: Resampling) -> Floats:
    if name in ("width", "rms_error") and values.min() > 0:
        return np.exp(resampled.widened(np.log(values)))
    return resampled.widened(values)


def _band(curves: Floats, resampled: Resampling) -> Band:
    return Band(curves[0].copy(), *np.quantile(resampled.widened(curves), INTERVAL, axis=0))


def _frequency_response(
    frequencies: Floats,
    response: np.ndarray,
    coherence: Floats,
    latency: float,
    resampled: Resampling,
) -> FrequencyResponse:
    """The phase is taken within half a turn of the latency's own, so that it does not wrap."""
    delay = 2 * np.pi * frequencies * latency
    phase = np.angle(response[0] * np.exp(1j * delay)) - delay
    phases = phase + np.angle(response * response[0].conj())
    gain = _band(np.abs(response), resampled)
    gain = gain._replace(low=gain.low.clip(0))
    return FrequencyResponse(frequencies, gain, _band(np.degrees(phases), resampled), coherence)
