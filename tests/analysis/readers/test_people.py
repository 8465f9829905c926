"""Who has which trials: nobody is pooled or split by a guess, and no trial counts twice."""

import gzip
import json
import re
import shlex
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.special import ndtr

from followspot.analysis.readers.reading import read
from followspot.base.errors import UserError
from followspot.experiments.recording import RunWriter
from followspot.experiments.schema.protocol import load_protocol
from followspot.experiments.schema.records import Sidecar, TrackingRecord, TwoIntervalRecord


@pytest.fixture
def choose(rng):
    def choose(trials=80, sd=3.0):
        level = rng.choice([-8.0, -4, -2, -1, 1, 2, 4, 8], trials)
        right = rng.random(trials) < ndtr(level / sd)
        return pd.DataFrame({"level": level, "response": np.where(right, "right", "left")})

    return choose


def save(rows, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xlsx":
        rows.to_excel(path, index=False)
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(rows.to_csv(index=False).encode()))
    elif path.suffix == ".txt":
        rows.to_csv(path, sep="\t", index=False, encoding="utf-16")
    elif path.suffix == ".tsv":
        rows.to_csv(path, sep="\t", index=False)
    else:
        rows.to_csv(path, sep=";", decimal=",", index=False, encoding="cp1252")


def sizes(*sources, **options):
    reading = read(*sources, **options)
    assert not reading.failures
    return {person.name: len(person.choices.trials) for person in reading.participants}


def offered(source):
    """The keywords that the question offers, in order."""
    with pytest.raises(UserError) as error:
        read(source)
    found = re.findall(r"--(participant-from|participant|column) ('.*?'|[\w=]+)", str(error.value))
    names = {"participant-from": "participant_from", "column": "columns"}
    return [{names.get(flag, flag): shlex.split(value)[0]} for flag, value in found]


@pytest.mark.parametrize("column", ["Subj_idx", "pid", "Participant ID", "SubjectNo", "observer"])
def test_a_column_that_plainly_names_people_is_used(choose, column):
    rows = pd.concat([choose(50).assign(**{column: 1}), choose(70).assign(**{column: 2})])
    assert sizes(rows) == {"1": 50, "2": 70}


@pytest.mark.parametrize(("column", "shuffle"), [("ID", 1), ("workerId", 1), ("Kürzel", 0)])
def test_a_column_that_may_name_people_is_asked_about(choose, column, shuffle):
    rows = pd.concat([choose(50).assign(**{column: "ab"}), choose(70).assign(**{column: "cd"})])
    rows = rows.sample(frac=1, random_state=0) if shuffle else rows
    people, _, together, _ = offered(rows)
    assert (sizes(rows, **people), sizes(rows, **together)) == ({"ab": 50, "cd": 70}, {"NAME": 120})


def test_columns_that_describe_trials_raise_no_question(choose, rng):
    rows = choose(120).sort_values("level")
    extra = {"block": np.repeat([1, 2, 3], 40), "isi_s": rng.choice([1, 2], 120), "lab": "A"}
    assert sizes(rows.assign(half=np.sign(rows["level"]), trial_id=range(120), **extra)) == {
        "1": 120
    }


@pytest.mark.parametrize(
    ("names", "people"),
    [
        (["S01.csv", "S02.csv"], ["S01", "S02"]),
        (["7/trials.csv", "12/trials.csv"], ["7", "12"]),
        (["ann/day1/x.csv", "bo/day2/x.csv"], ["ann", "bo"]),
        (["ann_2ifc_run1.csv", "bo_2ifc_2024-03-01.xlsx"], ["ann", "bo"]),
        (["p1/ses1/x.csv", "p2/ses1/x.csv"], ["p1", "p2"]),
    ],
)
def test_paths_that_may_name_people_are_asked_about(choose, tmp_path, names, people):
    rows = choose(70)
    for name, own in zip(names, (rows[:50], rows), strict=True):  # even if they begin alike
        save(own, tmp_path / name)
    together, apart, *_ = offered(tmp_path)
    assert sizes(tmp_path, **apart) == dict(zip(people, (50, 70), strict=True))
    assert sizes(tmp_path, **together) == {"NAME": 70}


def test_people_and_conditions_may_come_from_a_pattern(choose, one, tmp_path):
    for name in ("ann_easy", "ann_hard", "bo_easy", "bo_hard"):
        save(choose(), tmp_path / f"{name}.csv")
    assert {"participant_from": "{}_*"} in offered(tmp_path)
    ann, _ = read(tmp_path, participant_from="{}_*", condition_from="*_{}").participants
    assert (ann.name, Counter(ann.choices.trials["condition"])) == ("ann", {"easy": 80, "hard": 80})


def test_runs_and_sessions_of_one_name_are_one_persons(choose, one, tmp_path):
    for name in ("kb_session1_run1.csv", "kb_session1_run2.csv", "kb_session2.xlsx"):
        save(choose(), tmp_path / name)
    assert Counter(one(tmp_path).choices.trials["session"]) == {"1": 160, "2": 80}


def test_runs_whose_id_column_differs_are_asked_about(choose, tmp_path):
    for run, name in enumerate(("ann", "bo")):
        save(choose().assign(ID=name), tmp_path / f"run{run}.csv")
    assert sizes(tmp_path, **offered(tmp_path)[0]) == {"ann": 80, "bo": 80}


def test_a_file_that_names_nobody_is_not_made_a_person_among_others(choose, tmp_path):
    for name in ("p1.csv", "p2.csv", "pilot.csv"):
        save(choose(), tmp_path / name)
    assert sizes(tmp_path, **offered(tmp_path)[1]) == {"p1": 80, "p2": 80, "pilot": 80}


@pytest.mark.parametrize("names", [("P01", "p01"), ("01", "1"), ("sub-07", "7")])
def test_spellings_of_a_name_are_one_person_unless_told(choose, one, tmp_path, names):
    for file, name, condition in zip("ab", names, ("easy", "Easy"), strict=True):
        save(choose().assign(participant=name, condition=condition), tmp_path / f"{file}.csv")
    person = one(tmp_path)
    assert list(Counter(person.choices.trials["condition"]).values()) == [160]
    assert any("read as one person" in note for note in person.notes)
    assert len(sizes(tmp_path, participant_from="column")) == 2


@pytest.mark.parametrize("stated", [("ann", "ann"), ("1", "3")])
def test_a_column_that_contradicts_the_file_names_is_a_conflict(choose, tmp_path, stated):
    for file, name in zip(("p1", "p2"), stated, strict=True):
        save(choose().assign(participant=name), tmp_path / f"{file}.csv")
    by_file, by_column = offered(tmp_path)
    assert (set(sizes(tmp_path, **by_file)), set(sizes(tmp_path, **by_column))) == (
        {"p1", "p2"},
        set(stated),
    )


@pytest.fixture
def record(choose, walk, follow, tmp_path):
    def record(name="01", session=1, rate=60.0, task="2ifc", planned=False, **fields):
        fields = {"device": "mouse", "seed": 0, "frame_rate": rate} | fields
        own = {"interval": 0.25} if task == "2ifc" else {"path": "walk"}
        writer = RunWriter(tmp_path, name, Sidecar(task_name=task, **own | fields), session)
        for number, (level, side) in enumerate(choose(30 if task == "2ifc" else 2).to_numpy(), 1):
            shared = {"trial": number, "planned": number if planned else None, "condition": "11"}
            if task == "2ifc":
                writer.append(
                    TwoIntervalRecord(level=level, response=int(side == "right"), **shared)
                )
            else:
                target, time = walk(1, 300), np.arange(300) / rate
                writer.append(
                    TrackingRecord(time=time, target=target.T, response=follow(target).T, **shared)
                )
        return writer.path

    return record


def test_a_renamed_folder_is_a_conflict(record, tmp_path):
    record()
    (tmp_path / "sub-01").rename(tmp_path / "sub-02")
    record()
    assert sizes(tmp_path, **offered(tmp_path)[0]) == {"01": 30, "02": 30}


@pytest.mark.parametrize("task", ["2ifc", "tracking"])
def test_a_recording_wins_over_its_copies(record, tmp_path, task):
    path = record(task=task)
    shutil.copytree(tmp_path / "sub-01", tmp_path / "backup/sub-01")
    backup = tmp_path / "backup" / path.relative_to(tmp_path)
    lines = path.read_text().splitlines(keepends=True)
    backup.write_text("".join(lines[: len(lines) // 2 + 1]))
    shutil.copy(path, path.with_stem(f"{path.stem} - Copy"))
    save(pd.read_csv(path, sep="\t").round(3), tmp_path / "to look at.xlsx")
    reading = read(tmp_path)
    (person,) = reading.participants
    data = person.choices or person.tracking
    assert (len(data.trials), data.unit) == (30 if task == "2ifc" else 2, "arcmin")
    assert [each.reason for each in reading.skipped] == [f"it is a copy of {path}"] * 3


def test_a_session_that_two_programs_wrote_counts_once(record, tmp_path):
    record(planned=True), record(planned=True), record(planned=True, session=2)
    assert sizes(tmp_path) == {"01": 60}


def test_merged_sorted_and_doubled_tables_count_once(choose, tmp_path):
    first, second = choose(200), choose(150)
    save(pd.concat([first, first]), tmp_path / "p1_a.csv")
    assert sizes(tmp_path) == {"p1": 200}
    save(second, tmp_path / "p1_b.csv")
    save(second.sort_values("level"), tmp_path / "p1_sorted.xlsx")
    assert sizes(tmp_path) == {"p1": 350}
    (tmp_path / "p1_sorted.xlsx").unlink()
    save(pd.concat([second, first]), tmp_path / "p1_all.csv")
    assert sizes(tmp_path) == {"p1": 350}


def test_sessions_in_one_order_with_few_errors_are_not_copies(tmp_path, answers):
    save(answers, tmp_path / "p1_run1.csv")
    save(pd.concat([answers, answers[:12]]), tmp_path / "p1_run2.csv")
    assert sizes(tmp_path) == {"p1": 52}


def test_a_file_that_was_put_into_two_sessions_counts_once(choose, answers, tmp_path):
    for session in (1, 2):
        save(answers, tmp_path / f"p1_session{session}.csv")
    for session, rows in enumerate([choose(200)] * 2, 1):
        save(rows, tmp_path / f"p2_session{session}.csv")
    assert sizes(tmp_path) == {"p1": 40, "p2": 200}


def test_the_same_trials_under_two_names_bring_a_warning(table, walk, tmp_path):
    save(table, tmp_path / "p1.csv")
    signals = {
        name: table[f"{name}_x"].to_numpy().reshape(4, -1) for name in ("target", "response")
    }
    savemat(tmp_path / "p2.mat", signals | {"fps": 60})
    assert all("the same trials" in " ".join(p.notes) for p in read(tmp_path).participants)


def test_every_file_is_read_or_listed(choose, record, tmp_path):
    for name in ("p1.csv", "p2.txt", "p3.csv.gz", "p4.xlsx"):
        save(choose(), tmp_path / name)
    record("05"), record("05", task="tracking").write_text("")
    record("05", session=2).unlink()
    for name, text in {"notes.txt": 'went "well', "p1.psydat": "x", "none.csv": ""}.items():
        (tmp_path / name).write_text(text)
    reading = read(tmp_path)
    assert [person.name for person in reading.participants] == ["05", "p1", "p2", "p3", "p4"]
    assert reading.participants[0].exclusions[0].reason == "it holds no trial"
    listed = sorted(each.what.rpartition(".")[2] for each in reading.skipped)
    assert listed == ["csv", "json", "psydat", "txt"]


def test_results_among_the_data_are_passed_over_but_simulated_recordings_are_not(record, tmp_path):
    table = record().relative_to(tmp_path).as_posix()
    (tmp_path / "report.html").touch()
    (tmp_path / ".followspot-demo.json").write_text(json.dumps([table, "report.html"]))
    assert (sizes(tmp_path), read(tmp_path).skipped) == ({"01": 30}, ())


def changed(section, key, value):
    protocol = load_protocol("standard").model_dump(mode="json")
    (protocol[section][0] if section == "conditions" else protocol[section])[key] = value
    return {"protocol": protocol}


@pytest.mark.parametrize(
    ("task", "other", "named"),
    [
        ("tracking", {"rate": 67.0}, "frame rate"),
        ("tracking", {"device": "gaze"}, "device"),
        ("tracking", changed("conditions", "contrast", 0.05), "stimulus of condition 11"),
        ("tracking", changed("tracking", "step_sd", 0.01), "speed"),
        ("2ifc", {"rig": {"name": "lab2"}}, "rig"),
        ("2ifc", {"interval": 0.5}, "interval"),
        ("2ifc", changed("two_ifc", "gap", 0.9), "gap"),
    ],
)
def test_sessions_that_differ_are_kept_apart(record, tmp_path, task, other, named):
    usual = {"protocol": load_protocol("standard").model_dump(mode="json"), "rig": {"name": "lab1"}}
    for session, fields in enumerate((usual | other, usual, usual), 1):
        record(session=session, task=task, **fields)
    most, rest = read(tmp_path).participants
    assert (most.name, rest.name, rest.person) == ("01 (ses-02, ses-03)", "01 (ses-01)", "01")
    assert named in rest.notes[0] and len(rest.sidecars) == 1


def test_what_is_exactly_on_one_scale_is_joined(record, one, tmp_path):
    record(), record(session=2, rate=120.0)
    record(task="tracking"), record(session=2, task="tracking", rate=59.95)
    person = one(tmp_path)
    assert Counter(person.choices.trials["session"]) == {"01": 30, "02": 30}
    assert [trial.session for trial in person.tracking.trials] == ["01", "01", "02", "02"]


def test_one_table_at_two_rates_is_kept_apart(table):
    table.loc[table["trial"] > 2, "time"] *= 60 / 67
    assert sorted(p.tracking.frame_rate for p in read(table).participants) == [60, 67]


FORMATS = (".csv", ".tsv", ".txt", ".csv.gz", ".xlsx")


@pytest.mark.parametrize("seed", range(30))
def test_no_handling_of_the_files_silently_changes_who_has_which_trials(choose, seed, tmp_path):
    """Files are split, copied, renamed, saved in other formats and given in any order."""
    rng = np.random.default_rng(seed)
    people = {name: choose(int(rng.integers(60, 100))) for name in ("Jörg", "bo", "cy")}
    style, files = rng.choice(["column", "id", "p", "file", "folder"]), []
    for number, (name, rows) in enumerate(people.items(), 1):
        column = {"column": "Subject", "id": "ID"}.get(style)
        rows = rows.assign(**{column: name}) if column else rows
        rows = rows.sample(frac=1, random_state=seed, axis=int(rng.integers(2)))
        cuts = [0, *([int(rng.integers(25, len(rows) - 25))] if rng.random() < 0.5 else []), None]
        for run in range(len(cuts) - 1):
            stem = {"p": f"p{number}_run{run}", "file": f"{name}_run{run}"}.get(
                style, f"run{len(files)}" if column else f"{name}/block{run}"
            )
            piece = rows[cuts[run] : cuts[run + 1]]
            copies = {"": piece, " - Copy": piece, "_backup": piece[: len(piece) * 3 // 4]}
            for ending in ["", *(end for end in list(copies)[1:] if rng.random() < 0.4)]:
                files.append(tmp_path / f"{stem}{ending}{rng.choice(FORMATS)}")
                save(copies[ending], files[-1])
    given = [files[i] for i in rng.permutation(len(files))] if seed % 2 else tmp_path
    options = {}
    if style in ("id", "file", "folder"):
        options = next(each for each in offered(given) if "participant" not in each)
    reading = read(given, **options)

    def trials(rows):
        return sorted(zip(rows["level"], rows["response"].isin(["right", 1]), strict=True))

    assert not reading.failures
    assert sorted(trials(p.choices.trials) for p in reading.participants) == sorted(
        map(trials, people.values())
    )
