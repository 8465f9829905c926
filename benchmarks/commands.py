"""Each analysis and pilot command beside its Python call, at a usual size and at ten times that.

    python benchmarks/commands.py [WORD]

WORD picks the rows whose name holds it. Every run is a new process that writes its report into a
new folder. The first run of a row compiles whatever earlier rows have not.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from processes import FOLLOWSPOT, measure

from followspot import DecisionTask, Observer, load_protocol, simulate_decisions, simulate_session
from followspot.analysis.thresholds.demonstration import OBSERVER


def session(folder, factor=1, participants=1):
    """The standard protocol with ``factor`` times its trials, at fixed 2IFC offsets."""
    folder = folder / f"{factor}-{participants}"
    if folder.exists():
        return folder
    protocol = load_protocol("standard").model_dump()
    protocol["two_ifc"]["method"] = "constant"
    for task in ("tracking", "two_ifc"):
        protocol[task]["trials"] *= factor
    for seed in range(participants):
        simulate_session(folder, protocol, OBSERVER, participant=f"{seed + 1:02d}", seed=seed)
    return folder


def decisions(path, trials):
    task = DecisionTask((0, 0.032, 0.064, 0.128, 0.256, 0.512))
    simulate_decisions(Observer(12, 0.1, lapse=0.01), task, trials).to_csv(path, index=False)
    return path


def rows(root):
    """A name, the command, what makes its input, and its options."""
    for name, sizes in {"usual": (1, 1), "10 x trials": (10, 1), "10 people": (1, 10)}.items():
        for options in ({"quick": True}, {}):
            yield (
                name,
                "analyze",
                partial(session, root, *sizes),
                options,
            )
    for n in (2000, 20_000):
        yield f"{n} trials", "confidence", partial(decisions, root / f"{n}.csv", n), {}
    yield "", "demo", None, {}
    for precision in (0.2, 0.063):
        yield "", "pilot design", None, {"precision": precision}
    for draws in (200, 2000):
        yield "", "pilot predict", None, {"draws": draws}
    for participants in (2, 20):
        yield "", "pilot study", None, {"participants": participants}
    for datasets in (4, 40):
        yield "", "pilot recovery", None, {"datasets": datasets, "trials": 10}
    for datasets in (1, 10):
        yield "", "pilot models", None, {"datasets": datasets, "quick": True}


def time_row(command, sources, options, root):
    flags = [f"--{name}" + f"={value}" * (value is not True) for name, value in options.items()]
    function = {"confidence": "fit_confidence"}.get(command, command.replace(" ", "_"))
    call = "(*{}, **{}).save(out)" if command == "confidence" else "(*{}, **{}, out=out)"
    script = f"import followspot, sys; out = sys.argv[1]; followspot.{function}"
    shell = [*FOLLOWSPOT, *command.split(), *sources, *flags, "--out"]
    python = [sys.executable, "-c", script + call.format(sources, options)]
    for way, words in {"first": shell, "command": shell, "Python": python}.items():
        cost = measure(*words, tempfile.mkdtemp(dir=root), cache=root / "cache")
        print(f"  {way:8}{cost}", flush=True)


def main(word=""):
    with tempfile.TemporaryDirectory() as folder:
        for name, command, make, options in rows(Path(folder)):
            if word in (title := f"{command} {name} {options}"):
                print(title)
                time_row(command, [str(make())] if make else [], options, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
