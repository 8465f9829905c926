import numpy as np
import pandas as pd
import pytest

import followspot
from followspot import ExpectedObserver, UserError
from followspot.analysis.document.output import write_csv
from followspot.analysis.pilot.scenario import make_scenario

CHOICES = followspot.load_protocol({"conditions": [{"width": 0.3}], "two_ifc": {}})


@pytest.fixture
def fit(tmp_path):
    """The two tables of an analysis in pixels at 120 Hz, as a spreadsheet might save them again."""
    rows = [
        ("01", task, model, condition, sigma * factor, "px", 120, model != "kalman")
        for task, model, factor in [
            ("tracking", "bounded", 1),
            ("tracking", "kalman", 3),
            ("2ifc", "psignifit", 0.5),
        ]
        for condition, sigma in [(11, 4), (17, 8), (25, 16)]
    ]
    columns = "participant task model condition sigma unit frame_rate headline"
    pd.DataFrame(rows, columns=columns.split()).to_csv(
        tmp_path / "thresholds.csv", sep=";", decimal=",", index=False
    )
    values = [("sigma_m", 0.3, "px"), ("sigma_p", 7, "px"), ("c", 0.02, "s^2"), ("lag", 0.25, "s")]
    table = pd.DataFrame(values, columns=["parameter", "mean", "unit"])
    both = pd.concat([table.assign(model="bounded"), table[-1:].assign(model="kalman")])
    both.assign(participant="01").to_csv(tmp_path / "parameters.csv", index=False)
    return tmp_path


def test_an_earlier_fit_is_converted_and_numbers_override_it(fit):
    scenario = make_scenario(
        "standard", ExpectedObserver(fit=fit, arcmin_per_unit=2, parameters={"C": 0.1})
    )
    observer = scenario.observer
    assert (observer.model, scenario.frame_rate, observer.lag) == ("bounded", 120, 0.25)
    assert observer.sigma == {"11": 8, "17": 16, "25": 32}
    assert scenario.choice_sigma == {"11": 4, "17": 8, "25": 16}
    assert observer.parameters == {"sigma_m": 0.6, "sigma_p": 14, "c": 0.1}
    other = ExpectedObserver(fit=fit, arcmin_per_unit=1, model="kalman")
    assert make_scenario("standard", other).observer.sigma["11"] == 12


@pytest.mark.parametrize(
    ("protocol", "options", "message"),
    [
        ("standard", {}, "--arcmin-per-unit"),
        ("standard", {"arcmin_per_unit": 1, "participant": "02"}, "--participant: 01"),
        ("standard", {"arcmin_per_unit": 1, "model": "inertial"}, "bounded, kalman"),
        ("standard", {"arcmin_per_unit": 1, "frame_rate": 60}, "120 Hz"),
        ("smoke", {"arcmin_per_unit": 1}, "no σ for condition 15"),
    ],
)
def test_an_earlier_fit_that_does_not_suit_is_refused(fit, protocol, options, message):
    with pytest.raises(UserError, match=message):
        make_scenario(protocol, ExpectedObserver(fit=fit, **options))


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("design", {"observer": ExpectedObserver(sigma=-3)}, "--sigma must lie"),
        ("design", {"observer": ExpectedObserver(sigma=float("nan"))}, "--sigma must lie"),
        ("design", {"observer": ExpectedObserver(sigma=[3, 4])}, "2 numbers for 3 conditions"),
        ("design", {"observer": ExpectedObserver(parameters={"sigma_m": -1})}, "sigma_m must"),
        ("design", {"observer": ExpectedObserver(parameters={"sigmam": 1})}, "mean 'sigma_m'"),
        ("design", {"observer": ExpectedObserver(model="best")}, "no model 'best'"),
        ("design", {"observer": ExpectedObserver(fit="nowhere")}, "--fit"),
        ("design", {"precision": 20}, "0.2 is ±20%"),
        ("design", {"protocol": CHOICES, "precision": 0.002}, "out of reach.*at best ±"),
        ("design", {"observer": ExpectedObserver(hand="jerkey")}, "mean 'jerky'"),
        ("design", {"observer": ExpectedObserver(hand="jerky", model="kalman")}, "one of them"),
        (
            "design",
            {"observer": ExpectedObserver(hand="jerky", parameters={"c": 1})},
            "hand has no",
        ),
        ("design", {"observer": ExpectedObserver(model="free-hand")}, "give --hand"),
        ("recovery", {"observer": ExpectedObserver(hand="jerky"), "sbc": True}, "own data"),
        ("predict", {"observer": ExpectedObserver(hand="jerky")}, "leave out --hand"),
        ("study", {"change": 0.2}, "--visits 2"),
        ("study", {"covariates": {"Group": 0.1}}, "cannot be called"),
        ("design", {"protocol": "dots-rt"}, "tracking and 2IFC"),
        ("recovery", {"datasets": 3_000_000}, "at most 20,000"),
        ("recovery", {"datasets": 0}, "at least 1"),
        ("recovery", {"trials": [10, 0]}, "--trials"),
        ("recovery", {"trials": 4000}, "fewer --trials"),
        ("recovery", {"seed": -1}, "--seed"),
        ("recovery", {"workers": 0, "datasets": 1}, "--workers"),
        ("models", {"datasets": 5000}, "--datasets 1250"),
        ("predict", {"condition": "12"}, "11, 17, 25"),
        ("study", {"participants": 10**6}, "--participants"),
    ],
)
def test_impossible_requests_are_refused_and_write_nothing(tmp_path, command, options, message):
    with pytest.raises(UserError, match=message):
        getattr(followspot, f"pilot_{command}")(out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_saved_fit_keeps_its_doubts_and_its_labels(fit):
    table = pd.read_csv(fit / "thresholds.csv", sep=";", decimal=",")
    table["note"] = ["slope not constrained" if row == 6 else "" for row in table.index]
    write_csv(table.assign(participant="-a"), fit / "thresholds.csv")
    write_csv(pd.read_csv(fit / "parameters.csv").assign(participant="-a"), fit / "parameters.csv")
    expected = ExpectedObserver(fit=fit, participant="-a", arcmin_per_unit=1)
    assert "in doubt in condition 11." in make_scenario("standard", expected).origin


def test_a_session_is_simulated_from_a_preset_and_a_missing_sigma_is_named(tmp_path):
    protocol = followspot.load_protocol("smoke")
    sigma = {int(condition.label): 10.0 for condition in protocol.conditions}
    with pytest.raises(UserError, match="no sigma for condition 11"):
        followspot.simulate_session(tmp_path, "standard", followspot.SimulatedObserver(sigma))
    assert not any(tmp_path.iterdir())
    followspot.simulate_session(tmp_path, "smoke", followspot.SimulatedObserver(sigma))
    assert followspot.read(tmp_path).participants[0].tracking.conditions == tuple(map(str, sigma))


def test_a_free_hand_fit_gives_sigma_and_an_actor_beside_it_the_hand(fit):
    table = pd.read_csv(fit / "thresholds.csv", sep=";", decimal=",")
    table = table.assign(participant="01", note="")
    table["headline"] = table["task"] == "2ifc"
    free = table[:4].assign(
        model="free-hand",
        condition=[11, 17, 25, "reference"],
        sigma=[2, 6, 15, 0.3],
        headline=[True, True, True, False],
        note=["upper bound", "", "", "reference"],
    )
    expected = ExpectedObserver(fit=fit, arcmin_per_unit=1)
    for rows, model, hand in (
        ([table, free], "bounded", "bounded fit"),
        ([free], "inertial", "typical"),
    ):
        write_csv(pd.concat(rows), fit / "thresholds.csv")
        scenario = make_scenario("standard", expected)
        assert scenario.observer.sigma == {"11": 2, "17": 6, "25": 15}
        assert scenario.observer.model == model
        assert "In condition 11 that was only an upper bound" in scenario.origin
        assert hand in scenario.origin


def test_the_guess_of_sigma_follows_contrast_and_noise():
    def guess(**stimulus):
        given = {"conditions": [{"width": "11 arcmin"}], "two_ifc": {}, "stimulus": stimulus}
        return make_scenario(followspot.load_protocol(given), None).observer.sigma["11"]

    assert guess() == pytest.approx(5, rel=0.01)
    assert guess(contrast=0.16) == pytest.approx(2 * guess())
    assert 0.3 * guess() < guess(noise_contrast=0) < guess(noise_contrast=0.08) < guess()


def test_a_hand_takes_its_settings_and_tracks_the_references():
    expected = ExpectedObserver(hand=" Springy", parameters={"gain": 0.5, "lag": 0.3})
    scenario = make_scenario("standard", expected).with_trials(4)
    assert (scenario.hand.style, scenario.hand.delay) == ("springy", 0.3)
    data = scenario.simulate(seed=0)
    assert data.references == ("reference", "jitter")
    jittered = [trial for trial in data.trials if trial.condition == "jitter"]
    assert len(jittered) == 2
    assert np.std(jittered[0].shown - jittered[0].target) == pytest.approx(20, rel=0.1)
    target, response = (
        np.vstack([getattr(t, n) for t in data.trials])[:, 0] for n in ("target", "response")
    )
    assert np.polyfit(target, response, 1)[0] == pytest.approx(0.5, abs=0.05)
