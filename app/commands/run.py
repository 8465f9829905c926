"""The init and run commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

commands = typer.Typer()

PRESET_NAMES = (
    "standard, smoke, contrast, orientation, two-eyes, bonnen2015, bonnen2017, gaze, dots-sure or "
    "dots-rt"
)


@commands.command()
def init(
    file: Annotated[Path, Argument(help="The file to write.")] = Path("protocol.toml"),
    preset: Annotated[
        str, Option(metavar="NAME", help=f"What to start from: {PRESET_NAMES}.")
    ] = "standard",
) -> None:
    """Write a commented protocol file to edit."""
    from ...experiments.schema.protocol import write_preset

    write_preset(preset, file)
    typer.echo(f"Wrote {file}. Edit it, then try: followspot run {file} --robot --data rehearsals")


@commands.command()
def run(
    protocol: Annotated[str, Argument(help=f"A TOML file, or {PRESET_NAMES}.")] = "standard",
    participant: Annotated[
        str | None, Option(metavar="ID", help="Letters and digits (default: a dialog asks).")
    ] = None,
    data: Annotated[
        Path, Option(metavar="DIR", help="The folder for all participants' recordings.")
    ] = Path("data"),
    rig: Annotated[
        str | None, Option(metavar="NAME", help="A calibrated rig (default: the only one).")
    ] = None,
    device: Annotated[
        str | None,
        Option(
            metavar="NAME", help="mouse, joystick, touch, leap or gaze (default: the protocol's)."
        ),
    ] = None,
    triggers: Annotated[
        str | None, Option(metavar="PORT", help="Send triggers to this serial port, such as COM3.")
    ] = None,
    robot: Annotated[
        bool, Option("--robot", help="Rehearse with an observer that reads the window's pixels.")
    ] = False,
    hand: Annotated[
        str | None,
        Option(metavar="NAME", help="Give the robot a hand like a person's, such as jerky."),
    ] = None,
    rehearsal: Annotated[
        bool, Option("--rehearsal", help="Go on without a rig or vsync, and mark the data so.")
    ] = False,
    resume: Annotated[
        bool | None,
        Option("--resume/--new", help="What to do with an unfinished session (default: ask)."),
    ] = None,
    seed: Annotated[int | None, Option(help="Fixes a new session's trials and noise.")] = None,
    fit: Annotated[bool, Option(help="End with a quick fit of the thresholds.")] = True,
) -> None:
    """Run a lab session. Escape pauses it, and the same command resumes it."""
    import sys

    from ..session import run_session

    def ask(offer: str) -> bool:
        if robot or not sys.stdin.isatty():
            typer.echo(offer)
            return True
        return typer.confirm(f"{offer} Resume it? (No starts a new one.)", default=True)

    result = run_session(
        protocol,
        participant=participant,
        data=data,
        rig=rig,
        device=device,
        triggers=triggers,
        robot=robot,
        hand=hand,
        rehearsal=rehearsal,
        resume=ask if resume is None else resume,
        seed=seed,
        fit=fit,
        notify=typer.echo,
    )
    typer.echo(result.summary())
    tasks = {run.sidecar.task_name for run in result.runs}
    for command in sorted({"confidence" if task == "dots" else "analyze" for task in tasks}):
        typer.echo(f"For the full report: followspot {command} {data} --out DIR")
