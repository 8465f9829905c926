"""The study's model against statsmodels, pingouin, and likelihoods that are known exactly."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from followspot.analysis.core.estimate import Estimate
from followspot.analysis.population.layout import Visit
from followspot.analysis.population.model import fit_population
from followspot.analysis.population.reliability import reliability

with warnings.catch_warnings(action="ignore"):
    import pingouin
    import statsmodels.formula.api as smf

Z = stats.norm.ppf((np.arange(400) + 0.5) / 400)
GROUPS = {"group": ("A", "B")}


def value(log, error=1e-3, rng=None):
    return Estimate("sigma", np.exp(log + error * (rng.permutation(Z) if rng else Z)))


def table(people=24, conditions="abc", sessions="12", seed=0):
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        group, age, own = "AB"[person % 3 == 0], rng.uniform(20, 70), rng.normal(0, 0.3)
        by_condition = own + np.arange(len(conditions)) + rng.normal(0, 0.15, len(conditions))
        for session in sessions:
            shift = 0.3 * (group == "B") + 0.01 * age - 0.1 * int(session) + rng.normal(0, 0.1)
            for condition, log in zip(conditions, by_condition + shift, strict=True):
                rows.append((str(person), group, age, session, condition, log + rng.normal(0, 0.1)))
    return pd.DataFrame(rows, columns=["person", "group", "age", "session", "condition", "y"])


def visits(rows):
    rng = np.random.default_rng(0)
    return [
        Visit(
            person,
            {row.condition: value(row.y, rng=rng) for row in own.itertuples()},
            own[["group", "age"]].iloc[0].to_dict(),
            session,
        )
        for (person, session), own in rows.groupby(["person", "session"])
    ]


def logs(effect):
    return np.log([effect.value, effect.low, effect.high])


def test_one_condition_gives_least_squares_with_its_t_intervals():
    rows = table(12, "a", "1")
    fitted = fit_population(visits(rows), GROUPS, ["age"])
    theirs = smf.ols("y ~ group + age", rows).fit()
    for ours, name in ((("group", "B"), "group[T.B]"), (("age",), "age")):
        expected = [theirs.params[name], *theirs.conf_int().loc[name]]
        assert logs(fitted.effect(*ours)) == pytest.approx(expected, rel=2e-3)


def test_missing_visits_give_statsmodels_mixed_model():
    rows = table(30, "a").drop([1, 6, 11, 20, 33])
    fitted = fit_population(visits(rows), GROUPS, ["age"])
    theirs = smf.mixedlm("y ~ group * session + age", rows, groups="person").fit()
    pairs = (("age",), "age"), (("group:session", "B:2"), "group[T.B]:session[T.2]")
    for ours, name in pairs:
        assert fitted.effect(*ours).centre == pytest.approx(theirs.params[name], rel=2e-3)
        assert fitted.effect(*ours).error == pytest.approx(theirs.bse[name], rel=0.02)
    total = theirs.cov_re.iloc[0, 0] + theirs.scale
    assert fitted.spread("a") == pytest.approx(np.sqrt(total), rel=0.01)


def test_effects_over_conditions_and_sessions_give_the_tests_on_peoples_own_contrasts():
    rows = table()
    fitted = fit_population(visits(rows), GROUPS)
    wide = rows.pivot(index=["person", "group"], columns=["session", "condition"], values="y")
    by_condition = wide.T.groupby("condition").mean().T
    change = (wide["2"] - wide["1"]).mean(axis=1)
    contrasts = {
        ("group", "B"): wide.mean(axis=1),
        ("group", "B", "c"): by_condition["c"],
        ("group:condition", "B", "c"): by_condition["c"] - by_condition["a"],
        ("group:session", "B:2"): change,
    }
    for ours, each in contrasts.items():
        theirs = smf.ols("y ~ group", each.rename("y").reset_index()).fit()
        effect, (low, high) = fitted.effect(*ours), theirs.conf_int().iloc[1]
        assert effect.centre == pytest.approx(theirs.params.iloc[1], abs=1e-4)
        # One condition's variance is partly that of the person, which the others bear on too.
        assert np.ptp(logs(effect)) == pytest.approx(high - low, rel=0.2 if ours[2:] else 0.05)
    evenly = change.groupby("group").mean().mean()
    assert fitted.effect("session", "2").centre == pytest.approx(evenly, abs=1e-4)


@pytest.mark.parametrize("sessions", ["12", "123"])
def test_the_icc_and_its_interval_are_pingouins(sessions, monkeypatch):
    monkeypatch.delitem(pingouin.options, "round.column.CI95", raising=False)
    rows = table(15, "a", sessions)
    ours = reliability(rows.pivot(index="person", columns="session", values="y"))
    theirs = pingouin.intraclass_corr(rows, "person", "session", "y").iloc[1]
    assert [ours.icc, ours.low, ours.high] == pytest.approx([theirs["ICC"], *theirs["CI95"]], 1e-4)
    within = smf.ols("y ~ person", rows).fit().mse_resid
    assert ours.repeatability == pytest.approx(2.772 * np.sqrt(within), rel=1e-3)


def test_a_rare_third_session_does_not_cost_the_icc_its_people():
    wide = table(10, "a", "123").pivot(index="person", columns="session", values="y")
    wide.iloc[3:, 2] = np.nan
    assert reliability(wide).values.shape == (10, 2)
    assert reliability(wide[:2]) is None


def near_zero(measured, error, rng):
    """As the free-hand model gives it: sigma squared has a normal error, and the prior is flat."""
    grid = np.linspace(1e-3, 15, 3000)
    weight = np.cumsum(stats.norm.pdf(grid**2, measured, error))
    draws = np.interp(rng.random(3000), weight / weight[-1], grid)
    low, median = np.quantile(draws, [0.025, 0.5])
    return Estimate("sigma", draws, bound="upper" if low < median / 3 else "")


def test_bounds_count_as_their_exact_likelihood_says_where_dropping_them_is_biased():
    rng = np.random.default_rng(0)
    measured = np.exp(2 * rng.normal(np.log(2), 0.4, 80)) + rng.normal(0, 1.5, 80)
    values = [near_zero(each, 1.5, rng) for each in measured]
    ours = fit_population([Visit(str(i), {"a": e}) for i, e in enumerate(values)]).mean("a")

    def misfit(p):
        squares = np.exp(2 * (p[0] + p[1] * Z))
        return -np.log(stats.norm.pdf(measured[:, None], squares, 1.5).mean(axis=1)).sum()

    exact = optimize.minimize(misfit, [0.5, 0.3])
    assert ours.centre == pytest.approx(exact.x[0], abs=0.03)
    assert ours.error == pytest.approx(np.sqrt(exact.hess_inv[0, 0]), rel=0.25)
    kept = [np.log(each.mean) for each in values if not each.bound]
    assert len(kept) < 50 and np.mean(kept) > ours.centre + 0.2


def test_a_group_that_cannot_be_told_from_zero_gives_bounds_and_claims_nothing():
    rng = np.random.default_rng(1)
    people = [
        Visit(
            str(i),
            {"a": near_zero(0, 1 + 8 * (i % 2), rng), "b": value(rng.normal(2, 0.2), 0.05)},
            {"group": "AB"[i % 2]},
        )
        for i in range(12)
    ]
    fitted = fit_population(people, GROUPS)
    assert fitted.mean("a").low == 0 and fitted.effect("group", "B", "a").side() == 0
    assert fitted.effect("group", "B").over == ("b",)
    assert fitted.effect("condition", "b").high == np.inf


def test_many_bounds_that_lean_the_same_way_are_still_a_bound():
    rng = np.random.default_rng(2)
    values = [near_zero(1.3, 1, rng) for _ in range(20)]
    assert all(each.bound for each in values)
    assert (
        fit_population([Visit(str(i), {"a": e}) for i, e in enumerate(values)]).mean("a").low == 0
    )


def test_what_the_design_cannot_give_is_absent():
    rows = table(12, "ab")
    rows = rows[(rows["group"] == "B") | (rows["session"] == "1")]
    fitted = fit_population(visits(rows), GROUPS)
    assert fitted.effect("group:session", "B:2") is None
    assert fitted.effect("group", "B") and fitted.effect("session", "2")
    confounded = visits(rows.assign(age=1.0 * (rows["group"] == "B")))
    assert fit_population(confounded, GROUPS, ["age"]).effect("group", "B") is None
    assert fit_population(visits(table(2)), GROUPS) is None


def test_an_outlier_is_found_and_ordinary_people_are_not():
    rows = table(12, "abc", "1")
    assert not fit_population(visits(rows), GROUPS).outliers
    rows.loc[4, "y"] += 3
    assert fit_population(visits(rows), GROUPS).outliers == [("1", "1", "b", True)]


def test_one_very_precise_person_does_not_blow_up_the_interval():
    errors = [0.005, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2]
    found = zip([0, 0.2, -0.2, 0.1, -0.1, 0.25, -0.15], errors, strict=True)
    mean = fit_population([Visit(str(y), {"a": value(y, e)}) for y, e in found]).mean("a")
    assert mean.freedom == 4


@pytest.mark.parametrize("seed", range(25))
def test_tiny_groups_near_zero_never_run_away(seed):
    rng, people = np.random.default_rng(seed), []
    for i in range(3 + seed % 4):
        for session in "12"[: rng.integers(1, 3)]:
            values = {c: near_zero(rng.uniform(0, 9), 2, rng) for c in "ab"[: 1 + seed % 2]}
            people.append(Visit(str(i), values, {"group": "AB"[i % 2]}, session))
    fitted = fit_population(people, GROUPS)
    for visit in people:
        mean = fitted.mean("a", **visit.place)
        assert 0.3 < mean.value < 6 and mean.high > mean.value
