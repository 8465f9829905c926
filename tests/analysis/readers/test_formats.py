"""MATLAB files, codes for missing values, rounded clocks, and help with unknown columns."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.special import ndtr

from followspot.analysis.readers.reading import read
from followspot.base.errors import UserError
from followspot.experiments.recording import RunWriter
from followspot.experiments.schema.records import Sidecar, TwoIntervalRecord


@pytest.fixture
def signals(walk, follow):
    target = walk(4, 300)
    return {"target": target, "response": follow(target), "sigma": np.array([1.0, 1, 2, 2])}


def save_v73(path, variables):
    """An HDF5 file behind MATLAB's header, with arrays in column order."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            file[name] = np.atleast_2d(value).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM")


@pytest.mark.parametrize(
    "save",
    [
        save_v73,
        lambda path, variables: savemat(path, variables, format="4"),
        lambda path, variables: savemat(path, {"study": {"data": variables}}, do_compression=True),
        lambda path, variables: savemat(
            path,
            {"trials": np.rec.fromarrays([*map(_cells, variables.values())], names=[*variables])},
        ),
    ],
)
def test_every_mat_version_and_structs_read_alike(signals, one, tmp_path, save):
    save(tmp_path / "a.mat", signals)
    data = one(tmp_path).tracking
    assert (data.frame_rate, data.unit, data.conditions) == (60, "px", ("1", "2"))
    np.testing.assert_array_equal([t.response[:, 0] for t in data.trials], signals["response"])


def _cells(rows):
    cells = np.empty(len(rows), object)
    cells[:] = list(rows)
    return cells


@pytest.mark.parametrize(
    "stated", [{"frameRate": 144}, {"ifi": 1 / 144}, {"screen": {"refresh_rate": 144}}]
)
def test_a_mat_files_own_rate_is_used(signals, one, tmp_path, stated):
    savemat(tmp_path / "a.mat", signals | stated)
    assert one(tmp_path).tracking.frame_rate == pytest.approx(144)


@pytest.mark.parametrize(
    ("stated", "offer"),
    [
        ({"fs": 500}, "--frame-rate 500 .from fs"),
        ({"fps": 60, "ifi": 1 / 120}, "--frame-rate 60 .* or --frame-rate 120"),
        ({"t": np.arange(300) / 75}, "--column time=t"),
        ({"sigma": None}, "add --frame-rate HZ"),
    ],
)
def test_a_rate_is_never_assumed_beside_a_candidate(signals, one, tmp_path, stated, offer):
    savemat(tmp_path / "a.mat", {k: v for k, v in (signals | stated).items() if v is not None})
    with pytest.raises(UserError, match=offer):
        read(tmp_path)
    assert one(tmp_path, frame_rate=75).tracking.frame_rate == 75


def test_sondas_variables_are_suggested(samples):
    path = samples / "data/sonda/demo_v1clsm1.mat"
    with pytest.raises(UserError, match=r"target_x=x_stim .* --column response_y=y_resp"):
        read(path)


@pytest.mark.parametrize("code", [-999, 9999, -32768])
def test_codes_for_lost_samples_are_missing(table, signals, one, code):
    table.loc[100:119, "response_x"] = signals["response"][0, 100:120] = code
    for person in (one(table), one(signals, frame_rate=60)):
        assert np.isnan(person.tracking.trials[0].response).sum() == 20
        assert any(f"{code} was read as a missing response (20 times)" in n for n in person.notes)


def test_codes_among_choices_are_missing_but_real_levels_are_not(answers, one):
    rows = answers.assign(confidence=[1, 2, 3, -999] * 5).astype({"response": object})
    rows.loc[0, "response"], rows.loc[1, "level"] = -99, 999
    trials = one(rows).choices.trials
    assert (len(trials), trials["confidence"].min()) == (18, 1)
    assert (
        len(one(answers.assign(level=answers["level"].replace({8: 99, -8: -99}))).choices.trials)
        == 20
    )


@pytest.mark.parametrize("rate", [60, 85, 120, 144, 240])
def test_times_rounded_to_hundredths_give_the_clean_result(table, one, rate):
    data = one(table.assign(time=(table["time"] * 60 / rate).round(2))).tracking
    assert data.frame_rate == pytest.approx(rate, rel=0.002)
    np.testing.assert_array_equal(np.ravel([t.target for t in data.trials]), table["target_x"])


def test_late_frames_on_a_round_clock_stay_late_frames(table, one, rng):
    ticks = 0.01 * (1 + (rng.random((4, 300)) < 0.04))
    assert one(table.assign(time=ticks.cumsum(1).ravel().round(2))).tracking.frame_rate == 100


def test_jitter_and_references_are_carried(table, one, rng):
    jittered = table["condition"] == "wide"
    table["shown_x"] = (table["target_x"] + rng.normal(size=len(table))).where(jittered)
    data = one(table).tracking
    assert (data.references, data.trials[1].shown) == (("wide",), None)
    np.testing.assert_array_equal(data.trials[0].shown[:, 0], table["shown_x"][:300])
    assert one(table.drop(columns="shown_x"), reference="Narrow").tracking.references == ("narrow",)
    with pytest.raises(UserError, match="no condition of the tracking"):
        read(table, reference="typo")


def suggestion(rows):
    with pytest.raises(UserError) as error:
        read(rows)
    return str(error.value)


@pytest.fixture
def staircases(rng):
    """Two interleaved conditions under a name that says nothing, and a step size that varies."""
    level, axis = rng.choice([-6, -3, -1, 1, 3, 6], 400), rng.choice([45, 90], 400)
    right = rng.random(400) < ndtr(level / np.where(axis == 45, 6, 1.2))
    steps = np.where(np.arange(400) < 40, 2, 1)
    return pd.DataFrame(
        {"st.stepSize": steps, "st.axis": axis, "st.intensity": level, "key.keys": right + 1}
    )


def test_suggestions_are_those_that_the_values_support(staircases, rng):
    decoys = {"stimulus": rng.choice([1, 2], 400), "shift": rng.normal(size=400), "resp_ms": 500}
    assert suggestion(staircases.assign(**decoys)).endswith(
        "with: --column level=st.intensity --column response=key.keys --column condition=st.axis"
    )


def test_of_two_candidates_neither_is_chosen(staircases):
    message = suggestion(staircases.assign(offset_px=staircases["st.intensity"] * 30))
    assert "either --column level=st.intensity or --column level=offset_px" in message
    assert "level=" not in message.partition("Also add")[2]


def test_a_staircases_response_is_suggested_as_the_outcome(rng):
    level = rng.uniform(0.01, 0.1, 200)
    rows = {"q.intensity": level, "q.response": (rng.random(200) < 0.5 + 5 * level) * 1}
    assert suggestion(pd.DataFrame(rows)).endswith("level=q.intensity --column correct=q.response")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_sidecar_that_was_saved_on_windows(one, tmp_path, encoding):
    sidecar = Sidecar(task_name="2ifc", frame_rate=60, device="mouse", seed=0, unit="µm")
    writer = RunWriter(tmp_path, "01", sidecar)
    writer.append(TwoIntervalRecord(condition="a", level=1.0, response=1))
    path = writer.path.with_suffix(".json")
    path.write_text(json.dumps(json.loads(path.read_bytes()), ensure_ascii=False), encoding)
    assert one(tmp_path).choices.unit == "µm"
