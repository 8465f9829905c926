"""Angles, jumps, slow steps and gaze as labs save it give the clean data's measures."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from followspot.analysis.tracking.measures.measuring import measure_tracking
from followspot.base.errors import UserError
from followspot.experiments.hands import HANDS


def measures(person):
    (cell,) = measure_tracking(person).cells.values()
    return {name: estimate.mean for name, estimate in cell.estimates.items()}


def arrays(target, response):
    return {"target": target, "response": response}


@pytest.mark.parametrize(("turn", "lowest"), [(360, 0), (180, -90), (2 * np.pi, -np.pi)])
def test_a_wrapped_angle_is_named_and_its_period_unwraps_it(walk, follow, one, turn, lowest):
    target = walk()
    paths = [turn / 90 * path + lowest for path in (target, follow(target))]
    wrapped = arrays(*((path - lowest) % turn + lowest for path in paths))
    with pytest.raises(UserError, match=f"--period {turn:.7g}"):
        one(wrapped, frame_rate=60)
    person = one(wrapped, frame_rate=60, period=turn)
    assert person.tracking.path == "walk"
    assert measures(person) == pytest.approx(measures(one(arrays(*paths), frame_rate=60)))


@pytest.mark.parametrize(("rate", "held"), [(60, 2), (60, 4), (60, 6), (60, 15), (480, 8)])
def test_a_target_that_steps_every_few_samples_gives_the_true_latency(walk, one, rng, rate, held):
    target = np.repeat(walk(12, 15 * rate // held), held, axis=1)
    lag = round(0.3 * rate)
    response = np.pad(gaussian_filter1d(target, 0.06 * rate), ((0, 0), (lag, 0)), "edge")[:, :-lag]
    person = one(arrays(target, response + rng.normal(0, 0.02, target.shape)), frame_rate=rate)
    assert (person.tracking is not None) == (rate / held >= 15)
    assert measures(person)["latency"] == pytest.approx(300, abs=4)


def test_a_target_that_only_jumps(one, rng):
    target = (rng.normal(0, 100, (8, 1200)) * (rng.random((8, 1200)) < 0.01)).cumsum(axis=1)
    response = np.pad(gaussian_filter1d(target, 2), ((0, 0), (13, 0)), "edge")[:, :-13]
    person = one(arrays(target, response), frame_rate=60)
    assert not person.exclusions
    assert measures(person)["latency"] == pytest.approx(217, abs=2)


@pytest.fixture
def gaze(walk, rng):
    """At 240 Hz in screen pixels: fixations, each ended by a saccade to where the target was."""
    target = 900 + 3 * gaussian_filter1d(walk(6, 4000), 6)
    saccades = np.where(rng.random(target.shape) < 0.015, np.arange(4000), 0)
    looked_at = np.maximum(np.maximum.accumulate(saccades, axis=1) - 36, 0)
    eye = gaussian_filter1d(np.take_along_axis(target, looked_at, axis=1), 1.5)
    return target, (eye + rng.normal(0, 0.7, eye.shape)).round(1)


@pytest.mark.parametrize("written", ["held", 0.0, -32768.0, 1e8, "spike"])
def test_blinks_become_missing_and_saccades_stay(gaze, one, written):
    target, eye = gaze
    clean = one(arrays(target, eye), frame_rate=240)
    assert not clean.exclusions
    spoilt = eye.copy()
    for start in range(500, 4000, 900):
        blink = spoilt[:, start : start + 40]
        if written == "spike":
            blink += 900 * np.hanning(40) ** 0.3
        else:
            blink[:] = spoilt[:, start - 1, None] if written == "held" else written
    spoilt[:, :30], target = 0, np.c_[np.zeros((6, 3)), target[:, 3:]]
    person = one(arrays(target, spoilt), frame_rate=240)
    response = np.array([trial.response[:, 0] for trial in person.unmodelled.trials])
    kept = np.isfinite(response)
    np.testing.assert_array_equal(response[kept], eye[:, 3:][kept])
    assert kept.mean() > 0.9
    assert measures(person) == pytest.approx(measures(clean), rel=0.1)


@pytest.mark.parametrize("hand", HANDS)
@pytest.mark.parametrize("pixel", [1, 0.05])
def test_a_hands_rests_and_bursts_are_not_blinks(walk, one, rng, hand, pixel):
    target = walk(12)
    response = pixel * np.round(HANDS[hand].follow(target, 60, rng) / pixel)
    trials = one(arrays(target, response), frame_rate=60).tracking.trials
    np.testing.assert_array_equal([trial.response[:, 0] for trial in trials], response)


@pytest.mark.parametrize("condition", [None, ["mouse"] * 2 + ["eye"] * 10])
def test_nor_are_they_beside_trials_from_a_tracker(walk, follow, one, rng, condition):
    target = walk(12)
    response = np.r_[HANDS["jerky"].follow(target[:2], 60, rng).round(), follow(target[2:])]
    response[2:] += rng.normal(size=(10, 900))
    assert not one(arrays(target, response) | {"condition": condition}, frame_rate=60).exclusions


def test_trials_with_and_without_jumps_are_two_conditions(walk, follow, one):
    target = walk()
    target[:4] += np.repeat(40 * (np.arange(6) % 2), 150)
    person = one(arrays(target, follow(target)), frame_rate=60)
    assert (person.tracking.conditions, person.unmodelled.conditions) == (
        ("no jumps",),
        ("with jumps",),
    )
