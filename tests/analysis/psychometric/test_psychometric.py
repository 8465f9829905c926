import numpy as np
import pandas as pd
import pytest
from psignifit import psignifit
from scipy.special import ndtr

from followspot.analysis.core.data import ChoiceData
from followspot.analysis.psychometric.fitting import fit_choices
from followspot.analysis.readers.reading import read
from followspot.base.errors import UserError


def observer(sd, repeats=30, condition="a", levels=(-4, -2, -1, -0.5, 0.5, 1, 2, 4)):
    level = np.repeat(levels, repeats).astype(float)
    right = np.random.default_rng(1).random(len(level)) < ndtr(level / sd)
    return pd.DataFrame({"condition": condition, "level": level, "response": right * 1.0})


def fit(trials, **fields):
    return fit_choices(ChoiceData(trials, "px", **fields))


@pytest.mark.parametrize("repeats", [10, 200])
def test_the_draws_are_plain_psignifits_posterior(repeats):
    result = fit(observer(1.5, repeats))
    curve = result.fits["a"]
    plain = psignifit(curve.counts.to_numpy(), experiment_type="equal asymptote", verbose=False)
    means = plain.parameter_estimate_mean
    assert curve.sd.mean == pytest.approx(means["width"] / 3.2897, rel=0.005)
    assert curve.bias.mean == pytest.approx(means["threshold"], abs=0.01)
    assert curve.lapse.mean == pytest.approx(means["lambda"], abs=0.004)
    # psignifit puts a cell's mass at its centre when it accumulates, which is half a cell low.
    half_cell = np.diff(plain.parameter_values["width"])[0] / 2
    interval = (np.array(plain.confidence_intervals["width"]["0.95"]) + half_cell) / 3.2897
    assert [curve.sd.low, curve.sd.high] == pytest.approx(interval, rel=0.02)
    assert curve.sd.low < 1.5 < curve.sd.high
    assert curve.sigma is None


def test_an_ideal_integrator_gets_its_per_frame_sigma_back():
    rng = np.random.default_rng(0)
    level = np.repeat(np.linspace(-8, 8, 9), 400)
    seen = rng.normal(0, 10, (2, 30, len(level))).mean(axis=1)
    trials = pd.DataFrame({"condition": "a", "level": level, "response": level + seen[1] > seen[0]})
    result = fit_choices(ChoiceData(trials, "px", interval=0.25, frame_rate=60), 120)
    curve = result.fits["a"]
    assert curve.sigma.mean == pytest.approx(10, rel=0.08)
    assert curve.curve(np.array([-20.0, 0, 20])).mean(axis=0) == pytest.approx(
        [0, 0.5, 1], abs=0.04
    )
    assert [check.status for check in result.checks] == ["pass", "pass"]


def test_the_unit_does_not_matter():
    trials = observer(1.5)
    tiny = fit(trials.assign(level=trials["level"] * 1e-9)).fits["a"].sd
    np.testing.assert_allclose(tiny.draws * 1e9, fit(trials).fits["a"].sd.draws, rtol=1e-6)


def test_a_staircases_many_levels_are_pooled():
    levels = np.random.default_rng(0).normal(0, 2, 600)
    curve = fit(observer(1.5, 1, levels=levels), level_range={"a": (-8, 8)}).fits["a"]
    assert (len(curve.counts), curve.counts["n"].sum()) == (60, 600)
    assert curve.sd.low < 1.5 < curve.sd.high


@pytest.mark.parametrize("slips", [0, 1])
def test_a_curve_that_is_steep_for_its_range_is_found(slips):
    """The easy, far offsets of an adaptive run say nothing of the slope, so must not move it."""
    near = observer(0.6, 24, levels=(-1, -0.7, -0.35, 0.35, 0.7, 1))
    far = observer(0.6, 3, levels=(-22, -16, -11, 11, 16, 22))
    far.loc[6 : 5 + slips, "response"] = 1.0
    wide = fit(pd.concat([near, far]), level_range={"a": (-22, 22)}).fits["a"].sd
    plain = fit(pd.concat([near, far.assign(level=far["level"] / 5)])).fits["a"].sd
    assert wide.median == pytest.approx(plain.median, rel=0.05)


def test_slopes_that_the_offsets_cannot_constrain_are_flagged():
    sds = {"steep": 0.01, "fine": 1.5, "shallow": 8, "blind": 1e9}
    result = fit(pd.concat([observer(sd, 40, name) for name, sd in sds.items()]))
    assert {name: curve.constrained for name, curve in result.fits.items()} == {
        "fine": True,
        "shallow": False,
        "steep": False,
    }
    assert [check.remedy[:15] for check in result.checks[:2]] == [
        "Add trials; if ",
        "Add offsets bel",
    ]
    assert result.exclusions[0].what == "2IFC condition blind"


def test_trials_with_a_sure_option_are_left_out():
    trials = observer(1.5).assign(sure_offered=[0, 1] * 120)
    assert fit(trials).fits["a"].counts["n"].sum() == 120


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(level=t["level"].abs()), "no sign"),
        (lambda t: t.assign(level=-t["level"]), "falls"),
        (lambda t: t.assign(response=1.0), "is the same"),
        (lambda t: t.assign(response=(t["response"] == (t["level"] > 0)) * 1.0), "do not rise"),
        (lambda t: pd.concat([t, t.assign(condition="b", level=-t["level"])]), "condition b falls"),
    ],
)
def test_wrongly_coded_trials_are_refused(change, message):
    with pytest.raises(UserError, match=message):
        fit(change(observer(1.5)))


def test_the_public_2ifc_files(samples):
    columns = {"level": "offset", "response": "key_resp.keys", "condition": "blobWidth"}
    (person,) = read(samples / "data/psychopy-2ifc", columns=columns).participants
    sds = [curve.sd.mean for curve in fit_choices(person.choices).fits.values()]
    assert sds == pytest.approx([0.0074, 0.0062, 0.0073, 0.0132], rel=0.015)
