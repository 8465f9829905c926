import csv
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from followspot.analysis.core.wording import alike, number
from followspot.analysis.document.output import check_output, output_folder, write_csv
from followspot.analysis.thresholds.pages.analysis_files import file_stems
from followspot.base.errors import UserError


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*") if p.is_file()
    }


def publish(out, files, command="analyze"):
    with output_folder(out, command) as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


def test_a_new_result_replaces_the_old_and_spares_the_users_files(tmp_path):
    publish(tmp_path, {"report.html": "old", "figures/a.svg": "old", "stale/b.nc": "old"})
    (tmp_path / "figures/mine.svg").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, {"report.html": "new"})
    visible = {name: text for name, text in contents(tmp_path).items() if name[0] != "."}
    assert visible == {"report.html": "new", "figures/mine.svg": "mine", "notes.txt": "mine"}
    assert not (tmp_path / "stale").exists()


def test_an_interrupted_run_changes_nothing(tmp_path):
    publish(tmp_path, {"report.html": "good"})
    before = contents(tmp_path)
    for out in (tmp_path, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt), output_folder(out, "analyze") as folder:
            (folder / "report.html").write_text("half")
            raise KeyboardInterrupt
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_a_file_held_open_by_a_spreadsheet_leaves_the_old_result_whole(tmp_path, monkeypatch):
    publish(tmp_path, {"a.csv": "old", "b.csv": "old", "c.csv": "old"})
    before, rename = contents(tmp_path), Path.replace

    def locked(source, destination):
        if source == tmp_path / "b.csv":
            raise PermissionError("in use")
        return rename(source, destination)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(PermissionError):
        publish(tmp_path, {"a.csv": "new", "b.csv": "new"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("theirs", ["thresholds.csv", "report.html", "figures"])
def test_the_users_file_of_the_same_name_is_never_replaced(tmp_path, theirs):
    (tmp_path / theirs).write_text("mine")
    with pytest.raises(UserError, match=theirs):
        publish(tmp_path, {"thresholds.csv": "", "report.html": "", "figures/a.svg": ""})
    assert contents(tmp_path) == {theirs: "mine"}


def test_another_commands_report_and_a_file_for_a_folder_are_refused_up_front(tmp_path):
    publish(tmp_path, {"report.html": ""}, "confidence")
    with pytest.raises(UserError, match="did not write"):
        check_output(tmp_path, "analyze")
    with pytest.raises(UserError, match="Cannot write"):
        check_output(tmp_path / "report.html" / "results", "analyze")


OLD = {"report.html": "old", "a.csv": "old", "same.csv": "same", "stale/b.nc": "old"}
NEW = {"report.html": "new", "a.csv": "new", "same.csv": "same", "z/c.svg": "new"}
KILLER = """
import json, os, signal, sys
from followspot.analysis.document.output import check_output, output_folder

for line in sys.stdin:  # A child for each request, killed before its nth change to the disk.
    out, files, steps = json.loads(line)
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue

    def count(event, _):
        global steps
        if event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir"):
            steps -= 1
            if steps < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    with output_folder(out, "analyze") as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
    os._exit(0)
"""


def visible(folder):
    return {name: text for name, text in contents(folder).items() if name[0] != "."}


@pytest.fixture(scope="module")
def killed():
    """Publishes in another process, and says whether that was killed before the given step."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KILLER], **pipes) as killer:

        def run(out, files, step):
            print(json.dumps([str(out), files, step]), file=killer.stdin, flush=True)
            status = int(killer.stdout.readline())
            assert status in (0, -signal.SIGKILL)
            return status != 0

        yield run


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("old", [OLD, {}], ids=["replacing", "first"])
def test_a_kill_at_any_step_leaves_a_whole_report_or_none(tmp_path, killed, old):
    def result():
        found = visible(out)
        assert found.pop("mine.txt") == "mine"
        assert found.items() <= old.items() or found.items() <= NEW.items()
        assert "report.html" not in found or found in (old, NEW)
        return found

    outcomes = []
    for step in itertools.count():
        out = tmp_path / str(step)
        out.mkdir()
        (out / "mine.txt").write_text("mine")
        publish(out, old)
        if not killed(out, NEW, step):
            break
        left = result()
        killed(out, {}, step % 23)  # The next run dies too, while it tidies up.
        result()
        check_output(out, "analyze")
        assert result() == (NEW if left == NEW else old)
        outcomes.append(left == NEW)
        publish(out, {"report.html": "third"})
        names = {path.name for path in out.rglob("*")}
        assert names == {"report.html", "mine.txt", ".followspot-analyze.json"}
    assert outcomes.count(False) > 15 and outcomes.count(True) > 3


def test_a_second_writer_is_refused_and_spoils_nothing(tmp_path):
    with output_folder(tmp_path, "analyze") as folder:
        (folder / "report.html").write_text("first")
        with pytest.raises(UserError, match="Another followspot"):
            publish(tmp_path, {"report.html": "second"})
    assert visible(tmp_path) == {"report.html": "first"}


@pytest.mark.parametrize(
    "forge", [lambda m: [*m, "copy.csv"], lambda m: m | {"copy.csv": m["a.csv"], "x": None}]
)
def test_a_name_added_to_the_manifest_is_not_deleted(tmp_path, forge):
    publish(tmp_path, {"report.html": "old", "a.csv": "old"})
    shutil.copy(tmp_path / "a.csv", tmp_path / "copy.csv")
    manifest = tmp_path / ".followspot-analyze.json"
    manifest.write_text(json.dumps(forge(json.loads(manifest.read_text()))))
    publish(tmp_path, {"report.html": "new", "a.csv": "new"})
    assert visible(tmp_path) == {"report.html": "new", "a.csv": "new", "copy.csv": "old"}


def test_a_result_that_the_user_has_edited_is_kept(tmp_path):
    publish(tmp_path, OLD)
    (tmp_path / "a.csv").write_text("annotated")
    with pytest.raises(UserError, match=r"a\.csv would replace changes"):
        publish(tmp_path, NEW)
    publish(tmp_path, {"report.html": "new"})
    assert visible(tmp_path) == {"report.html": "new", "a.csv": "annotated"}


@pytest.mark.parametrize("damage", ["null", "3", "[null, {}]", '{"report.html": []}', "{", ""])
def test_a_damaged_manifest_vouches_for_nothing(tmp_path, damage):
    publish(tmp_path, OLD)
    (tmp_path / ".followspot-analyze.json").write_text(damage)
    with pytest.raises(UserError, match="did not write"):
        publish(tmp_path, NEW)
    assert visible(tmp_path) == OLD


def test_folders_get_ordinary_permissions_and_tempfile_is_not_used(tmp_path, monkeypatch):
    """On Windows, mode 0o700 is an owner-only ACL that files inherit, and tempfile can hang."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda p, mode=0o777: modes.append(mode) or mkdir(p, mode))
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    publish(tmp_path / "out", NEW)
    assert set(modes) == {0o777}


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\t=1"]
    plain = ["-5", "+0.5", "-1e-3", "a=b", "<script>", 'a,"b"']
    write_csv(pd.DataFrame({"condition": formulas + plain, "x": -1.5}), tmp_path / "t.csv")
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [row["condition"] for row in rows] == [f"'{text}" for text in formulas] + plain
    assert {row["x"] for row in rows} == {"-1.5"}


@given(
    st.lists(st.text(max_size=60) | st.sampled_from(["a", "A", "a-2", "../a", "NUL"]), unique=True)
)
def test_any_names_give_distinct_safe_file_names(names):
    stems = list(file_stems(names).values())
    assert len({stem.casefold() for stem in stems}) == len(names)
    assert all(stem and stem != "NUL" and not set(stem) & set('./\\:*?"<>|\0 ') for stem in stems)


@example(0.5, 1.001, 1)
@given(st.floats(1e-12, 1e12), st.floats(1.001, 100), st.sampled_from([-1, 1]))
def test_printed_numbers_keep_their_value_and_limits_stay_apart(value, factor, sign):
    assert float(number(sign * value).replace("−", "-")) == pytest.approx(sign * value, rel=0.0051)
    texts = alike(value, value / factor, value * factor)
    _, low, high = (float(text.replace("−", "-")) for text in texts)
    assert 0 < low <= high == pytest.approx(value * factor, rel=0.0051)
    assert low < high or not 1e-5 <= high < 1e9
