"""Crashes at any moment, two sessions at once, and what other BIDS tools look for."""

import shutil
from pathlib import Path

import pytest

from followspot.base.errors import UserError
from followspot.experiments.recording import find_runs, read_run
from followspot.experiments.schema.protocol import load_protocol
from followspot.experiments.session.bids import list_participants
from followspot.experiments.session.custody import custody
from followspot.experiments.session.ledger import new_session, unfinished_session

RELEASED = Path(__file__).with_name("format_1")


def test_a_second_session_is_refused_only_for_the_same_participant_and_folder(tmp_path):
    with custody(tmp_path, "P1", print):
        with pytest.raises(UserError, match="is running"), custody(tmp_path, "p1", print):
            pass
        with custody(tmp_path, "P2", print), custody(tmp_path / "other", "P1", print):
            pass
    with custody(tmp_path, "P1", print):
        pass


@pytest.mark.parametrize(
    ("held", "added"),
    [
        (b"", b"participant_id\nsub-01\nsub-02\n"),
        (b"\xef\xbb\xbfparticipant_id\tage\r\nsub-01\t007", b"\r\nsub-02\tn/a\r\n"),
        (b'note\tparticipant_id\n"M\xfcller"\t01\n', b"n/a\tsub-02\n"),
    ],
)
def test_participants_are_added_and_the_users_columns_stay(tmp_path, held, added):
    table = tmp_path / "participants.tsv"
    table.write_bytes(held)
    for name in ("sub-01", "sub-02"):
        (tmp_path / name).mkdir()
        list_participants(tmp_path)
    assert table.read_bytes() == held + added


def test_a_participants_table_of_another_kind_is_left_alone(tmp_path):
    (tmp_path / "sub-01").mkdir()
    (tmp_path / "participants.tsv").write_text("name;age\n")
    notes = []
    with custody(tmp_path, "01", notes.append):
        pass
    assert "no participant_id" in notes[0]
    assert (tmp_path / "participants.tsv").read_text() == "name;age\n"


def test_a_released_session_resumes_even_from_a_sidecar_alone(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    choices, tracking = find_runs(tmp_path)
    sidecar = read_run(choices).sidecar
    protocol = load_protocol(sidecar.protocol)
    choices.write_text("".join(choices.read_text().splitlines(keepends=True)[:4]))
    ledger = unfinished_session(tmp_path, "01", protocol)
    assert [trial.number for trial in ledger.tallies["2ifc"].pending] == list(range(4, 11))
    for path in (choices, choices.with_suffix(".json"), tracking):
        path.unlink()
    ledger = unfinished_session(tmp_path, "01", protocol)
    assert (ledger.session, ledger.seed, (*ledger.tallies,)) == (
        1,
        sidecar.seed,
        sidecar.task_order,
    )


def test_an_empty_session_folder_gives_up_its_number(tmp_path):
    (tmp_path / "sub-01/ses-01/beh").mkdir(parents=True)
    assert new_session(tmp_path, "01", load_protocol("smoke"), None).session == 1
