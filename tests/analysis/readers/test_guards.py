"""Data that would give a wrong threshold are refused by name; honest data never are."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from followspot.analysis.readers.target_law import NO_THRESHOLD
from followspot.base.errors import UserError


@pytest.fixture
def pair(one):
    def pair(target, response, condition=None, **options):
        arrays = {"target": target, "response": response, "condition": condition}
        return one(arrays, frame_rate=60, **options)

    return pair


def centre_seeking(noise, persistence=0.95, pull=0.002):
    return lfilter([1], [1, -1 - persistence, persistence + pull], noise)


@pytest.mark.parametrize(
    ("factor", "message"),
    [(-1, "flipped"), (2, "units differ"), (0.5, "units differ"), (1 / 60, "units differ")],
)
def test_a_wrong_scale_is_named_and_stating_it_mends_it(walk, follow, pair, factor, message):
    target = walk()
    response = follow(target)
    with pytest.raises(UserError, match=message):
        pair(target, factor * response)
    person = pair(target, factor * response, response_scale=1 / factor)
    np.testing.assert_allclose(person.tracking.trials[0].response[:, 0], response[0])
    assert not person.notes


def test_a_slight_or_overridden_difference_of_scale_is_a_warning(walk, follow, pair):
    target = walk()
    assert "Warning" in pair(target, 1.32 * follow(target)).notes[0]
    assert "Warning" in pair(target, 3 * follow(target), response_scale=1).notes[0]


def test_swapped_columns(walk, follow, pair):
    target = walk()
    with pytest.raises(UserError, match="swapped"):
        pair(follow(target), target)


def test_two_axes_flipped_crossed_or_idle(walk, follow, pair):
    x, y = walk(), walk()
    target, response = np.dstack([x, y]), np.dstack([follow(x), follow(y)])
    with pytest.raises(UserError, match=r"response_y .* flipped"):
        pair(target, response * [1, -1])
    assert pair(target, response * [1, -1], response_scale="1,-1").tracking.axes == ("x", "y")
    with pytest.raises(UserError, match="followed by response_y"):
        pair(target, response[..., ::-1])
    assert pair(target * [0, 1], response).tracking.axes == ("y",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: gaussian_filter1d(x, 2), "smoothed"),
        (lambda x: lfilter(np.ones(5) / 5, 1, x), "smoothed"),
        (lambda x: 20 * np.sin(np.arange(900) / 30 + x[:, :1]), "periodic"),
        (lambda x: np.abs((x - 6) % 24 - 12) - 6, "bounded"),
        (lambda x: lfilter([1, -1], [1, -0.95], x), "pulled to the centre"),
        (lambda x: 4 * np.round(x / 4), "rounded"),
        (lambda x: np.repeat(x[:, :60], 15, axis=1), "held for 15 frames"),
        (lambda x: x + np.repeat(40 * (-1) ** np.arange(6), 150), "jumps, about every 3 s"),
    ],
)
def test_a_target_of_another_law_is_named(walk, follow, pair, change, message):
    target = change(walk())
    person = pair(target, follow(target))
    assert person.tracking is None
    assert [len(trial.target) > 880 for trial in person.unmodelled.trials] == [True] * 8
    (finding,) = (each for each in person.findings if each.kind == NO_THRESHOLD)
    assert message in finding.verdict


def test_each_condition_is_modelled_if_its_own_law_allows(walk, follow, pair):
    held = np.repeat(walk(4, 225), 4, axis=1)
    target = np.r_[walk(4), gaussian_filter1d(walk(4), 3), held]
    person = pair(target, follow(target), np.repeat(["walk", "smooth", "held"], 4))
    assert person.tracking.conditions == ("walk",)
    assert person.unmodelled.conditions == ("held", "smooth")


def test_two_step_sizes_in_one_condition(walk, follow, pair):
    target = walk() * np.repeat([1, 3], 4)[:, None]
    with pytest.raises(UserError, match="step SD"):
        pair(target, follow(target))


@pytest.mark.parametrize(("factor", "message"), [(-1, "flipped"), (30, "units differ")])
def test_a_target_with_no_model_is_guarded_too(walk, follow, pair, factor, message):
    target = gaussian_filter1d(walk(), 3)
    with pytest.raises(UserError, match=message):
        pair(target, factor * follow(target))


@pytest.mark.parametrize("hz", [0.2, 0.5, 1.1])
@pytest.mark.parametrize("delay", [-0.08, 0.3])
def test_a_sine_is_not_taken_for_swapped_flipped_or_mis_scaled(rng, pair, hz, delay):
    phase = 2 * np.pi * (hz * np.arange(900) / 60 + rng.random((40, 1)))
    response = 0.5 * np.sin(phase - 2 * np.pi * hz * delay) + rng.normal(0, 0.01, phase.shape)
    assert len(pair(np.sin(phase), response).unmodelled.trials) == 40


def test_the_gaze_path_is_recognised_wherever_its_centre(rng, follow, pair):
    target = centre_seeking(rng.normal(0, 0.3, (8, 900)))
    assert pair(target + 960, follow(target) + 960).tracking.path == "centre-seeking"


def test_a_response_that_never_moves(walk, pair):
    with pytest.raises(UserError, match="response_x never moves"):
        pair(walk(), np.full((8, 900), 5))


@pytest.mark.parametrize("seed", range(40))
def test_honest_data_pass_without_a_word(follow, pair, seed):
    rng = np.random.default_rng([1, seed])  # apart from the observer's noise
    shape = 3 * rng.choice([1, 2, 8]), rng.choice([150, 400, 1200])
    smooth, own_steps, whole, untracked = rng.random(4) < 0.4
    noise = rng.normal(size=shape)
    target = centre_seeking(0.3 * noise) if smooth else noise.cumsum(axis=1)
    response = follow(target, rng.choice([1, 10, 100, 300]), rng.integers(4, 20))
    condition = np.arange(shape[0]) % 3
    if untracked:
        response[condition == 0] = follow(rng.normal(size=shape).cumsum(axis=1))[condition == 0]
    step = 4.0 ** (own_steps * condition[:, None] - 1)
    response = step * response + rng.normal(0, 30)
    person = pair(step * target, response.round() if whole else response, condition)
    assert person.tracking.path == ("centre-seeking" if smooth else "walk")
    assert not person.exclusions
    assert not any("Warning" in note for note in person.notes)


@pytest.mark.parametrize("factor", [1 / 60, 1000])
def test_tasks_in_different_units(table, answers, one, factor):
    other = answers.assign(level=answers["level"] * factor)
    with pytest.raises(UserError, match=r"different units.*--level-scale"):
        one(table, other)
    levels = one(table, other, level_scale=1 / factor).choices.trials["level"]
    np.testing.assert_allclose(levels, answers["level"])
