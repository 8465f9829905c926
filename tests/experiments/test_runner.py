import gc
import os
import time

import numpy as np
import pytest

from followspot.calibration.rig import Rig, Timing, nominal_rig
from followspot.experiments.devices.robot import Robot
from followspot.experiments.person import Interrupted, Press
from followspot.experiments.plan import trial_seed
from followspot.experiments.scene import Scene
from followspot.experiments.schema.protocol import Protocol
from followspot.stimuli.blob import grey_image, light

BRIEF = {"practice": 0, "lead": 0, "interval": 0.05, "gap": 0.02, "pause": 0}
TRACK = {"practice": 0, "trials": 1, "duration": 3}


class Watched(Robot):
    """Calls ``on_frame(robot, trial, frame)`` with each stimulus frame in the back buffer."""

    def __init__(self, on_frame):
        super().__init__(0)
        self.on_frame, self.trial = on_frame, 0

    def expect(self, task, condition):
        super().expect(task, condition)
        self.trial, self.frame = self.trial + 1, 0

    def look(self):
        super().look()
        self.on_frame(self, self.trial, self.frame)
        self.frame += 1


def grab(window):
    window.getMovieFrame(buffer="back")
    return np.asarray(window.movieFrames.pop())


def press(*keys):
    from psychopy import event

    for key in keys:
        event._onPygletKey(key, 0, emulated=True)


def test_the_robot_follows_at_a_lag_of_a_fifth_of_a_second(session):
    (run,) = session(tracking=TRACK | {"duration": 6, "step_sd": 0.15})
    rows = run.kept
    errors = [(rows["target_x"].shift(lag) - rows["response_x"]).std() for lag in range(30)]
    assert np.argmin(errors) == 12
    assert min(errors) < 1.3
    assert len(rows) == 360
    assert rows["flip_time"].is_monotonic_increasing


def test_any_frame_of_either_task_can_be_rebuilt_from_the_recording(session, window):
    seen = {}
    robot = Watched(lambda _, trial, frame: seen.setdefault((trial, frame), grab(window)))
    choices, tracking = session(robot, tracking=TRACK, two_ifc={"trials": 1, "practice": 0})
    sidecar, choice = tracking.sidecar, choices.kept.iloc[0]
    rig = Rig.model_validate(sidecar.rig)
    scene = Scene.of(Protocol.model_validate(sidecar.protocol), rig)
    width, height = scene.field.size

    def error(task, frame, x):
        target, seed = scene.targets["12"], trial_seed(sidecar.seed, task, 1)
        place = ((x or 0) / rig.arcmin_per_pixel, 0)
        image = light(scene.field, None if x is None else target, place, seed, frame)
        shown = seen[1 if task == "tracking" else 2, frame][::-1].astype(int)
        shown = shown[(240 - height) // 2 :, (320 - width) // 2 :][:height, :width]
        difference = shown[..., 1] - grey_image(scene.field, image, scene.levels)
        return np.abs(difference[shown[..., 0] == shown[..., 1]]).max()  # All but the cursor.

    assert error("tracking", 100, tracking.kept["target_x"][100]) <= 1
    first, second = choice["reference"], choice["reference"] + choice["level"]
    places = [None] * 12 + [first] * 15 + [None] * 6 + [second] * 15
    assert max(error("2ifc", frame, x) for frame, x in enumerate(places)) <= 1
    assert (2, len(places)) not in seen
    assert len(choice["flip_times"].split()) == len(places) + 1


def test_nothing_is_written_or_collected_inside_a_trial(session, monkeypatch):
    events, sync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (events.append("write"), sync(file)))

    def litter(_, trial, frame):
        events.append(trial)
        for _ in range(100):
            cycle = []
            cycle.append(cycle)

    gc.callbacks.append(lambda *_: events.append("collection"))
    try:
        session(Watched(litter), tracking=TRACK | {"trials": 2})
    finally:
        gc.callbacks.pop()
    for trial in (1, 2):
        start = events.index(trial)
        assert events[start : start + 180] == [trial] * 180
        assert {"write", "collection"} <= set(events[start + 180 :])


@pytest.mark.parametrize(
    ("rehearsal", "expected"), [(False, ["repeated", "repeated", "late"]), (True, ["late"])]
)
def test_a_late_trial_is_repeated_twice_but_never_in_a_rehearsal(session, rehearsal, expected):
    stalling = Watched(lambda _, trial, frame: time.sleep(0.04 * (frame == 2)))
    (run,) = session(stalling, rehearsal=rehearsal, two_ifc=BRIEF | {"trials": 1})
    assert run.rows["status"].tolist() == expected
    assert set(run.rows["planned"]) == {1}
    assert run.rows["late_frames"].min() >= 1
    assert len(run.kept) == 1


def test_repeats_in_a_row_call_the_experimenter_once(session, monkeypatch):
    from followspot.experiments.stage import Stage

    stalling, pauses = Watched(lambda _, trial, frame: time.sleep(0.04 * (frame == 2))), []
    monkeypatch.setattr(Stage, "pause", lambda _, why: not pauses.append((stalling.trial, why)))
    (run,) = session(stalling, rehearsal=False, two_ifc=BRIEF | {"trials": 4, "block": 2})
    ((trial, reason),) = pauses
    assert trial == 3 and reason == "dropping_frames"
    assert len(run.kept) == 4


@pytest.mark.parametrize(
    ("vsync", "expected"), [(True, [True, "frame", False]), (False, ["frame"])]
)
def test_the_priority_is_raised_within_trials_on_a_real_screen(
    session, monkeypatch, vsync, expected
):
    from psychopy import core

    events = []
    monkeypatch.setattr(core, "rush", lambda raised: not events.append(raised))
    robot = Watched(lambda _, trial, frame: frame or events.append("frame"))
    robot.idle = lambda: setattr(robot, "_frame", robot._frame + 1)
    session(robot, vsync=vsync, two_ifc=BRIEF | {"trials": 2})
    assert events == expected * 2


def test_the_welcome_names_the_participant_the_session_and_the_distance(session, monkeypatch):
    from followspot.experiments.stage import Stage

    told = []
    monkeypatch.setattr(Stage, "tell", lambda _, text, *__, **___: told.append(text))
    rig = nominal_rig((320, 240), fullscreen=False).model_copy(update={"nominal": False})
    for _ in range(2):
        session(rig=rig, two_ifc=BRIEF | {"trials": 1})
    first, second = (text for text in told if text.startswith("Welcome"))
    assert "Participant 01, rehearsal 1" in first and "70 cm" in first
    assert "Welcome back" in second and "rehearsal 2" in second


def test_escape_pauses_then_quits_and_the_session_resumes(session, window):
    def escape(_, trial, frame):
        if frame == 1 and trial in (3, 6):
            press("escape")
            window.callOnFlip(window.callOnFlip, press, "space" if trial == 3 else "escape")

    task = BRIEF | {"trials": 8}
    (run,) = session(Watched(escape), two_ifc=task)
    assert (run.rows["status"] == "aborted").tolist() == [0, 0, 1, 0, 0, 1]
    before = run.path.read_bytes()
    first, second = session(two_ifc=task)
    assert first.path.read_bytes() == before
    assert [*first.kept["planned"], *second.kept["planned"]] == list(range(1, 9))
    assert second.rows["trial"].tolist() == [7, 8, 9, 10]
    assert second.sidecar.level_grid == first.sidecar.level_grid != {}


def test_a_resumed_session_shows_the_offsets_of_an_unbroken_one(session):
    def quit_in_the_break(*_):
        press("escape")
        raise Interrupted("paused")

    protocol = {"fit_in_breaks": True, "two_ifc": BRIEF | {"trials": 16, "block": 8}}
    (unbroken,) = session(**protocol)
    assert len(session(review=quit_in_the_break, **protocol)[0].rows) == 8
    _, resumed = session(**protocol)
    assert resumed.kept["level"].tolist() == unbroken.kept["level"][8:].tolist()


def test_a_condition_ends_at_its_precision_but_not_before_its_least_trials(session):
    asked = []

    def review(folder, task, meanwhile):
        meanwhile()
        asked.append(task)
        return {"sharp": 0.1, "vague": 0.3}

    (run,) = session(
        review=review,
        conditions=[{"width": 0.2, "name": name} for name in ("sharp", "vague", "unfitted")],
        two_ifc=BRIEF | {"trials": 6, "block": 2, "precision": 0.2, "min_trials": 3},
    )
    assert run.kept["condition"].value_counts().to_dict() == {"sharp": 4, "vague": 6, "unfitted": 6}
    assert (run.rows["status"] == "skipped").sum() == 2
    assert set(asked) == {"2ifc"}


def test_a_skipped_tracking_trial_settles_its_place(session):
    task = TRACK | {"trials": 2, "block": 1, "precision": 0.2, "min_trials": 1}
    (run,) = session(review=lambda *_: {"12": 0.1}, tracking=task)
    assert run.rows.drop_duplicates("trial")["status"].replace("late", "ok").tolist() == [
        "ok",
        "skipped",
    ]
    assert len(run.kept) == 180


@pytest.mark.parametrize("kind", ["rating", "bar", "sure"])
def test_2ifc_confidence_follows_the_size_of_the_offset(session, kind):
    offsets = {"method": "constant", "offsets": [0.0005, 0.3], "trials": 16}
    (run,) = session(
        two_ifc=BRIEF | offsets | {"confidence": kind, "sure_share": 1.0, "sure_reward": 0.9}
    )
    easy, hard = (run.kept[(run.kept["level"].abs() > 1) == side] for side in (True, False))
    assert (easy["response"] == (easy["level"] > 0)).all()
    if kind == "sure":
        assert easy["sure_chosen"].sum() == 0 < hard["sure_chosen"].sum()
        assert (hard["response"].isna() == hard["sure_chosen"]).all()
    else:
        assert (
            hard["confidence"].mean() < easy["confidence"].min() == (4 if kind == "rating" else 1)
        )


def test_the_first_trial_after_a_message_leaves_time_to_fixate(session):
    onsets = []
    robot = Watched(lambda robot, _, frame: frame or onsets.append(robot.now()))
    session(robot, two_ifc=BRIEF | {"trials": 4, "block": 2})
    within, across, again = np.diff(onsets)
    assert across - within == pytest.approx(0.75, abs=0.02)
    assert again == pytest.approx(within)


def test_a_key_from_before_the_end_of_the_stimulus_is_no_answer(session):
    class Hasty(Robot):
        def keys(self, accepted):
            ended = len(self._stage.flips) == self._scene.intervals("12")[1].stop + 1
            if ended and not self.pressed_early:
                self.pressed_early = True
                return [Press("left", self.now() - 0.001)]
            return super().keys(accepted)

    robot = Hasty(0)
    robot.pressed_early = False
    (run,) = session(robot, two_ifc=BRIEF | {"trials": 1})
    assert robot.pressed_early
    assert run.rows["rt"].tolist() == pytest.approx([0.2])


def test_dots_with_no_answer_time_out(session):
    class Silent(Robot):
        def keys(self, accepted):
            return [Press("space", 0.0)]

    (run,) = session(
        Silent(0), dots={"trials": 1, "coherences": [0], "practice": 0, "timeout": 0.2}
    )
    assert run.rows[["choice", "rt", "correct"]].isna().all(axis=None)


def test_the_photodiode_patch_marks_each_interval(session, window, monkeypatch):
    rig = nominal_rig((320, 240), fullscreen=False)
    rig = rig.model_copy(update={"timing": Timing(refresh_rate=60, photodiode="top-left")})
    corner, flip = [], window.flip
    monkeypatch.setattr(window, "flip", lambda: (corner.append(grab(window)[5, 5, 0]), flip()))
    session(rig=rig, two_ifc=BRIEF | {"trials": 1})
    assert set(corner) == {0, 255}
    assert np.diff(np.flatnonzero(corner)).tolist() == [4]
