"""What `pilot design` forecasts, against full fits to simulated sessions.

    python benchmarks/pilot_design.py precision|within|studies tracking|2ifc SESSIONS [CASE ...]

Tracking is screened and fitted by the free-hand model, and 2IFC runs the real adaptive procedure
and psignifit. Precision is the median over sessions of (high - low) / (2 sigma).

Power within a person is counted in sessions that hold each condition twice. For groups and visits,
sessions are fitted for people of many sigmas. Each visit of a simulated study then gets the draws
of one of the nearest, scaled to its own sigma, and the study's real model is fitted to them.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from followspot import ExpectedObserver, Settings, fit_tracking, load_protocol
from followspot.analysis.core.data import ChoiceData
from followspot.analysis.pilot.people import Cohort
from followspot.analysis.pilot.power import PEOPLE, Power, with_twins
from followspot.analysis.pilot.precision import Forecast
from followspot.analysis.pilot.recommendation import scale_motion
from followspot.analysis.pilot.scenario import make_scenario
from followspot.analysis.population.layout import Visit
from followspot.analysis.population.model import fit_population
from followspot.analysis.psychometric.fitting import fit_choices
from followspot.analysis.simulation.session import choice_trials
from followspot.analysis.thresholds.contrasts import contrast

STUDIES = 150
NEAREST = 20


def cases():
    standard, jerky = load_protocol("standard"), ExpectedObserver(hand="jerky")
    constant = standard.changed("", two_ifc={"method": "constant"})
    bare = standard.changed("", references=None, tracking={"trials": 20})
    smooth = standard.changed("", tracking={"path": "centre-seeking", "spread": 0.6})
    return {
        "standard": make_scenario(standard, None),
        "jerky": make_scenario(standard, jerky),
        "longer": scale_motion(make_scenario(standard, jerky), 0.5**0.5).with_trials(30),
        "bare": make_scenario(bare, ExpectedObserver([8, 15, 30], hand="pausing")),
        "smooth": make_scenario(smooth, ExpectedObserver(hand="springy")),
        "constant": make_scenario(constant, ExpectedObserver([8, 15, 30])),
    }


def session(scenario, task, seed):
    """Each condition's estimate, over its truth."""
    if task == "tracking":
        fits = fit_tracking(scenario.simulate(seed), Settings(["free-hand"], seed=seed)).fits
        found = {label: sigma for (label, _), sigma in fits["free-hand"].sigma.items()}
    else:
        protocol = scenario.protocol
        ranges = {label: (grid[0], grid[-1]) for label, grid in protocol.adaptive_grids.items()}
        trials = pd.DataFrame(map(vars, choice_trials(protocol, scenario.observer, 15, seed)))
        data = ChoiceData(trials[["condition", "level", "response"]], "arcmin", 0.25, 60.0, ranges)
        found = {label: fit.sigma for label, fit in fit_choices(data, seed=seed).fits.items()}
    return {c: found[c].scaled(1 / true) for c, true in scenario.observer.sigma.items()}


def precision(forecast, sessions):
    trials = forecast.planned
    for label, expected, bound in zip(
        forecast.scenario.labels, forecast.precision(trials), forecast.bounds(trials), strict=True
    ):
        own = [each[label] for each in sessions]
        measured = np.median([e.high - e.low for e in own]) / 2
        print(
            f"  {label}, {trials} trials: forecast ±{expected:.0%}{' (a bound)' if bound else ''}, "
            f"fits ±{measured:.0%}; bias {np.median([e.mean for e in own]) - 1:+.0%}; "
            f"of {len(own)}, {sum(e.low <= 1 <= e.high for e in own)} cover and "
            f"{sum(bool(e.bound) for e in own)} are bounds",
            flush=True,
        )


def within(forecast, count, difference=1.0):
    twins = with_twins(forecast.scenario, 1 + difference)
    sessions = [session(twins, forecast.task, seed) for seed in range(count)]
    for label, power in Power(forecast, difference, 0, 0).within()["power"].items():
        found = [
            contrast(s[f"{label}+"].scaled(1 + difference), s[label]).low > 1 for s in sessions
        ]
        print(f"  within {label}: forecast {power:.0%}, found {np.mean(found):.0%}", flush=True)


def fitted_people(forecast, count):
    """Each one's true sigmas and session."""
    people = Cohort(count, 0.25, 0.3).people(forecast.scenario, seed=STUDIES)
    return [
        (person.visits[0].observer.sigma, session(person.visits[0], forecast.task, seed))
        for seed, person in enumerate(people)
    ]


def studies(forecast, pool, difference=0.3, spread=0.25, retest=0.1):
    """With the people that the forecast asks for, over all conditions."""
    scenario, power = forecast.scenario, Power(forecast, difference, spread, retest)
    rng, known = np.random.default_rng(0), np.log([list(sigma.values()) for sigma, _ in pool])

    def measured(sigma):
        nearest = np.argsort(np.abs(known - np.log(list(sigma.values()))).sum(1))[:NEAREST]
        return {c: value.scaled(sigma[c]) for c, value in pool[rng.choice(nearest)][1].items()}

    for term, level in (("group", "B"), ("session", "1")):
        powers = power.between_groups() if term == "group" else power.between_visits()
        at = np.argmax(powers[-1] >= 0.8)
        cohort = Cohort(2 * PEOPLE[at], spread, difference, retest=retest)
        if term == "session":
            cohort = replace(
                cohort, participants=PEOPLE[at], difference=None, visits=2, change=difference
            )
        found = []
        for seed in range(STUDIES):
            visits = [
                Visit(person.name, measured(visit.observer.sigma), person.traits, str(number))
                for person in cohort.people(scenario, seed)
                for number, visit in enumerate(person.visits)
            ]
            model = fit_population(visits, {"group": ["A", "B"]})
            found.append([model.effect(term, level, c).side() > 0 for c in (*scenario.labels, "")])
        pairs = zip((*scenario.labels, "all"), powers[:, at], np.mean(found, 0), strict=True)
        rows = "; ".join(f"{c}: forecast {a:.0%}, found {b:.0%}" for c, a, b in pairs)
        print(f"  {term}, {PEOPLE[at]} people. {rows}", flush=True)


if __name__ == "__main__":
    part, task, count, *names = sys.argv[1:]
    for name in names or cases():
        print(name, flush=True)
        forecast = Forecast(cases()[name], task, 1, 0)
        if part == "precision":
            precision(
                forecast, [session(forecast.scenario, task, n + 1) for n in range(int(count))]
            )
        elif part == "within":
            within(forecast, int(count))
        else:
            studies(forecast, fitted_people(forecast, int(count)))
