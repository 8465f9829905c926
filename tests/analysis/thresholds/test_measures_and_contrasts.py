"""Model-free analyses, contrasts, units, and figures in the user's own axes."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter1d

import followspot
from followspot import Analysis, Settings, UserError


def late(target, frames):
    smooth = gaussian_filter1d(target, 4)
    return np.pad(smooth, ((0, 0), (frames, 0)), "edge")[:, :-frames]


@pytest.fixture(scope="module")
def eyes():
    """The right eye is two frames later than the left."""
    rng = np.random.default_rng(0)
    target = rng.normal(size=(24, 600)).cumsum(axis=1)
    seen = target + rng.normal(size=target.shape)
    response = np.r_[late(seen[:12], 18), late(seen[12:], 20)]
    return {"target": target, "response": response, "condition": ["left"] * 12 + ["right"] * 12}


@pytest.fixture(scope="module")
def measured(eyes):
    return followspot.analyze(eyes, frame_rate=60, unit="px", model_free=True)


def test_model_free_writes_its_report_without_jax(eyes, tmp_path):
    frames = {name: eyes[name].ravel() for name in ("target", "response")}
    table = pd.DataFrame(frames).add_suffix("_x").assign(trial=np.repeat(range(24), 600))
    table.assign(condition=np.repeat(eyes["condition"], 600)).to_csv(tmp_path / "eyes.csv")
    script = (
        "import atexit, sys; atexit.register(lambda: print('JAX:', 'jax' in sys.modules))\n"
        "from followspot.app.cli import main; main()"
    )
    options = ["--model-free", "--frame-rate=60", "--baseline=right", "--out", tmp_path / "out"]
    command = [sys.executable, "-c", script, "analyze", tmp_path / "eyes.csv", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "JAX: False" in done.stdout
    assert not (tmp_path / "out/thresholds.csv").exists()
    contrasts = pd.read_csv(tmp_path / "out/contrasts.csv").set_index("quantity")
    assert contrasts.loc["latency", ["condition", "baseline", "unit"]].tolist() == [
        "left",
        "right",
        "ms",
    ]
    assert contrasts.loc["latency", "low"] < -1000 / 30 < contrasts.loc["latency", "high"] < -20
    columns = {
        "measures": "participant session condition axis measure value low high unit",
        "correlograms": "participant session condition axis lag value low high",
    }
    for name, expected in columns.items():
        assert list(pd.read_csv(tmp_path / f"out/{name}.csv")) == expected.split()
    assert "Bayesian bootstrap" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_the_draws_are_those_behind_the_tables(measured):
    draws, row = measured.draws("latency"), measured.measures.query("measure == 'latency'").iloc[1]
    assert draws["right"].quantile([0.025, 0.975]).tolist() == pytest.approx([row.low, row.high])
    contrast = measured.contrast("latency", "right")
    np.testing.assert_array_equal(contrast.draws, draws["right"] - draws["left"])
    row = measured.contrasts.query("quantity == 'latency'").iloc[0]
    assert (contrast.mean, contrast.low, contrast.high) == (row.estimate, row.low, row.high)


def test_sigma_contrasts_are_ratios_of_joint_draws_and_keep_their_doubts(made_up):
    result = made_up(sigma={"1": 5.0, "2": 10.0, "3": 20.0}, loose=("3",))
    analysis = Analysis({result.name: result}, Settings())
    draws, ratio = analysis.draws(), analysis.contrast("sigma", 2.0)
    np.testing.assert_array_equal(ratio.draws, draws["2"] / draws["1"])
    assert ratio.low < 2 < ratio.high
    assert analysis.contrast("sigma", 1, 3, task="2ifc").mean == pytest.approx(0.25, rel=0.1)
    notes = analysis.contrasts.set_index(["task", "condition"])["note"]
    assert notes[notes != ""].to_dict() == {("2ifc", "3"): "slope not constrained"}


def test_wrong_names_are_refused_with_the_right_ones(eyes, measured):
    with pytest.raises(UserError, match="left, right"):
        followspot.analyze(eyes, frame_rate=60, baseline="both")
    with pytest.raises(UserError, match="left and right"):
        measured.contrast("latency", "both")
    with pytest.raises(UserError, match="latency"):
        measured.draws("lag")
    with pytest.raises(UserError, match="no sigma"):
        measured.draws()


def test_another_unit_changes_lengths_alone(eyes, measured):
    options = {"frame_rate": 60, "model_free": True}
    other = followspot.analyze(eyes, unit="px", to_unit="arcmin=1.32", **options).measures
    is_length = (other["measure"] == "rms_error").to_numpy()
    numbers, factor = ["value", "low", "high"], np.where(is_length, 1.32, 1)[:, None]
    np.testing.assert_allclose(other[numbers], measured.measures[numbers] * factor, rtol=1e-6)
    assert set(other["unit"][is_length]) == {"arcmin"}
    degrees = followspot.analyze(eyes, unit="arcmin", to_unit="deg", **options)
    np.testing.assert_allclose(60 * degrees.draws("rms_error"), measured.draws("rms_error"))
    for text in ("arcmin", "arcmin=0", "=2", "arcmin=much"):
        with pytest.raises(UserError, match="--to-unit"):
            followspot.analyze(eyes, unit="px", to_unit=text, **options)


def test_a_known_display_latency_stands_beside_ours(tmp_path):
    protocol = {"conditions": [{"width": "11 arcmin"}], "tracking": {"trials": 3}}
    observer = followspot.SimulatedObserver({"11": 4.0}, hand="springy")
    followspot.simulate_session(tmp_path, followspot.Protocol.model_validate(protocol), observer)
    (result,) = followspot.analyze(tmp_path, model_free=True).results
    sidecars = [s | {"Rig": {"timing": {"latency_ms": 23.0}}} for s in result.participant.sidecars]
    result = replace(result, participant=replace(result.participant, sidecars=tuple(sidecars)))
    text = " ".join(Analysis({"01": result}, Settings()).summary().split())
    assert "display's own latency of 23 ms" in text


def test_plots_draw_the_chosen_models_into_the_users_axes(made_up, measured):
    result = replace(made_up(), measures=measured.results[0].measures)
    analysis, figure = Analysis({result.name: result}, Settings()), Figure()
    names = "thresholds parameters models posterior correlograms measures frequency_response"
    for name in (*names.split(), "traces", "psychometric"):
        ax = figure.add_subplot()
        assert getattr(analysis, f"plot_{name}")(ax=ax) is figure
        assert ax.has_data(), name
    assert not figure.texts and not figure.legends

    ax, ratio = figure.add_subplot(), figure.add_subplot()
    analysis.plot_thresholds(ax=[ax, None, ratio], models="kalman")
    assert ax.get_legend_handles_labels()[1] == ["2IFC", "kalman"]
    assert ratio.get_ylabel() == "Tracking σ / 2IFC σ"
    ax.plot(11, 0.01, "*")
    assert ax.get_ylim()[0] < 0.01


def plain_correlogram(targets, responses, lags, start):
    x, y = np.diff(targets), np.diff(responses)
    later = y[:, start : -max(-lags[0], 1)]
    earlier = (x[:, start - lag :][:, : later.shape[1]] for lag in lags)
    return np.array([np.corrcoef(each.ravel(), later.ravel())[0, 1] for each in earlier])


def test_gaze_from_another_lab_agrees_with_a_plain_calculation(samples, tmp_path):
    roles = {"target": "stim", "response": "resp"}
    columns = {f"{role}_{axis}": f"{axis}_{own}" for role, own in roles.items() for axis in "xy"}
    folder = samples / "data/sonda"
    analysis = followspot.analyze(folder, columns=columns, participant="demo", out=tmp_path)
    assert "because the target jumps" in (tmp_path / "report.html").read_text(encoding="utf-8")
    found = analysis.measures.set_index(["condition", "axis", "measure"])["value"].sort_index()
    files, lags = [loadmat(path) for path in folder.glob("*sm?.mat")], np.arange(-60, 200)
    for axis in "xy":
        x, y = (np.array([f[f"{axis}_{own}"][0, :-2] for f in files]) for own in roles.values())
        curve, ours = plain_correlogram(x, y, lags, 240), found["no jumps", axis]
        assert ours["latency"] == pytest.approx(lags[curve.argmax()] / 0.24, abs=5)
        assert ours["peak"] == pytest.approx(curve.max(), rel=0.03)
        assert ours["width"] == pytest.approx(np.sum(curve > curve.max() / 2) / 0.24, rel=0.05)
        assert ours["rms_error"] == pytest.approx(np.sqrt(np.mean((y - x)[:, 240:] ** 2)), rel=0.01)


def test_a_sum_of_sines_agrees_with_a_plain_fourier_transform(samples):
    path = samples / "data/sum-of-sines.csv"
    analysis, table = followspot.analyze(path), pd.read_csv(path)
    x, y = (table[f"{name}_x"].to_numpy().reshape(4, -1) for name in ("target", "response"))
    xs, ys = (np.fft.rfft(each[:, -2400:]) for each in (x, y))  # Two whole periods.
    lines = np.flatnonzero(np.mean(np.abs(xs) ** 2, axis=0) > 4)
    plain, hz = np.mean(ys / xs, axis=0)[lines], lines / 40
    ours = analysis.frequency_responses
    np.testing.assert_allclose(ours["frequency"], hz, atol=0.003)
    np.testing.assert_allclose(ours["gain"], np.abs(plain), atol=0.06)
    np.testing.assert_allclose(ours["phase"][:8], np.degrees(np.angle(plain))[:8], atol=12)
    lags, found = np.arange(-30, 60), analysis.measures.set_index("measure")["value"]
    curve = plain_correlogram(x, y, lags, 60)
    assert found["latency"] == pytest.approx(lags[curve.argmax()] / 0.06, abs=12)
    assert found["peak"] == pytest.approx(curve.max(), rel=0.02)
