import json
from pathlib import Path

import numpy as np
import pytest

from followspot import read
from followspot.base.errors import UserError
from followspot.experiments.recording import RunWriter, find_runs, read_run
from followspot.experiments.schema.protocol import load_protocol
from followspot.experiments.schema.records import Sidecar, TrackingRecord, TwoIntervalRecord
from followspot.experiments.session.ledger import (
    check_same_observer,
    new_session,
    unfinished_session,
)

SMOKE = load_protocol("smoke")


def sidecar(task="tracking", **more):
    return Sidecar(task_name=task, frame_rate=60, device="mouse", seed=1, **more)


def trial(number, **more):
    target = np.random.default_rng(number).normal(0, 50, (3, 2))
    response = target + 1
    response[1] = np.nan
    time = np.arange(3) / 60
    return TrackingRecord(
        trial=number, condition="011", time=time, target=target, response=response, **more
    )


def test_trials_come_back_as_written(tmp_path):
    writer = RunWriter(tmp_path, "sub-P7", sidecar(path="walk"))
    for number, status in enumerate(["practice", "ok", "repeated", "late", "aborted"], 1):
        writer.append(trial(number, status=status))
    (table,) = find_runs(tmp_path)
    run = read_run(table)
    assert table == tmp_path / "sub-P7/ses-01/beh/sub-P7_ses-01_task-tracking_run-01_beh.tsv"
    assert (run.participant, run.sidecar, run.cut_short) == ("P7", writer.sidecar, False)
    assert run.kept["trial"].unique().tolist() == [2, 4]
    assert set(run.rows["condition"]) == {"011"}
    np.testing.assert_allclose(run.kept[["response_x", "response_y"]][:3], trial(2).response)


def test_a_recording_of_the_first_format_keeps_its_meaning():
    folder = Path(__file__).with_name("format_1")
    for run in map(read_run, find_runs(folder)):
        assert load_protocol(run.sidecar.protocol).tracking.duration == 3
    (person,) = read(folder).participants
    (walk,) = person.tracking.trials
    assert (person.name, person.tracking.unit, person.tracking.frame_rate) == ("01", "arcmin", 60)
    assert (walk.condition, len(walk.target)) == ("15", 180)
    assert [*walk.target[-1], *walk.response[-1]] == pytest.approx([-3.186924, -6.681745])
    assert (person.choices.interval, len(person.choices.trials)) == (0.25, 10)
    assert person.choices.trials.iloc[1][["level", "response"]].tolist() == [1.875, 1]


@pytest.mark.parametrize("task", ["tracking", "2ifc"])
def test_a_table_cut_at_any_byte_gives_exactly_its_whole_trials(tmp_path, task):
    writer, ends = RunWriter(tmp_path, "01", sidecar(task)), []
    for number in (1, 2):
        choice = TwoIntervalRecord(trial=number, condition="a", level=-1.25, response=0)
        writer.append(trial(number) if task == "tracking" else choice)
        ends.append(writer.path.stat().st_size)
    content = writer.path.read_bytes()
    for size in {*range(0, len(content), 7), *ends, ends[0] - 1, ends[0] + 1, ends[1] - 1}:
        writer.path.write_bytes(content[:size])
        assert read_run(writer.path).kept["trial"].nunique() == sum(end <= size for end in ends)


def test_a_full_disk_leaves_the_table_as_it_was(tmp_path):
    resource = pytest.importorskip("resource")
    writer = RunWriter(tmp_path, "01", sidecar())
    writer.append(trial(1))
    before, limits = writer.path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 50, limits[1]))
    try:
        with pytest.raises(OSError):
            writer.append(trial(2))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert writer.path.read_bytes() == before


def test_nothing_is_overwritten_even_by_a_rival_writer(tmp_path):
    first, rival = (RunWriter(tmp_path, "01", sidecar()) for _ in range(2))
    first.append(trial(1))
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(FileExistsError):
        rival.append(trial(2))
    RunWriter(tmp_path, "01", sidecar()).append(trial(3))
    assert len(find_runs(tmp_path)) == 2
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "..", "", "a_b", "é", "x" * 300, "a\nb"])
def test_an_id_that_is_not_a_plain_label_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="letters"):
        RunWriter(tmp_path / "data", name, sidecar())
    assert not list(tmp_path.iterdir())


def test_a_newer_format_or_an_edited_table_is_explained(tmp_path):
    writer = RunWriter(tmp_path, "01", sidecar())
    writer.append(trial(1))
    writer.path.write_text(writer.path.read_text().replace(".", ","))
    with pytest.raises(UserError, match="no longer as followspot wrote it"):
        read_run(writer.path)
    path = writer.path.with_suffix(".json")
    newer = {"FormatVersion": 99, "TaskName": "contrast"}
    path.write_text(json.dumps(json.loads(path.read_text()) | newer))
    with pytest.raises(UserError, match="Update followspot"):
        read_run(writer.path)


def test_the_task_order_alternates_between_participants_and_between_sessions(tmp_path):
    def first_task(participant):
        ledger = new_session(tmp_path, participant, SMOKE, None)
        order = tuple(ledger.tallies)
        RunWriter(tmp_path, participant, sidecar(task_order=order), ledger.session).append(trial(1))
        return order[0]

    for names in (("ann", "bob"), ("P01", "P02")):
        firsts = [first_task(name) for name in names * 2]
        assert firsts == ["tracking", "2ifc", "2ifc", "tracking"]


def test_a_session_goes_on_after_its_last_settled_trial(tmp_path):
    facts = {"protocol": SMOKE.model_dump(mode="json"), "task_order": ("tracking", "2ifc")}
    writer = RunWriter(tmp_path, "01", sidecar(**facts))
    for number, (planned, status) in enumerate([(1, "repeated"), (2, "ok"), (3, "aborted")], 1):
        writer.append(trial(number, planned=planned, status=status))
    ledger = unfinished_session(tmp_path, "01", SMOKE)
    assert [trial.number for trial in ledger.tallies["tracking"].pending] == [3, 1]
    assert (ledger.seed, ledger.tallies["tracking"].last_trial) == (1, 3)
    assert unfinished_session(tmp_path, "01", load_protocol("standard")) is None


def test_a_rehearsal_cannot_join_a_real_participant(tmp_path):
    RunWriter(tmp_path, "a1", sidecar()).append(trial(1))
    check_same_observer(tmp_path, "a1", rehearsal=False)
    with pytest.raises(UserError, match="must not mix"):
        check_same_observer(tmp_path, "a1", rehearsal=True)
    with pytest.raises(UserError, match="only in case"):
        check_same_observer(tmp_path, "A1", rehearsal=False)
