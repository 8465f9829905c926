"""The spectra against long simulations and closed forms."""

import numpy as np
import pytest

from followspot.analysis.pilot.predictive import pilot_predict
from followspot.analysis.pilot.scenario import ExpectedObserver, make_scenario
from followspot.analysis.pilot.spectra import spectra_of


def simulated(scenario, trials=40):
    """Targets and responses along x, (trials, frames), past the start."""
    data = scenario.with_trials(trials).simulate(seed=1)
    return (np.array([getattr(t, n)[120:, 0] for t in data.trials]) for n in ("target", "response"))


@pytest.mark.parametrize(
    ("protocol", "model", "rate"),
    [("standard", "inertial", 60), ("standard", "subjective", 120), ("gaze", "bounded", 60)],
)
def test_variances_and_correlogram_match_a_simulation(protocol, model, rate):
    observer = ExpectedObserver(sigma=9, model=model, frame_rate=rate)
    scenario = make_scenario(protocol, observer).only("17")
    target, response = simulated(scenario)
    spectra = spectra_of(scenario, "17")
    assert spectra.error_variance == pytest.approx(np.var(target - response), rel=0.12)
    assert spectra.step_variance == pytest.approx(np.var(np.diff(response)), rel=0.06)
    assert spectra.target_step == pytest.approx(np.std(np.diff(target)), rel=0.04)
    lags = np.array([1, 12, 20, 30, 50])
    steps, answers = np.diff(target), np.diff(response)
    measured = [np.corrcoef(steps[:, :-k].ravel(), answers[:, k:].ravel())[0, 1] for k in lags]
    assert spectra.correlogram(lags) == pytest.approx(measured, abs=0.025)


def test_the_kalman_error_is_the_riccati_solution():
    plain = {"lag": 0, "pixel": 0}
    scenario = make_scenario("standard", ExpectedObserver(20, "kalman", plain))
    q, r = scenario.protocol.tracking.step_sd**2 * 60, 20**2
    expected = (np.sqrt(q**2 + 4 * q * r) - q) / 2
    assert spectra_of(scenario, "11").error_variance == pytest.approx(expected, rel=1e-4)


def test_predictions_and_the_trade_off(tmp_path):
    result = pilot_predict(draws=8, out=tmp_path)
    assert len(result.draws) == 5 * 9
    assert result.draws.query("draw == 0")["sigma"].nunique() == 1
    assert result.draws["sigma_s"].max() <= 3 * 1.32
    for _, curve in result.trade_off.groupby(["sigma", "sigma_m"]):
        assert curve["squared_error"].is_monotonic_increasing
        assert curve["effort"].is_monotonic_decreasing
    # The controller minimises error + c effort, so the curve's slope is -c.
    slope = np.diff(curve["squared_error"]) / np.diff(curve["effort"])
    costs = curve["c"].to_numpy()
    assert -slope == pytest.approx(np.sqrt(costs[1:] * costs[:-1]), rel=0.05)
    assert (tmp_path / "figures" / "behaviour.png").exists()
