"""How often a study's intervals hold the truth, and how often a hand is taken for a threshold.

Usage: python benchmarks/studies.py FOLDER hand|effect STUDIES

FOLDER holds a pool from benchmarks/study_pool.py. Each study draws its people's true thresholds
afresh. A visit then takes the fit of a pool member with the same kind of hand and a similar
threshold, scaled to that truth, so the errors are those of real fits. No study uses a fit twice.

hand:   one visit; half are patients, who differ only by a slower, shakier hand.
effect: two visits; patients also have a 30% higher sigma, age adds 1% a year, practice takes 10%.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from followspot.analysis.core.store import load_result
from followspot.analysis.population.layout import Visit
from followspot.analysis.population.model import fit_population

SIGMA = {"11": 5.0, "17": 12.0, "25": 26.0}
TRUTH = {"group": 1.3, "age": 1.01, "session": 0.9}
NEAREST = 15


def draw(pool, people, part, rng):
    """Each visit, with the pool member whose errors it takes and the factors that scale them."""
    levels = np.array([np.log(list(each["sigma"].values())).mean() for each in pool])
    kinds, free = np.array([each["is_patient"] for each in pool]), np.ones(len(pool), bool)
    for person in range(people):
        traits = {"group": "AB"[person % 2], "age": rng.uniform(-15, 15)}
        own = np.log(list(SIGMA.values())) + rng.normal(rng.normal(0, 0.23), 0.1, len(SIGMA))
        for session in (0, 1) if part == "effect" else (0,):
            logs = own
            if part == "effect":
                logs = own + np.log(list(TRUTH.values())) @ [person % 2, traits["age"], session]
                logs += rng.normal(rng.normal(0, 0.05), 0.03, len(SIGMA))
            distance = np.where(free & (kinds == person % 2), abs(levels - logs.mean()), np.inf)
            free[chosen := rng.choice(np.argsort(distance)[:NEAREST])] = False
            factors = np.exp(logs) / list(pool[chosen]["sigma"].values())
            yield str(person), traits, str(session + 1), pool[chosen], factors


def study(pool, people, part, rng):
    drawn = list(draw(pool, people, part, rng))
    for model in pool[0]["found"] if part == "hand" else ["free-hand"]:
        visits = []
        for person, traits, session, member, factors in drawn:
            found = zip(member["found"][model].items(), factors, strict=True)
            visits.append(Visit(person, {c: e.scaled(f) for (c, e), f in found}, traits, session))
        fitted = fit_population(visits, {"group": "AB"}, ["age"] if part == "effect" else [])
        for e in fitted.effects:
            truth = TRUTH.get(e.term, 1.0) if part == "effect" else 1.0
            if e.term == "condition":
                truth = SIGMA[e.level] / SIGMA["11"]
            yield {
                "model": model,
                "term": f"{e.term} {e.level if e.term == 'condition' else e.condition}",
                "people": people,
                "covered": e.low <= truth <= e.high,
                "error": np.nan if e.bound else e.value / truth,
            }


if __name__ == "__main__":
    folder, part, studies = sys.argv[1:]
    pool = [load_result(path) for path in sorted(Path(folder).glob("*.npz"))]
    bounds = np.mean([bool(each["found"]["free-hand"]["11"].bound) for each in pool])
    print(f"A pool of {len(pool)}; {bounds:.0%} of the smallest thresholds are bounds.", flush=True)
    for people in (12, 40):
        rows = pd.DataFrame(
            row
            for number in range(int(studies))
            for row in study(pool, people, part, np.random.default_rng([people, number]))
        )
        table = rows.groupby(["people", "model", "term"])
        table = table.agg(covered=("covered", "mean"), error=("error", "median"))
        print(table.round(3).to_string(), flush=True)
