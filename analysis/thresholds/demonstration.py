"""The demo: simulate a session, and analyse its recording."""

from dataclasses import replace
from pathlib import Path

from ...base.progress import Progress, silent
from ...experiments.schema.protocol import ARCMIN, Protocol, load_protocol
from ..core.limits import check_seed
from ..document.output import check_output, output_folder
from ..simulation.session import SimulatedObserver, simulate_session
from .pipeline import analyze
from .results import Analysis

WIDTHS = (11, 13, 17, 21, 25, 29)
"""The blob widths of Bonnen et al. (2015), in arcmin."""
OBSERVER = SimulatedObserver(
    {str(width): round(width**2 / 24, 1) for width in WIDTHS}, hand="jerky"
)
"""A blob's contrast falls as its width squared, so sigma rises so."""


def demo_protocol() -> Protocol:
    """The standard protocol at six blob widths, with eight fixed 2IFC offsets for each."""
    standard = load_protocol("standard").model_dump()
    standard["tracking"] |= {"trials": 20}
    standard["two_ifc"] |= {"method": "constant", "trials": 240}
    conditions = [
        {"width": width / ARCMIN, "offsets": [k * width**2 / 130 / ARCMIN for k in (1, 2, 3, 6)]}
        for width in WIDTHS
    ]
    return Protocol.model_validate(standard | {"name": "demo", "conditions": conditions})


def demo(
    out: str | Path = "followspot-demo",
    *,
    quick: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Analysis:
    """Let a simulated observer do both tasks, and write the recording and its report to ``out``.

    The observer has one sigma per blob width, a hand that rests and corrects in bursts, and a
    cursor that moves in whole pixels. The analysis is told none of it.
    """
    check_seed(seed)
    check_output(out, "analyze")
    recording = Path(out) / "recording"
    with output_folder(recording, "demo") as folder:
        progress("Simulating an observer who does both tasks")
        simulate_session(folder, demo_protocol(), OBSERVER, seed=seed)
    fitted = analyze(recording / "sub-01", quick=quick, seed=seed, progress=progress)
    truth = dict(OBSERVER.sigma)
    known = {name: replace(each, true_sigma=truth) for name, each in fitted.participants.items()}
    analysis = replace(fitted, participants=known)
    analysis.save(out, progress=progress)
    return analysis
