"""`followspot confidence`, from a recording or a table to the files that it writes."""

import pandas as pd
import pytest

from followspot.analysis.confidence import report
from followspot.analysis.confidence.observer import DecisionTask, Observer
from followspot.analysis.confidence.pipeline import fit_confidence
from followspot.analysis.confidence.simulation import simulate_decisions
from followspot.analysis.readers.decisions import read_decisions
from followspot.experiments.recording import RunWriter
from followspot.experiments.schema.records import DotsRecord, Sidecar

STRENGTHS = (0.0, 0.05, 0.15, 0.4)
COLUMNS = "participant strength n accuracy accuracy_model rt rt_model confidence confidence_model"
MODEL_COLUMNS = "participant condition model trials parameters log_likelihood bic leads"


def record(root, trials, practice=0, rehearsal=True):
    sidecar = Sidecar(task_name="dots", frame_rate=60, device="mouse", rehearsal=rehearsal, seed=0)
    writer = RunWriter(root, "07", sidecar)
    for number, row in enumerate(trials.to_dict("records"), 1):
        values = {name: value for name, value in row.items() if pd.notna(value)}
        status = "practice" if number <= practice else "ok"
        writer.append(DotsRecord(trial=number, condition="any", status=status, **values))


def test_a_recording_needs_no_options(tmp_path, followspot_cli):
    task = DecisionTask(STRENGTHS, horizon=2.0, step=0.04)
    record(tmp_path / "data", simulate_decisions(Observer(12, 0.25), task, 310), practice=10)
    command = (
        "confidence",
        tmp_path / "data",
        "--out",
        tmp_path / "out",
        "--model",
        "noisy-report",
    )
    done = followspot_cli(*command)
    assert done.returncode == 0, done.stderr
    assert "300 trials of a reaction-time task" in done.stdout and "rehearsal" in done.stdout

    table = pd.read_csv(tmp_path / "out/confidence.csv", dtype={"participant": str})
    assert list(table)[:9] == COLUMNS.split()
    assert set(table["participant"]) == {"07"} and tuple(table["strength"]) == STRENGTHS
    assert table["rt_model"].to_numpy() == pytest.approx(table["rt"], abs=0.1)
    assert table["confidence_model"].to_numpy() == pytest.approx(table["confidence"], abs=0.03)
    figures = {path.stem for path in (tmp_path / "out/figures").glob("*.svg")}
    assert figures == {"fit-1-strength", "fit-1-time", "fit-1-policy"}
    checks = set(pd.read_csv(tmp_path / "out/checks.csv")["check"])
    assert {"Rehearsal (reaction time)", "Signal (reaction time)"} <= checks
    models = pd.read_csv(tmp_path / "out/models.csv")
    assert list(models) == MODEL_COLUMNS.split() and list(models["model"]) == [
        "pomdp",
        "noisy-report",
    ]
    again = followspot_cli(*command)
    assert "Reusing 1 of 1" in again.stderr and again.stdout == done.stdout


def test_one_participants_two_tasks_stay_apart(tmp_path):
    timed, fixed = (DecisionTask(STRENGTHS, each, horizon=2.0, step=0.04) for each in ((), (0.8,)))
    record(tmp_path, simulate_decisions(Observer(12, 0.25), timed, 20))
    wagers = simulate_decisions(Observer(5), fixed, 40, sure_share=0.5).drop(columns="confidence")
    record(tmp_path, wagers)
    brief, free = read_decisions(tmp_path).participants[0].decisions
    assert (brief.condition, free.condition) == ("fixed duration", "reaction time")
    assert (brief.trials["response"] == 2).sum() == wagers["sure_chosen"].sum() > 0


def test_a_rehearsal_stays_out_of_a_participants_real_runs(tmp_path):
    trials = pd.DataFrame({"strength": [-0.1, 0.1, 0.2], "choice": [0, 1, 1], "rt": 0.6})
    record(tmp_path, trials)
    record(tmp_path, trials.head(2), rehearsal=False)
    (data,) = read_decisions(tmp_path).participants[0].decisions
    assert len(data.trials) == 2 and ["is a rehearsal" in str(n) for n in data.notes] == [True]


def test_names_stay_text_and_a_failure_is_reported_after_writing(tmp_path, followspot_cli):
    name = "=<b>x</b>$"
    rows = [(name, 0.1, 200, 140), (name, 0.3, 200, 190), ("few", 0.1, 4, 3), ("typo", 0.1, 4, 5)]
    table = pd.DataFrame(rows, columns=["participant", "strength", "n", "n_correct"])
    table.to_csv(tmp_path / "counts.csv", index=False)
    done = followspot_cli("confidence", tmp_path / "counts.csv", "--out", tmp_path / "out")
    assert done.returncode == 1 and "lacks typo, few" in done.stderr
    assert "No fit for typo: counts.csv, row 5" in done.stdout
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<b>x" not in page and "&lt;b&gt;x" in page and "No fit for few" in page
    assert "Neural Information Processing Systems" in page
    assert f"'{name}" in (tmp_path / "out/confidence.csv").read_text()


def test_a_study_has_a_summary_and_a_page_for_each_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_IN_FULL", 1)
    task = DecisionTask(STRENGTHS, durations=(1.0,), step=1.0)
    observer = Observer(5, criteria=(0.6, 0.75), report_noise=0.15)
    people = [simulate_decisions(observer, task, 300, seed=n).assign(participant=n) for n in (1, 2)]
    trials = pd.concat(people).drop(columns="duration")
    result = fit_confidence(trials, out=tmp_path, models=["noisy-report"], workers=1)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "noisy-report in 2" in result.summary() and "All participants" in page
    assert 'href="fit-2/report.html"' in page and (tmp_path / "fit-2/report.html").exists()
    assert page.count("Decisions were modelled") == 1


def test_a_mistake_is_one_line_and_writes_nothing(tmp_path, followspot_cli):
    (tmp_path / "a.csv").write_text("coh,choice\n-0.1,0\n")
    done = followspot_cli("confidence", tmp_path / "a.csv", "--out", tmp_path / "out")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].endswith("--column strength=coh")
    assert not (tmp_path / "out").exists()
