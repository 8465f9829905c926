import numpy as np
import pytest
from scipy.stats import ttest_ind

from followspot import ExpectedObserver, load_protocol, pilot_design, pilot_recovery
from followspot.analysis.pilot.choice_precision import adaptive_counts, psychometric_sd
from followspot.analysis.pilot.precision import Forecast
from followspot.analysis.pilot.recommendation import as_toml
from followspot.analysis.pilot.scenario import make_scenario
from followspot.analysis.simulation.session import choice_trials
from followspot.analysis.tracking.measures.measuring import measure
from followspot.experiments.schema.protocol import Protocol


def protocol_with(**sections):
    return Protocol.model_validate({"conditions": [{"width": "17 arcmin"}], **sections})


def test_the_command_writes_a_protocol_that_reaches_the_precision(tmp_path, followspot_cli):
    done = followspot_cli(
        "pilot", "design", "--sigma", "6,12,24", "--precision", 0.25, "--out", tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert "protocol.toml" in done.stdout
    protocol = load_protocol(tmp_path / "protocol.toml")
    assert [condition.label for condition in protocol.conditions] == ["11", "17", "25"]
    scenario = make_scenario(protocol, ExpectedObserver([6, 12, 24]))
    for task in ("tracking", "2ifc"):
        forecast = Forecast(scenario, task, 1, 0)
        assert forecast.precision(forecast.planned).max() <= 0.25
        assert forecast.precision(int(0.8 * forecast.planned)).max() > 0.25
    assert "Recommended" in (tmp_path / "report.html").read_text()


def test_a_mistake_is_one_line(tmp_path, followspot_cli):
    done = followspot_cli("pilot", "recovery", "--parameter", "sigma_m=-1", "--out", tmp_path)
    assert done.returncode == 1
    assert done.stderr.strip() == "followspot: sigma_m must lie between 0 and 10000, not -1.0."


def test_the_tracking_forecast_matches_fits():
    protocol, observer = protocol_with(tracking={}), ExpectedObserver(15, "bounded", {"c": 0.01})
    forecast = Forecast(make_scenario(protocol, observer), "tracking", 1, 0).precision(10)
    fitted = pilot_recovery(protocol, observer, datasets=12, quick=True, workers=1).statistics
    assert forecast[0] == pytest.approx(fitted["median_half_width"][0], rel=0.2)


def test_the_adaptive_procedure_places_offsets_as_the_forecast_assumes():
    scenario = make_scenario(protocol_with(two_ifc={"trials": 120}), None)
    levels = np.array(scenario.protocol.adaptive_grids["17"])
    counts = adaptive_counts(levels, psychometric_sd(scenario, "17"), 120, 0.1)
    shown = [
        t.level
        for s in range(3)
        for t in choice_trials(scenario.protocol, scenario.observer, 15, s)
    ]
    assert counts.sum() == pytest.approx(120)
    assert np.log(np.abs(shown)).mean() == pytest.approx(
        counts @ np.log(np.abs(levels)) / 120, abs=0.3
    )


def test_the_group_size_has_the_stated_power():
    forecast = Forecast(make_scenario(protocol_with(tracking={}), None), "tracking", 1, 0)
    size = int(forecast.power("17", 0.3, 0.25)["group_size_needed"])
    sd = np.sqrt(0.25**2 + forecast.uncertainty(10).actual[0, 0])
    first, second = np.random.default_rng(0).normal(0, sd, (2, size, 5000))
    assert 0.78 < np.mean(ttest_ind(first, second + np.log(1.3)).pvalue < 0.05) < 0.85


def test_the_needed_trials_have_the_stated_power():
    def power(trials):
        scenario = make_scenario(protocol_with(tracking={"trials": trials}), None)
        return Forecast(scenario, "tracking", 1, 0).power("17", 0.2, 0.25)

    assert power(int(power(10)["trials_needed"]))["power"] == pytest.approx(0.8, abs=0.04)


def test_trials_that_vary_more_need_more_of_them():
    protocol = protocol_with(tracking={})
    plain, wide = (pilot_design(protocol, widening=k, precision=0.15) for k in (1, 2))
    assert 3 < wide.table["trials_needed"][0] / plain.table["trials_needed"][0] < 4.5
    assert plain.caveat
    assert not wide.caveat


def test_a_task_that_cannot_reach_the_precision_is_named():
    design = pilot_design(protocol_with(tracking={}, two_ifc={}), precision=0.05)
    assert design.recommended.two_ifc.trials == 160
    assert "In 2IFC, ±5% is out of reach for condition 17" in design.summary()


@pytest.mark.parametrize(
    "sections", [{"two_ifc": {"method": "constant"}}, "gaze", "bonnen2017", "smoke"]
)
def test_other_protocols_get_a_valid_recommendation(tmp_path, sections):
    given = load_protocol(sections) if isinstance(sections, str) else protocol_with(**sections)
    recommended = pilot_design(given, precision=0.3).recommended
    (tmp_path / "p.toml").write_text(as_toml(recommended))
    assert load_protocol(tmp_path / "p.toml") == recommended
    assert recommended.stimulus == given.stimulus


def test_the_trials_planned_for_a_latency_difference_give_its_precision():
    protocol = protocol_with(tracking={"duration": 10})
    design = pilot_design(protocol, ExpectedObserver(4), precision=0.9, latency=7)
    assert design.recommended.tracking.trials == design.latency["trials_needed"].item() > 12
    scenario = make_scenario(design.recommended, ExpectedObserver(4))
    latencies = [measure(scenario.simulate(seed)).of("latency")["17", "x"] for seed in range(30)]
    assert 1.96 * np.sqrt(2) * np.std([e.mean for e in latencies]) == pytest.approx(7, rel=0.3)
