"""What a large study costs beyond its participants' own fits and pages, which are separate jobs.

Usage: python benchmarks/study_size.py FOLDER PEOPLE...

One session of the standard preset is fitted with every model (--quick), and kept in FOLDER. Each
person's two visits are full copies of that result, with thresholds and measures of their own.
"""

import resource
import sys
import time
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import followspot
from followspot.analysis.core.store import load_result, save_result
from followspot.analysis.readers.traits import read_traits
from followspot.analysis.thresholds.group import pool
from followspot.analysis.thresholds.pages.group_page import write_group_page


def fitted(folder):
    if not (path := folder / "one.npz").exists():
        observer = followspot.SimulatedObserver({"11": 5.0, "17": 12.0, "25": 26.0}, hand="springy")
        followspot.simulate_session(folder / "one", "standard", observer)
        save_result(followspot.analyze(folder / "one", quick=True).results[0], path)
    return load_result(path)


def visit(one, person, session, own, rng):
    result = deepcopy(one)
    sigmas = [fit.sigma for fit in result.choices.fits.values()]
    sigmas += [each for fit in result.tracking.fits.values() for each in fit.sigma.values()]
    others = [each for cell in result.measures.cells.values() for each in cell.estimates.values()]
    others += [e for e in result.tracking.fits["free-hand"].estimates if e.name != "sigma"]
    for estimates, size in ((sigmas, 1), (others, 0.2)):
        for each in estimates:
            vars(each).update(vars(each.scaled(rng.lognormal(own, 0.12) ** size)))
    who = {"name": f"{person} (ses-{session})", "person": person, "session": session}
    return replace(result, participant=replace(result.participant, **who))


def run(folder, one, people):
    rng, names = np.random.default_rng(0), [f"{number:03d}" for number in range(people)]
    table = pd.DataFrame({"participant_id": names, "age": rng.integers(20, 80, people)})
    table["group"] = np.resize(["control", "patient"], people)
    levels = rng.normal(0.3 * (table["group"] == "patient"), 0.25)
    results = [
        visit(one, n, s, own, rng) for n, own in zip(names, levels, strict=True) for s in "12"
    ]
    start = time.process_time()
    group = pool(results, read_traits([table], names, ["group"], ["age"]))
    analysis = followspot.Analysis({r.name: r for r in results}, followspot.Settings(), group)
    for name in ("effects", "reliability", "group_means"):
        getattr(analysis, name)
    modelled = time.process_time()
    write_group_page(
        folder / str(people), analysis, group, dict.fromkeys(analysis.participants, ".")
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{people} people: models and tables {modelled - start:.1f} CPU-s, the page "
        f"{time.process_time() - modelled:.1f} CPU-s, peak memory so far {peak:.2f} GB",
        flush=True,
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    one = fitted(folder)
    for people in sys.argv[2:]:
        run(folder, one, int(people))
