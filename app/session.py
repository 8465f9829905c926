"""A lab session, from the protocol to the quick fit."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from ..base.errors import UserError
from ..base.toml import validate
from ..calibration.display_checks import RATE_TOLERANCE, fast_checks
from ..calibration.rig import Rig
from ..calibration.window import open_window
from ..experiments.devices.mouse import Mouse
from ..experiments.devices.robot import Robot
from ..experiments.recording import find_runs, participant_label, read_run
from ..experiments.scene import Scene
from ..experiments.schema.protocol import Protocol, ProtocolSource, load_protocol
from ..experiments.schema.records import TaskName
from ..experiments.session import preflight
from ..experiments.session.custody import custody
from ..experiments.session.dialog import ask_participant
from ..experiments.session.ledger import (
    Ledger,
    check_same_observer,
    new_session,
    unfinished_session,
)
from ..experiments.session.outcome import SessionResult
from ..experiments.session.runner import Runner
from ..experiments.stage import Stage
from .interim import quick_fit

Notify = Callable[[str], object]


def run_session(
    protocol: ProtocolSource = "standard",
    *,
    participant: str | None = None,
    data: str | Path = "data",
    rig: Rig | str | Path | None = None,
    device: str | None = None,
    robot: bool = False,
    rehearsal: bool = False,
    resume: bool | Callable[[str], bool] = True,
    seed: int | None = None,
    fit: bool = True,
    notify: Notify = print,
) -> SessionResult:
    """Run a protocol in a PsychoPy window, recording each trial as it ends.

    Args:
        protocol: A `Protocol`, a TOML file, a dict with a file's keys, or a preset's name.
        participant: Letters and digits. Without it, a dialog asks.
        data: The BIDS folder that holds all participants.
        rig: A `Rig`, its name or its file; by default this computer's only one.
        device: ``mouse``, ``leap`` or ``gaze``, in place of the protocol's.
        robot: An observer that reads the window's pixels does the session, as a rehearsal.
        rehearsal: Go on without a rig or vsync, repeat no trial, and mark the data.
        resume: Whether to take up an unfinished session of this protocol and not start a new
            one; or a function that is told of that session and decides.
        seed: Fixes a new session's trials and noise. By default it is drawn, and recorded.
        fit: End with a quick fit, in another process.
        notify: Is given the lines for the experimenter as they arise.
    """
    protocol = load_protocol(protocol)
    if device is not None:
        protocol = validate(dict(protocol) | {"device": device.lower()}, Protocol, "--device")
    if seed is not None and not 0 <= seed < 2**32:
        raise UserError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    root, rehearsal = Path(data).expanduser(), rehearsal or robot
    if participant is not None:
        participant = participant_label(participant)
    preflight.check_folder(root)
    scene = Scene.of(protocol, preflight.choose_rig(rig, protocol, rehearsal))
    if participant is None:
        participant = "robot" if robot else ask_participant(scene.rig, protocol.name)
    with custody(root, participant, notify):
        check_same_observer(root, participant, rehearsal)
        ledger = unfinished_session(root, participant, protocol)
        if ledger is not None and ledger.began_with:
            offer = (
                f"Participant {participant} left session {ledger.session} unfinished "
                f"({ledger.progress})."
            )
            ledger = ledger if (resume(offer) if callable(resume) else resume) else None
        elif ledger is not None and (resume is False or seed not in (None, ledger.seed)):
            ledger = None
        ledger = ledger or new_session(root, participant, protocol, seed)
        _show(scene, ledger, robot, rehearsal, notify)

    runs = tuple(map(read_run, find_runs(ledger.folder)))
    tables = [run.path for run in runs if run.sidecar.task_name != "dots" and len(run.kept)]
    thresholds = ""
    if fit and tables:
        notify("The trials are saved. Fitting them quickly; Ctrl+C skips this.")
        with suppress(KeyboardInterrupt):
            thresholds = quick_fit(tables).summary
    return SessionResult(
        participant, ledger.folder, ledger.complete, rehearsal, ledger.progress, runs, thresholds
    )


def _show(scene: Scene, ledger: Ledger, robot: bool, rehearsal: bool, notify: Notify) -> None:
    """Connect the device, open the window, check the display, and run what is left to run."""
    protocol, rig = scene.protocol, scene.rig
    name = "robot" if robot else protocol.device if protocol.tracking else "mouse"
    if ledger.began_with:
        preflight.check_resumable(ledger.began_with, name, rig)
    device = Robot(ledger.seed) if robot else preflight.choose_device(protocol, rehearsal)
    with closing(device), ExitStack() as stack:
        device.connect()
        window = stack.enter_context(open_window(rig))
        display = fast_checks(window, rig, mouse=isinstance(device, Mouse))
        verdicts = preflight.judge_rig(display, rig, rehearsal)
        notify(
            f"{'Resuming' if ledger.began_with else 'Starting'} "
            f"{'rehearsal' if rehearsal else 'session'} {ledger.session} of participant "
            f"{ledger.participant} on rig {rig.name}: {', then '.join(ledger.tallies)}."
        )
        for verdict in verdicts:
            notify(verdict)
        vsync = display.refresh.vsync
        faster = display.refresh.rate > (1 + RATE_TOLERANCE) * rig.refresh_rate
        stage = Stage(window, scene, device, vsync=vsync, paced=not robot and (faster or not vsync))
        facts = {"device": name, "rig_checks": verdicts}
        Runner(stage, device, ledger, rehearsal, facts, partial(_review, notify)).run()


def _review(
    notify: Notify, folder: Path, task: TaskName, meanwhile: Callable[[], object]
) -> dict[str, float]:
    tables = [table for table in find_runs(folder) if f"_task-{task}_" in table.name]
    interim = quick_fit(tables, meanwhile)
    notify(f"So far:\n{interim.summary}")
    return interim.precision
