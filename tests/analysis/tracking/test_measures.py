"""The measures against plain calculations, closed forms and real data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter1d

from followspot.analysis.core.data import TrackingData, Trial
from followspot.analysis.core.motion import sine_frequencies
from followspot.analysis.tracking.measures import measuring
from followspot.analysis.tracking.measures.measuring import measure

TIME = np.arange(1200) / 60


def measured(target, response, rate=60, conditions=None):
    conditions = ["a"] * len(target) if conditions is None else map(str, conditions)
    rows = zip(target, response, conditions, strict=True)
    trials = tuple(Trial(t[:, None] * 1.0, r[:, None] * 1.0, c, "") for t, r, c in rows)
    return measure(TrackingData(trials, rate, "px"))


def values(measures, condition="a"):
    return {name: e.mean for name, e in measures.cells[condition, "x"].estimates.items()}


def walks(trials=20, frames=1200, seed=0):
    return np.random.default_rng(seed).normal(size=(trials, frames)).cumsum(axis=1)


def blurred(target, latency, sd=0.06, rate=60):
    """An observer whose impulse response is a Gaussian, so its width is 2.355 SDs."""
    kernel = np.exp(-(((np.arange(2 * rate) / rate - latency) / sd) ** 2) / 2)
    return signal.lfilter(kernel / kernel.sum(), 1, target - target[:, :1]) + target[:, :1]


def test_a_correlogram_is_the_plain_correlation_of_the_known_steps():
    target, rng = walks(3, 500), np.random.default_rng(1)
    response = blurred(target, 0.3) + rng.normal(size=target.shape)
    response[rng.random(target.shape) < 0.1] = np.nan
    cell = measured(target, response).cells["a", "x"]
    for lag in (-30, -1, 0, 18, 120):
        x, y = np.array(
            [
                (t[i - lag] - t[i - lag - 1], r[i] - r[i - 1])
                for t, r in zip(target, response, strict=True)
                for i in range(60, 500)
                if 0 < i - lag < 500 and np.isfinite(r[i] - r[i - 1])
            ]
        ).T
        assert cell.lags[lag + 30] == pytest.approx(lag / 60)
        assert cell.correlogram.value[lag + 30] == pytest.approx(x @ y / np.sqrt(x @ x * (y @ y)))
    error = np.sqrt(np.nanmean((response - target)[:, 60:] ** 2))
    assert cell.estimates["rms_error"].mean == pytest.approx(error)


@settings(max_examples=8)
@given(st.floats(0.25, 0.7), st.floats(0.5, 1.3), st.sampled_from([30, 60, 144]))
def test_a_known_impulse_response_is_recovered_well_below_a_frame(latency, gain, rate):
    target = walks(40, 20 * rate)
    found = values(measured(target, gain * blurred(target, latency, rate=rate) + 7, rate))
    assert found["latency"] == pytest.approx(1000 * latency, abs=1.5)
    assert found["width"] == pytest.approx(2355 * 0.06, rel=0.05)
    assert found["gain"] == pytest.approx(gain, rel=0.005)
    assert found["peak"] == pytest.approx((np.sqrt(np.pi) * 0.06 * rate) ** -0.5, rel=0.05)


def test_the_frequency_response_is_the_filters_and_the_coherence_is_scipys():
    target, rng = walks(), np.random.default_rng(1)
    numerator, denominator = np.r_[np.zeros(12), 0.15], [1, -0.85]
    response = signal.lfilter(numerator, denominator, target)
    response += 0.15 * rng.normal(size=target.shape).cumsum(axis=1)
    hz, gain, phase, coherence = measured(target, response).cells["a", "x"].frequency_response
    true = signal.freqz(numerator, denominator, hz, fs=60)[1]
    np.testing.assert_allclose(gain.value, np.abs(true), atol=0.04)
    np.testing.assert_allclose(phase.value, np.degrees(np.unwrap(np.angle(true))), atol=6)
    steps = np.diff(target)[:, 60:-14].ravel(), np.diff(response)[:, 74:].ravel()
    theirs = np.interp(hz, *signal.coherence(*steps, fs=60, nperseg=480))
    np.testing.assert_allclose(coherence, theirs, atol=0.06)


@pytest.mark.parametrize(("trials", "frames"), [(16, 400), (2, 3000)])
def test_intervals_are_as_wide_as_the_estimates_vary(trials, frames, monkeypatch):
    monkeypatch.setattr("followspot.analysis.tracking.measures.resampling.DRAWS", 200)
    target = walks(40 * trials, frames)
    response = blurred(target + 3 * np.random.default_rng(1).normal(size=target.shape), 0.3)
    found = measured(target, response, conditions=np.arange(len(target)) % 40)
    assert all(bool(cell.stretches) == (trials == 2) for cell in found.cells.values())
    for name in measuring.MEASURES:
        estimates = found.of(name).values()
        claimed = np.mean([e.draws.std() for e in estimates])
        assert 0.8 < claimed / np.std([e.mean for e in estimates]) < 1.5, name


def test_conditions_that_replay_their_targets_are_resampled_in_pairs():
    target = np.tile(walks(12), (2, 1))
    response = np.r_[blurred(target[:12], 0.3), blurred(target[:12], 0.31)]
    a, b = measured(target, response, conditions="a" * 12 + "b" * 12).of("rms_error").values()
    assert (a.draws - b.draws).std() < a.draws.std() / 5


def test_one_path_in_every_trial_still_has_an_interval():
    target = np.tile(walks(1), (12, 1))
    response = blurred(target + 3 * np.random.default_rng(1).normal(size=target.shape), 0.3)
    assert measured(target, response).of("latency")["a", "x"].draws.std() > 0.5


def test_a_response_to_something_else_has_no_latency():
    found = measured(walks(), blurred(walks(seed=1), 0.3))
    assert set(values(found)) == {"gain", "rms_error"}
    assert [check.kind for check in found.checks] == [measuring.NO_PEAK]


@pytest.mark.parametrize("seed", range(4))
def test_three_short_trials_show_a_sharp_peak_and_invent_none(seed):
    target, other = walks(3, 360, seed), walks(3, 360, seed + 10)
    noise = np.random.default_rng(seed + 20).normal(0, 3, target.shape)
    follows, ignores = (
        values(measured(target, signal.lfilter([0] * 12 + [0.3], [1, -0.7], seen + noise)))
        for seen in (target, other)
    )
    assert follows["latency"] == pytest.approx(205, abs=15)
    assert "latency" not in ignores


def test_a_walk_in_velocity_has_a_latency_but_no_width():
    target = walks().cumsum(axis=1) / 30
    found = measured(target, blurred(target, 0.304))
    assert values(found)["latency"] == pytest.approx(304, abs=4)
    assert [check.kind for check in found.checks] == [measuring.SMOOTH, measuring.NO_WIDTH]


@pytest.mark.parametrize(
    ("hz", "delay", "ambiguous"),
    [((0.15, 0.35, 0.85, 1.3), 0.287, False), ((0.3,), -0.05, False), ((1.25,), 0.25, True)],
)
def test_a_periodic_target_gives_its_latency_by_phase(hz, delay, ambiguous):
    rng = np.random.default_rng(0)
    phases = rng.uniform(0, 7, (len(hz), 6, 1))

    def path(time):
        return sum(np.sin(2 * np.pi * f * time + p) / f for f, p in zip(hz, phases, strict=True))

    found = measured(path(TIME), 0.7 * path(TIME - delay) + rng.normal(0, 0.02, (6, 1200)))
    np.testing.assert_allclose(found.cells["a", "x"].frequency_response.frequencies, hz, atol=0.003)
    assert values(found)["latency"] == pytest.approx(1000 * delay, abs=2)
    assert values(found)["gain"] == pytest.approx(0.7, abs=0.01)
    assert "width" not in values(found)
    rivals = [c.facts["rivals"] for c in found.checks if c.kind == measuring.AMBIGUOUS]
    assert rivals == ([["1050"]] if ambiguous else [])


@pytest.mark.parametrize("trials", [1, 8])
@pytest.mark.parametrize("sd", [2, 8, 20])
def test_smooth_noise_is_not_taken_for_sines(trials, sd):
    paths = gaussian_filter1d(walks(trials, 1600), sd)[:, 200:-200]
    assert not len(sine_frequencies(list(paths), 60))


def test_bonnens_observer_is_later_for_wider_blobs_and_half_a_frame_shows(samples):
    data = loadmat(samples / "data/bonnen2015/data.mat")
    target, response, widths = data["target"], data["response"] * 1.0, data["sigma"].ravel()
    later = (response + np.c_[response[:, :1], response[:, :-1]]) / 2
    before, after = (
        np.array([e.mean for e in measured(target, each, conditions=widths).of("latency").values()])
        for each in (response, later)
    )
    assert (np.diff(before) > 0).all()
    assert before[[0, -1]] == pytest.approx([300, 490], abs=15)
    np.testing.assert_allclose(after - before, 1000 / 120, atol=1.5)
