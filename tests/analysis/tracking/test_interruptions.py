"""Pauses and jumps are found, and ordinary rests and fast movements are not."""

import numpy as np
import pytest

from followspot.analysis.tracking.interruptions import jumps, pauses
from followspot.analysis.tracking.screening import screen
from followspot.experiments.hands import HANDS


def follow(hand, seed=0):
    rng = np.random.default_rng(seed)
    targets = rng.normal(size=(12, 1200)).cumsum(1)
    return targets, HANDS[hand].follow(targets, 60, rng).round()


@pytest.mark.parametrize("hand", ["jerky", "springy", "pursuing"])
@pytest.mark.parametrize("tremor", [0, 1])
def test_a_pause_in_every_trial_is_left_out(hand, tremor, tracking_data):
    targets, responses = follow(hand)
    assert len(list(pauses(tracking_data(targets, responses, "a" * 12)))) <= 1
    starts = 200 + 60 * np.arange(12)
    for response, start in zip(responses, starts, strict=True):
        response[start : start + 180] = response[start]
    responses += tremor * np.sin(2 * np.pi * 5 * np.arange(1200) / 60)
    data = tracking_data(targets, responses, "a" * 12)
    screened = screen(data, keep_all=False)
    for trial, start in zip(screened.data.trials, starts, strict=True):
        assert np.isnan(trial.response[start + 20 : start + 230]).all()
        assert np.isnan(trial.response).mean() < 0.5
    assert "pause{s} with the 1.5 s that followed" in {each.kind for each in screened.exclusions}
    kept = screen(data, keep_all=True)
    assert not kept.exclusions


def test_only_what_no_hand_does_is_a_jump(tracking_data):
    targets, responses = follow("springy")
    flick = np.cumsum([10, 35, 50, 35, 10])  # It makes up for a drift.
    responses[0, 200:305] += np.r_[np.linspace(0, 140, 100), 140 - flick]
    responses[1, 300:400] += np.linspace(0, 60, 100)  # A drift, which one saccade ends.
    responses[2, 500:530] += np.linspace(60, 0, 30)
    responses[3, 700] += 60
    responses[4, 900:960] += np.r_[20, 55, 65, np.linspace(70, 0, 57)]  # The mouse slips.
    found = jumps(tracking_data(targets, responses, "a" * 12))
    first = {each.trial.label: each.stop for each in reversed(list(found))}
    assert first == {"trial 3": 500, "trial 4": 700, "trial 5": 900}
