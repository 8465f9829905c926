import numpy as np
import pandas as pd
import pytest

from followspot import read
from followspot.base.errors import UserError


def lengths(participant):
    return [len(trial.target) for trial in participant.tracking.trials]


def test_regular_samples_pass_unchanged(table, one):
    person = one(table)
    assert (person.tracking.frame_rate, person.notes, person.exclusions) == (60, (), ())
    for name in ("target", "response"):
        values = np.concatenate([getattr(trial, name) for trial in person.tracking.trials])
        np.testing.assert_array_equal(values[:, 0], table[f"{name}_x"])


def test_jittery_samples_are_frames_at_the_measured_rate(table, one, rng):
    ticks = rng.choice([3, 4], (4, 300), p=[0.9, 0.1]) / 60
    table["time"] = (ticks.cumsum(axis=1) + rng.normal(0, 0.001, ticks.shape)).ravel()
    person = one(table, frame_rate=60)
    assert person.tracking.frame_rate == pytest.approx(1 / ticks.mean(), rel=0.002)
    assert lengths(person) == [300] * 4
    assert any("in place of --frame-rate" in note for note in person.notes)


@pytest.mark.parametrize("decimals", [2, 3])
def test_rounded_stamps_give_the_true_rate(table, one, decimals):
    person = one(table.assign(time=table["time"].round(decimals)))
    assert person.tracking.frame_rate == pytest.approx(60, rel=0.002)
    assert lengths(person) == [300] * 4


def test_a_late_frame_holds_the_target_and_has_no_response(table, one):
    table.loc[100:299, "time"] += 2 / 60
    trial = one(table).tracking.trials[0]
    np.testing.assert_array_equal(trial.target[99:103, 0], table["target_x"][[99, 99, 99, 100]])
    assert np.flatnonzero(np.isnan(trial.response)).tolist() == [100, 101]


def test_a_stamp_taken_late_is_not_a_late_frame(table, one):
    table.loc[100, "time"] += 0.9 / 60
    assert lengths(one(table)) == [300] * 4


def test_lost_rows_are_held_over_when_few_and_split_the_trial_when_many(table, one, rng):
    lost = [*range(150, 165), *range(310, 1190, 21)]
    person = one(table.drop(index=lost))
    assert lengths(person) == [150, 135, 300, 300, 300]
    assert np.isin(person.tracking.trials[2].target, table["target_x"]).all()
    assert any("moved on" in note for note in person.notes)


def test_a_clock_that_restarts_begins_a_trial(table, one):
    assert lengths(one(table.drop(columns=["trial", "condition"]))) == [300] * 4


def test_a_pause_or_a_reset_of_the_target_begins_a_trial(table, one):
    table = table.drop(columns=["trial", "condition"]).assign(time=np.arange(1200) / 60)
    table.loc[300:, "time"] += 2
    table.loc[600:, ["target_x", "response_x"]] += 100
    assert lengths(one(table[:900])) == [300] * 3


def test_trial_numbers_may_repeat_and_rows_may_be_shuffled(table, one):
    assert lengths(one(table.assign(trial=1))) == [300] * 4
    first = min(one(table.sample(frac=1, random_state=0)).tracking.trials, key=lambda t: t.label)
    np.testing.assert_array_equal(first.target[:, 0], table["target_x"][:300])


@pytest.mark.parametrize("rate", [75, 100, 500])
def test_samples_faster_than_the_screen_become_its_frames(walk, follow, one, rate):
    target = walk(4, 600)
    time = np.arange(10 * rate) / rate
    shown = (time * 60 + 1e-9).astype(int)
    person = one({"target": target[:, shown], "response": follow(target)[:, shown], "time": time})
    assert person.tracking.frame_rate == pytest.approx(60, rel=0.005)
    np.testing.assert_array_equal(person.tracking.trials[0].target[:, 0], target[0])


def test_rests_are_cut_out_and_listed(table, one):
    table.loc[:9, "target_x"] = table["target_x"][9]
    table.loc[580:599, "target_x"] = table["target_x"][580]
    table.loc[700:759, "target_x"] = table["target_x"][759]
    person = one(table)
    assert lengths(person) == [291, 281, 101, 141, 300]
    assert [e.reason for e in person.exclusions] == ["the target is at rest"] * 3


def test_a_target_in_whole_pixels_is_not_taken_for_resting(table, one):
    person = one(table.assign(target_x=table["target_x"].round()))
    assert sum(lengths(person)) >= 1190
    assert person.tracking.frame_rate == 60


def test_milliseconds_need_their_scale(table, one):
    table["time"] *= 1000
    with pytest.raises(UserError, match=r"--time-scale 0\.001"):
        one(table)
    assert one(table, time_scale=0.001).tracking.frame_rate == 60


def test_rows_without_stamps_need_a_frame_rate(table, one):
    with pytest.raises(UserError, match="--frame-rate"):
        one(table.drop(columns="time"))
    assert one(table.drop(columns="time"), frame_rate=75).tracking.frame_rate == 75


def test_two_rates_are_kept_apart_and_wild_sampling_is_refused(table, one, rng):
    people = read(
        table.assign(time=table["time"] * np.where(table["trial"] > 2, 2, 1))
    ).participants
    assert sorted(person.tracking.frame_rate for person in people) == [30, 60]
    with pytest.raises(UserError, match="too uneven"):
        one(table.assign(time=rng.exponential(1 / 60, (4, 300)).cumsum(axis=1).ravel()))


def test_rows_written_twice_count_once(table, one):
    assert lengths(one(pd.concat([table, table[::7]]).sort_index(kind="stable"))) == [300] * 4


@pytest.mark.parametrize("seed", range(25))
def test_whatever_is_lost_the_target_is_never_invented(table, one, seed):
    rng = np.random.default_rng(seed)
    table["time"] += np.cumsum(rng.random(1200) < rng.uniform(0, 0.05)) / 60
    for name in ("time", "target_x", "response_x"):
        table.loc[rng.random(1200) < rng.uniform(0, 0.03), name] = np.nan
    for trial in one(table).tracking.trials:
        assert np.isin(trial.target, table["target_x"].dropna()).all()
        assert np.isin(trial.response[np.isfinite(trial.response)], table["response_x"]).all()
        assert trial.target.shape == trial.response.shape


def test_a_low_frame_rate_is_pointed_out(one, table):
    assert not one(table).notes
    assert "At only 20 Hz" in one(table.assign(time=3 * table["time"])).notes[0]
