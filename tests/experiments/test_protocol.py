from collections import Counter

import numpy as np
import pytest
from scipy.special import ndtr

from followspot.app.commands.run import PRESET_NAMES
from followspot.base.errors import UserError
from followspot.calibration.rig import Luminance, nominal_rig
from followspot.experiments.plan import plan, target_path
from followspot.experiments.scene import Scene
from followspot.experiments.schema.protocol import PRESETS, Protocol, load_protocol, write_preset
from followspot.experiments.tasks.adaptive import AdaptiveOffsets

STANDARD = load_protocol("standard")
BLOB = "[[conditions]]\nwidth = 0.25\n"


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_fits_a_usual_rig_and_survives_the_sidecar(name):
    protocol = load_protocol(name)
    scene = Scene.of(protocol, nominal_rig(arcmin_per_pixel=1.6))
    assert all(scene.clipped(condition) < 0.01 for condition in scene.targets)
    assert Protocol.model_validate_json(protocol.model_dump_json()) == protocol
    assert name in PRESET_NAMES


def test_the_template_shows_the_defaults():
    bare = Protocol(
        name="standard",
        conditions=STANDARD.conditions,
        tracking={"trials": 9, "step_sd": 0.12},
        references={"trials": 5, "jitter": "20 arcmin"},
        two_ifc={},
    )
    assert bare == STANDARD


def test_init_never_overwrites(tmp_path):
    write_preset("smoke", tmp_path / "p.toml")
    with pytest.raises(UserError, match="exists already"):
        write_preset("standard", tmp_path / "p.toml")
    assert load_protocol(tmp_path / "p.toml") == load_protocol("smoke")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BLOB + "[tracking]\ntrails = 3", "did you mean 'trials'"),
        (BLOB + "[traking]", "did you mean 'tracking'"),
        (BLOB + "[2ifc]", "two_ifc"),
        (BLOB, "there is no task"),
        ("[tracking]", "there is no condition"),
        (BLOB * 2 + "[tracking]", "two conditions are called 15"),
        ("[[conditions]]\nwidth = 11\n[tracking]", r"width 11 deg\) would leave the field"),
        ('[[conditions]]\nwidth = "11 px"\n[tracking]', "15 arcmin"),
        (BLOB + 'name = "=1+1"\n[tracking]', "name"),
        (BLOB + "[tracking]\naxes = 2", r"set field = \[8.0, 4.3\]"),
        (BLOB + "[two_ifc]\ninterval = 250", "interval"),
        (BLOB + "[two_ifc]\noffsets = [0, 0]", "offsets"),
        (BLOB + "[tracking]\nprecision = 0.1\ntrials = 5", "min_trials"),
        ("[dots]\ncoherences = [3.2, 6.4]", "coherences"),
        ('[dots]\nconfidence = "sure"', "give durations"),
    ],
)
def test_a_mistake_is_named_in_one_line(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(UserError, match=message) as raised:
        load_protocol(tmp_path / "p.toml")
    assert "\n" not in str(raised.value)


def test_a_mistyped_preset_or_file_gets_a_suggestion(tmp_path):
    write_preset("smoke", tmp_path / "mine.toml")
    with pytest.raises(UserError, match=r"did you mean '.*mine\.toml'"):
        load_protocol(tmp_path / "mine")
    with pytest.raises(UserError, match="did you mean 'standard'"):
        load_protocol("standrad")


@pytest.mark.parametrize("seed", range(12))
def test_the_stimulus_is_equally_hard_on_any_screen(seed):
    rng = np.random.default_rng(seed)
    rate, pixel = rng.choice([50, 60, 75, 85, 120, 144, 240]), rng.uniform(0.5, 2.0)
    rig = nominal_rig(refresh_rate=rate, arcmin_per_pixel=pixel)
    ideal = Scene.of(STANDARD, rig).shown()["ideal_sigma_arcmin"]["11"]
    assert ideal * np.sqrt(60 / rate) == pytest.approx(0.16 / 0.32 * 3 * np.sqrt(2 / np.pi))
    paths = [target_path(STANDARD, STANDARD.conditions[0], rate, rng) for _ in range(10)]
    assert np.diff(paths, axis=1).std() * np.sqrt(rate) == pytest.approx(0.12 * 60, rel=0.03)


def test_contrast_counts_the_light_of_the_screens_black():
    grey = nominal_rig().model_copy(update={"luminance": Luminance(gamma=2, black=10, white=110)})
    assert 100 * Scene.of(STANDARD, grey).targets["11"].amplitude / 60 == pytest.approx(0.32)


def test_clipping_is_measured_and_too_much_is_refused():
    def disc(contrast):
        stimulus = {"shape": "disc", "contrast": contrast, "noise_contrast": 0.25}
        return Protocol(stimulus=stimulus, conditions=[{"width": 1.0}], two_ifc={"rove": 0})

    rig = nominal_rig(arcmin_per_pixel=1.0)
    assert Scene.of(disc(0.5), rig).clipped("60") == pytest.approx(ndtr(-2), abs=0.004)
    with pytest.raises(UserError, match="beyond black or white"):
        Scene.of(disc(0.9), rig)


def test_a_field_larger_than_the_screen_is_refused():
    with pytest.raises(UserError, match=r"spans 8\.0 x 4\.0 degrees"):
        Scene.of(STANDARD, nominal_rig((320, 240)))


def test_conditions_take_turns_in_blocks_with_balanced_offsets():
    protocol = load_protocol("bonnen2015")
    trials = [trial for trial in plan(protocol, "2ifc", 1) if trial.block]
    blocks = list({trial.block: trial.condition for trial in trials}.values())
    assert [len(set(blocks[start : start + 6])) for start in (0, 6, 12)] == [6, 6, 6]
    assert set(Counter((trial.block, trial.signal) for trial in trials).values()) == {30}
    assert plan(protocol, "2ifc", 1) == plan(protocol, "2ifc", 1) != plan(protocol, "2ifc", 2)


def test_dots_are_balanced_and_half_offer_the_sure_option():
    trials = plan(load_protocol("dots-sure"), "dots", 1)
    counts = Counter(trial.signal for trial in trials if trial.block)
    assert counts.pop(0.0) == 60
    assert set(counts.values()) == {30}
    assert np.mean([trial.sure_offered for trial in trials]) == 0.5


@pytest.mark.parametrize("sd", [0.7, 6.0])
def test_adaptive_offsets_gather_on_both_shoulders_of_the_curve(sd):
    rng, grid = np.random.default_rng(0), STANDARD.offsets(STANDARD.conditions[0])
    offsets, levels = AdaptiveOffsets(grid, easy_share=0.1), []
    for _ in range(100):
        levels.append(offsets.next_level(rng))
        offsets.update(levels[-1], int(rng.normal(levels[-1], sd) > 0))
    assert set(levels) <= set(grid)
    assert 0.7 < np.median(np.abs(levels[40:])) / sd < 2.5
    assert 0.35 < np.mean(np.greater(levels, 0)) < 0.65
