"""The ``followspot`` command."""

import gc
import io
import sys

import typer

from ..base.errors import UserError
from .commands import analyze, calibrate, confidence, pilot, run

cli = typer.Typer(
    help="Measure perceptual thresholds by tracking and by 2IFC, and compare them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (analyze, run, calibrate, confidence, pilot):
    cli.add_typer(module.commands)


def main() -> None:
    """Run a command. A mistake or a file-system fault ends in one line, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may not fit a redirected console.
        sys.stdout.reconfigure(errors="replace")
    # Imports make many lasting objects. Sweeping them often, and again at exit, costs a second.
    gc.set_threshold(50_000, 5, 5)
    try:
        cli()
    except (UserError, OSError) as error:
        sys.exit(f"followspot: {error}")
    finally:
        gc.freeze()
