import shlex

import numpy as np
import pandas as pd
import pytest

from followspot import ExpectedObserver
from followspot.analysis.pilot.people import Cohort
from followspot.analysis.pilot.scenario import make_scenario
from followspot.analysis.tracking.measures.measuring import measure


def test_a_regression_on_the_people_finds_what_was_asked_for():
    cohort = Cohort(500, 0.25, 0.3, visits=2, change=-0.1, retest=0.1, covariates={"age": 0.2})
    people = list(cohort.people(make_scenario("smoke", ExpectedObserver(10)), seed=0))
    logs = np.log([[visit.observer.sigma["15"] for visit in p.visits] for p in people])
    design = [(1, p.traits["group"] == "B", p.traits["age"]) for p in people]
    slopes, squares = np.linalg.lstsq(np.array(design, float), logs[:, 0])[:2]
    assert np.exp(slopes) == pytest.approx([10, 1.3, 1.2], rel=0.06)
    assert np.sqrt(squares / 500) == pytest.approx(np.hypot(0.25, 0.1), rel=0.1)
    assert np.diff(logs).mean() == pytest.approx(np.log(0.9), abs=0.02)
    assert np.diff(logs).std() == pytest.approx(0.1 * 2**0.5, rel=0.1)


@pytest.mark.parametrize("hand", [None, "jerky"])
def test_groups_can_differ_in_the_hand_alone(hand):
    typical = make_scenario("standard", ExpectedObserver(hand=hand)).only("11")
    first, second = (p.visits[0] for p in Cohort(2, 0, hand_difference=0.5).people(typical, 0))
    assert first.observer.sigma["11"] == second.observer.sigma["11"]
    quick, slow = (measure(each.simulate(0)).of("latency")["11", "x"] for each in (first, second))
    assert slow.mean - quick.mean > 70


def test_the_command_writes_visits_a_table_of_people_and_their_analysis(tmp_path, followspot_cli):
    options = "--participants 2 --visits 2 --hand jerky --hand-difference 0.3 --covariate age=0.1"
    out = tmp_path / "my study"
    done = followspot_cli("pilot", "study", "smoke", *options.split(), "--workers", 1, "--out", out)
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(out / "recordings" / "participants.tsv", sep="\t")
    assert table[["participant_id", "group"]].to_numpy().tolist() == [
        ["sub-01", "A"],
        ["sub-02", "B"],
    ]
    assert table["age"].tolist() == pd.read_csv(out / "truth.csv")["age"][::2].tolist()
    assert len(list(out.glob("recordings/sub-0[12]/ses-0[12]/beh/*tracking*.tsv"))) == 4
    line = next(line for line in done.stdout.splitlines() if "followspot analyze" in line)
    assert shlex.split(line.partition("followspot analyze")[2]) == [
        (out / "recordings").as_posix(),
        *("--group", "group", "--covariate", "age", "--by", "session", "--out", "results"),
    ]
