import subprocess
import sys

import numpy as np
import psutil
import pytest

from followspot.app import interim
from followspot.experiments.recording import RunWriter
from followspot.experiments.schema.records import Sidecar, TwoIntervalRecord


def children():
    return {child.pid for child in psutil.Process().children()}


def test_precision_is_the_relative_half_width_of_each_conditions_interval(tmp_path):
    rng = np.random.default_rng(0)
    sidecar = Sidecar(task_name="2ifc", frame_rate=60, device="mouse", seed=0, interval=0.25)
    writer = RunWriter(tmp_path, "01", sidecar)
    for trial, condition in enumerate(["few"] * 30 + ["many"] * 200, 1):
        level = float(rng.integers(-8, 9))
        response = int(rng.normal(level, 3) > 0)
        writer.append(
            TwoIntervalRecord(trial=trial, condition=condition, level=level, response=response)
        )
    result = interim.quick_fit([writer.path])
    assert 0.1 < result.precision["many"] < 0.5 < result.precision["few"]
    assert "many" in result.summary


def test_a_fit_that_fails_only_says_so(tmp_path):
    (tmp_path / "notes.tsv").write_text("a\tb\n1\t2\n")
    result = interim.quick_fit([tmp_path / "notes.tsv"])
    assert "notes.tsv" in result.summary
    assert "unharmed" in result.summary
    assert result.precision == {}


def test_no_fit_outlives_its_break(tmp_path, monkeypatch):
    def escape():
        raise KeyboardInterrupt

    before = children()
    with pytest.raises(KeyboardInterrupt):
        interim.quick_fit([tmp_path], escape)
    monkeypatch.setattr(interim, "PATIENCE", 0.01)
    assert "took too long" in interim.quick_fit([tmp_path]).summary
    assert children() == before


def test_the_process_that_draws_does_not_load_jax():
    code = "import sys, followspot.app.session; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
