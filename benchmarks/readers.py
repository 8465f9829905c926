"""How often the readers' guards fire on honest and on faulty data, and what uneven time does.

python benchmarks/readers.py guards [DATA_SETS]
python benchmarks/readers.py timing [DATA_SETS]
python benchmarks/readers.py choices [DATA_SETS]
python benchmarks/readers.py size
"""

import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from scipy.special import ndtr

from followspot.analysis.core.data import ChoiceData
from followspot.analysis.psychometric.fitting import fit_choices
from followspot.analysis.readers.reading import read
from followspot.base.errors import UserError
from followspot.stimuli.paths import CentreSeeking


def follow(target, sigma, lag, rng):
    """A Kalman estimate of a unit-step target, a hand with momentum, and a lag in frames."""
    gain = 2 / (1 + np.sqrt(1 + 4 * sigma**2))
    belief = lfilter([gain], [1, gain - 1], target + sigma * rng.normal(size=target.shape))
    hand = lfilter([0.3], [1, -0.7], belief + 0.5 * rng.normal(size=target.shape))
    return np.pad(hand, ((0, 0), (lag, 0)))[:, : target.shape[1]]


def honest_design(rng, *, good=False):
    """A random design. Unless ``good``, anything from one short trial to a blind observer."""
    rate = rng.choice([20, 60, 120])
    trials = rng.choice([10, 20] if good else [1, 2, 5, 20])
    frames = int(rate * rng.choice([12, 20] if good else [3, 6, 20, 60]))
    smooth, own_steps, whole = rng.random(3) < 0.3
    lag, offset = round(rate * rng.uniform(0.05, 0.35)), rng.normal(0, 10)
    targets, responses, conditions = [], [], []
    for condition in range(rng.integers(1, 5)):
        target = rng.normal(size=(trials, frames)).cumsum(axis=1)
        if smooth:
            law = CentreSeeking.like_oscillator(30, rng.uniform(2, 8), rng.uniform(0.2, 2), rate)
            target = law.path(frames, trials, rng).T
        sigma = np.exp(rng.uniform(0, np.log(20 if good else 300)))
        response = follow(target, sigma, lag, rng)
        if not good:
            stopped = rng.random(trials) < rng.choice([0, 0, 0.3, 1])
            response[stopped] = follow(rng.normal(size=target.shape).cumsum(1), 9, 0, rng)[stopped]
        step = 2.0 ** (condition - 1) if own_steps else 1.0
        response = step * response + offset
        response[rng.random(response.shape) < rng.choice([0, 0.1])] = np.nan
        targets += list(step * target)
        responses += list(np.round(response) if whole else response)
        conditions += [condition] * trials
    arrays = {"target": np.array(targets), "response": np.array(responses)}
    return arrays | {"condition": conditions}, rate, "centre-seeking" if smooth else "walk"


def bounce(target, steps):
    limit = steps * np.diff(target).std(axis=1, keepdims=True)
    return np.abs((target - limit) % (4 * limit) - 2 * limit) - limit


FAULTS = {
    "swapped": lambda target, response: (response, target),
    "flipped": lambda target, response: (target, -response),
    "response x 2": lambda target, response: (target, 2 * response),
    "response / 2": lambda target, response: (target, response / 2),
    "response x 60": lambda target, response: (target, 60 * response),
    "response / 60": lambda target, response: (target, response / 60),
    "response x 1.32": lambda target, response: (target, 1.32 * response),
    "smoothed": lambda target, response: (gaussian_filter1d(target, 2), response),
    "bounded at 6 steps": lambda target, response: (bounce(target, 6), bounce(target, 6) + 1),
}


def outcome(arrays, rate, law):
    try:
        participant = read(arrays, frame_rate=rate).participants[0]
    except UserError as error:
        return "refused", str(error)
    if participant.unmodelled:
        return "no threshold", " ".join(participant.notes)
    if any("blink" in each.reason for each in participant.exclusions):
        return "blinks", participant.exclusions[0].what
    if participant.tracking.path != law:
        return "other law", participant.tracking.path
    doubts = [note for note in participant.notes if "Warning" in note or "assume" in note]
    return ("warned", doubts[0]) if doubts else ("passed", "")


def guards(count=1000):
    results = [outcome(*honest_design(np.random.default_rng(seed))) for seed in range(count)]
    print("honest", dict(Counter(verdict for verdict, _ in results)))
    for seed, (verdict, message) in enumerate(results):
        if verdict != "passed":
            print("  seed", seed, verdict, message)
    for name, fault in FAULTS.items():
        tally = Counter()
        for seed in range(count // 10):
            arrays, rate, law = honest_design(np.random.default_rng(seed), good=True)
            arrays["target"], arrays["response"] = fault(arrays["target"], arrays["response"])
            tally[outcome(arrays, rate, law)[0]] += 1
        print(name, dict(tally))


SIGMAS = (5, 12, 30)


def unevenly_sampled(kind, rng, trials=20, frames=310):
    """The inertial actor before a 60 Hz screen whose target is updated and logged at about 20 Hz.

    With jitter, intervals are as in a loaded PsychoPy session: 3 refreshes, or 4 in one case of
    12, with stamps off by 1 ms. The observer is the same in every kind.
    """
    from followspot.analysis.simulation.session import HAND
    from followspot.analysis.tracking.simulation import simulate_response

    shape = trials * len(SIGMAS), frames
    chance, normal, blur = rng.random(shape), rng.normal(size=shape), rng.normal(0, 0.001, shape)
    ticks = 3 + ("jitter" in kind) * (chance < 1 / 12) + 3 * ("late" in kind) * (chance < 0.05)
    shown = ticks.cumsum(axis=1) - ticks[:, :1]
    steps = np.zeros((shape[0], 4 * frames))
    np.put_along_axis(steps, shown, normal * np.sqrt(ticks if "per second" in kind else 3), axis=1)
    target = steps.cumsum(axis=1)
    fixed = {"step_sd": 1.0, "frame_rate": 60.0, "lag": 12, "rng": rng}
    response = np.concatenate(
        [
            simulate_response("inertial", HAND | {"sigma": sigma}, rows, **fixed)
            for sigma, rows in zip(SIGMAS, np.split(target, len(SIGMAS)), strict=True)
        ]
    )
    logged = np.take_along_axis(target, shown, axis=1)
    return {
        "target": np.where(("lost" in kind) & (chance < 0.05), np.nan, logged),
        "response": np.take_along_axis(response, shown, axis=1),
        "time": shown / 60 + ("jitter" in kind) * blur,
        "condition": np.repeat(SIGMAS, trials),
    }


def timing(count=6):
    from followspot.analysis.tracking.fitting import fit_tracking
    from followspot.analysis.tracking.settings import Settings

    def sigma_60hz(kind, seed):
        data = read(unevenly_sampled(kind, np.random.default_rng(seed))).participants[0].tracking
        fit = fit_tracking(data, Settings(models=("inertial",), quick=True)).fits["inertial"]
        return [fit.sigma[str(s), "x"].median * np.sqrt(60 / data.frame_rate) for s in SIGMAS]

    np.set_printoptions(precision=1)
    even = np.array([sigma_60hz("even", seed) for seed in range(count)])
    print("true sigma_60hz", SIGMAS, "evenly sampled", even.mean(axis=0))
    for kind in ("jitter", "jitter, steps per second", "5% late frames", "5% lost rows"):
        change = 100 * (np.array([sigma_60hz(kind, seed) for seed in range(count)]) / even - 1)
        print(f"{kind}: {change.mean(axis=0)} %, SE {change.std(axis=0, ddof=1) / count**0.5}")


def choices(count=200):
    rng, start, fits = np.random.default_rng(0), time.process_time(), []
    for sd in np.exp(rng.uniform(np.log(1), np.log(3), count)):
        level = np.repeat(np.linspace(-4, 4, 9), 30)
        response = rng.random(len(level)) < 0.02 + 0.96 * ndtr(level / sd)
        trials = pd.DataFrame({"condition": "a", "level": level, "response": response * 1.0})
        fit = fit_choices(ChoiceData(trials, "px")).fits["a"].sd
        fits.append((fit.mean / sd, fit.low < sd < fit.high))
    ratio, covered = np.array(fits).T
    print(f"median SD / true {np.median(ratio):.3f}, coverage {covered.mean():.1%}")
    print(f"{(time.process_time() - start) / count:.2f} CPU s per condition")


def size():
    rng = np.random.default_rng(0)
    for people, trials in ((1, 120), (1, 1200), (30, 120)):
        with tempfile.TemporaryDirectory() as folder:
            for person in range(people):
                target = rng.normal(size=(trials, 1200)).cumsum(axis=1)
                table = {
                    "time": np.tile(np.arange(1200) / 60, trials),
                    "target_x": target.ravel(),
                    "response_x": follow(target, 10, 12, rng).ravel(),
                }
                pd.DataFrame(table).round(4).to_csv(Path(folder) / f"sub-{person}.csv", index=False)
            start = time.process_time()
            assert len(read(folder).participants) == people
            seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        print(f"{people} x {trials} trials: {seconds:.2f} CPU s, peak so far {peak:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (guards, timing, choices, size)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*map(int, sys.argv[2:]))
