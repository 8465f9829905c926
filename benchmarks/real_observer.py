"""On Bonnen's observer: every model's thresholds, changes to the hand, and split halves.

python benchmarks/real_observer.py DATA.mat [SPLITS]
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from followspot import Settings, fit_tracking, read
from followspot.analysis.core.wording import interval


def free_hand(data):
    return list(fit_tracking(data, Settings(["free-hand"])).fits["free-hand"].sigma.values())


def shown(sigmas):
    return "; ".join(interval(e.mean, e.low, e.high) for e in sigmas)


def changed_hands(data):
    rng = np.random.default_rng(0)

    def tremor(trial):
        phase = 2 * np.pi * (5 * np.arange(len(trial.response)) / 60 + rng.random())
        return trial.response + np.sqrt(2) * np.sin(phase)[:, None]

    def sluggish(trial):
        start = trial.response[0]
        return start + lfilter([0.25], [1, -0.75], trial.response - start, axis=0)

    def later(condition):
        return lambda t: (
            np.r_[t.response[:1], t.response[:-1]] if t.condition == condition else t.response
        )

    changes = {"1 px of tremor": tremor, "50 ms of sluggishness": sluggish}
    changes |= {"A gain of 0.8": lambda trial: 0.8 * trial.response}
    changes |= {f"{condition} a frame later": later(condition) for condition in data.conditions}
    plain = np.array([e.mean for e in free_hand(data)])
    for name, change in changes.items():
        trials = tuple(replace(trial, response=change(trial)) for trial in data.trials)
        found = free_hand(replace(data, trials=trials))
        moved = np.abs([e.mean for e in found] / plain - 1)[-3:].max()
        print(
            f"{name:24} moves the three widest by at most {moved:.1%}; narrowest {shown(found[:1])}"
        )


def split_halves(data, splits):
    """The share of differences in sigma that lie within their own 95% interval."""
    rng, within = np.random.default_rng(0), []
    for _ in range(splits):
        order = sorted(rng.permutation(len(data.trials)), key=lambda i: data.trials[i].condition)
        halves = (tuple(data.trials[i] for i in sorted(half)) for half in (order[::2], order[1::2]))
        a, b = (np.array([e.draws for e in free_hand(replace(data, trials=h))]) for h in halves)
        within.append(np.abs(a.mean(1) - b.mean(1)) < 1.96 * np.sqrt(a.var(1) + b.var(1)))
    print(f"Halves agree: {np.mean(within):.1%}; by width {np.mean(within, axis=0).round(2)}")


def main(path, splits="20"):
    data = read(path).participants[0].tracking
    result = fit_tracking(data)
    for name, fit in result.fits.items():
        score = result.scores.get(name)
        held_out = f"  {score.elpd_diff:+.0f} +- {score.elpd_diff_se:.0f} nats" if score else ""
        print(f"{name:12} {shown(fit.sigma.values())}{held_out}")
    changed_hands(data)
    split_halves(data, int(splits))


if __name__ == "__main__":
    main(*sys.argv[1:])
