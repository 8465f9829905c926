"""Reports, delays and deadlines: against quadrature, SciPy, the simulator and other observers."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import lognorm, mannwhitneyu, norm

from followspot.analysis.confidence.behaviour import Behaviour
from followspot.analysis.confidence.delay import delay_below, response_times
from followspot.analysis.confidence.design import Design
from followspot.analysis.confidence.likelihood import Likelihood
from followspot.analysis.confidence.observer import DecisionTask, Observer
from followspot.analysis.confidence.pipeline import fit_confidence
from followspot.analysis.confidence.reports import Reports
from followspot.analysis.confidence.settings import ObserverSettings
from followspot.analysis.confidence.simulation import simulate_decisions
from followspot.analysis.confidence.summaries import roc_area
from followspot.analysis.core.data import LATE, DecisionData

STRENGTHS = (0.0, 0.05, 0.15, 0.4)
TIMED = DecisionTask(STRENGTHS, horizon=2.0, step=0.04)
FIXED = DecisionTask(STRENGTHS, durations=(0.12, 0.24, 0.48, 0.8), step=0.04)
QUICK = {"step": 0.04, "horizon": 2.0}
RICH = Observer(
    10, 0.25, bias=0.3, offset=-0.2, lapse=0.02, non_decision=0.4, non_decision_sd=0.1,
    non_decision_skew=0.6, late_evidence=0.15, cue=1.0, report_noise=0.04,
    criteria=(0.55, 0.75, 0.92),
)  # fmt: skip


def test_a_single_look_agrees_with_quadrature_over_both_looks_and_the_cue():
    observer = replace(RICH, sensitivity=5, late_evidence=0.5, offset=0)
    task = DecisionTask(STRENGTHS, durations=(1.0,), step=1.0)
    table = Reports(Behaviour(observer, task), observer).ratings(observer.criteria, 0.04)
    first, second, cue = np.meshgrid(
        np.linspace(-7, 7, 500), np.linspace(-4, 5, 60), np.linspace(-4, 6, 30), sparse=True
    )

    def density(drift, late=True):
        shown = norm.pdf(cue, 12 * np.tanh(abs(drift) / 12)) * norm.pdf(second, drift / 2, 0.5**0.5)
        return norm.pdf(first, drift) * (shown if late else 1)

    def belief(late):
        right, left = (sum(density(side * d, late) for d in (0.25, 0.75, 2)) for side in (1, -1))
        return expit(np.log(right / left) + 0.3)

    right = belief(late=False) > 0.5
    sure = np.where(right, belief(late=True), 1 - belief(late=True))
    above = [expit((sure - each) / (0.04 * 3**0.5 / np.pi)) for each in observer.criteria]
    for row, strength in enumerate(task.signed_strengths):
        weights = density(5 * strength) / density(5 * strength).sum()
        for side, chosen in enumerate((~right, right)):
            expected = -np.diff([(weights * chosen * each).sum() for each in (1, *above, 0)])
            assert table[:, 0, row, 0, side] == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("task", [TIMED, FIXED])
def test_the_chance_of_each_report_is_the_simulators(task):
    observer = replace(RICH, lapse=0.0)
    table = Reports(Behaviour(observer, task), observer).ratings(observer.criteria, 0.04)
    expected = np.einsum(
        "rstc,t->src", table[:, 0], np.ones(task.steps) if task.timed else task.endings
    )
    trials = simulate_decisions(observer, task, 160_000)
    counts = pd.crosstab(trials["strength"], [trials["confidence"], trials["choice"]])
    found = counts.div(counts.sum(axis=1), axis=0).to_numpy().reshape(expected.shape)
    assert found == pytest.approx(expected, abs=0.016)


def test_the_delay_is_a_log_normal_with_that_mean_and_sd():
    spread = lognorm(0.6).std()
    peer = lognorm(0.6, 0.4 - 0.1 * lognorm(0.6).mean() / spread, 0.1 / spread)
    assert (peer.mean(), peer.std()) == pytest.approx((0.4, 0.1))
    times = np.linspace(0, 2, 50)
    assert delay_below(RICH, times) == pytest.approx(peer.cdf(times), abs=1e-9)


@pytest.mark.parametrize("skew", [0, 1.3])
def test_the_joint_density_in_seconds_sums_to_one(skew):
    """This is what lets its likelihood be compared with another program's."""
    times = response_times(TIMED, 1.9)[1:]
    cells = pd.MultiIndex.from_product([[0.4], [0, 1], times, [1, 2, 3, 4]])
    trials = cells.to_frame(index=False, name=["strength", "response", "rt", "confidence"])
    others = trials[:3].assign(strength=STRENGTHS[:3])
    settings = ObserverSettings(**QUICK)
    design = Design.of(DecisionData("", "", pd.concat([others, trials])), settings)
    observer = replace(RICH, non_decision_sd=0.02, non_decision_skew=skew, lapse=0.1)
    total = np.exp(Likelihood(design, settings).of(observer))[3:].sum() * times[0]
    assert total == pytest.approx(1 - 0.1 * (2 - times[-1]) / 2, abs=0.002)


def test_trials_that_timed_out_are_censored():
    trials = simulate_decisions(Observer(9, 0.08), replace(TIMED, horizon=3.0), 3000, seed=4)
    late = trials["rt"] > 1.2
    cut = trials.drop(columns="correct").assign(confidence=trials["confidence"].round(1))
    cut.loc[late, ["choice", "rt", "confidence"]] = np.nan
    settings = {"step": 0.04, "horizon": 3.0, "models": ["pomdp"]}
    fit = fit_confidence(cut, **settings).fits[0]
    assert late.mean() > 0.1 and (fit.trials["response"] == LATE).sum() == late.sum()
    assert fit["cost"].median == pytest.approx(0.08, rel=0.1) and fit.errors["rt"] < 0.02
    dropped = fit_confidence(cut.dropna(), **settings).fits[0]
    assert dropped["cost"].low > 0.1
    assert len(fit.plot_time().axes) == 2


def test_trials_missed_at_random_are_no_deadline():
    rng = np.random.default_rng(0)
    trials = pd.DataFrame({"strength": 0.1, "response": 1, "rt": 0.3 + rng.exponential(0.5, 600)})
    trials.loc[:59, ["response", "rt"]] = LATE, np.nan
    design = Design.of(DecisionData("", "", trials), ObserverSettings())
    assert design.deadline == np.inf and design.notes[0].status == "warn"
    assert Design.of(DecisionData("", "", trials), ObserverSettings(deadline=5)).deadline == 5


@pytest.fixture(scope="module")
def cued():
    trials = simulate_decisions(RICH, TIMED, 2500, seed=7)
    return trials, fit_confidence(trials, models=["noisy-report", "strength-cue"], **QUICK)


def test_the_generating_model_leads_and_is_recovered(cued):
    _, result = cued
    assert list(result.models.query("leads")["model"]) == ["strength-cue"]
    assert list(result.models["parameters"]) == [10, 12, 15]
    fit = result.fits[0]
    truth = vars(RICH) | {"criterion_2": 0.55, "criterion_3": 0.75, "criterion_4": 0.92}
    for each in fit.estimates:
        assert np.quantile(each.draws, 0.001) < truth[each.name] < np.quantile(each.draws, 0.999)
    assert not [check for check in fit.checks if "size" in check.facts]


def test_the_papers_prediction_stays_and_its_misses_are_named(cued):
    trials, result = cued
    paper = fit_confidence(trials, models=["pomdp"], **QUICK)
    predicted = result.table["confidence_predicted"].to_numpy()
    assert predicted == pytest.approx(paper.table["confidence_model"], abs=0.01)
    checks = {check.name: check for check in paper.fits[0].checks}
    for name in ("strength", "accuracy", "time"):
        assert checks[f"Confidence by {name}"].status == "warn"
    assert "--parameter" not in checks["Confidence by time"].remedy


def test_the_type_2_area_is_the_rank_statistic(cued):
    _, result = cued
    trials = result.fits[0].trials
    right, wrong = (trials["confidence"][trials["correct"] == each] for each in (1, 0))
    expected = mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
    assert roc_area(result.fits[0].roc) == pytest.approx(expected)
    assert roc_area(result.fits[0].roc, "_model") == pytest.approx(expected, abs=0.025)


def test_a_check_advises_the_parameter_that_would_help():
    observer = Observer(30, 0.25, exponent=1.8)
    trials = simulate_decisions(observer, TIMED, 3000, seed=6).drop(columns="confidence")
    (match,) = (c for c in fit_confidence(trials, **QUICK).fits[0].checks if c.name == "Match")
    assert "exponent=free" in match.remedy and "cost_growth" not in match.remedy


def test_a_real_participant_is_fitted_better_than_by_dynwev(samples):
    trials = pd.read_csv(samples / "data/confidence/hellmann2023_masking.csv")
    theirs = json.loads((samples / "reference/hellmann2023.json").read_text())["masking"]["4"]
    fit = fit_confidence(trials.query("participant == 4"), models=["free-drift"], step=0.06).fits[0]
    ours = fit.models[fit.lead]
    assert (ours.trials, ours.parameters) == (theirs["dynWEV"]["trials"], 16)
    assert ours.bic < theirs["dynWEV"]["bic"]
    assert fit.errors["confidence"] < theirs["dynWEV"]["mean_rating_rmse"]
