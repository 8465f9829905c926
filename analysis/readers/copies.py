"""Trials that came twice, in any format: they would narrow the intervals falsely.

A copy may be whole, a backup from the middle of a session, or a piece of a merged table. What is
kept is a recording before a table, and a longer part before a shorter.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..core.findings import Kind
from ..core.wording import counted
from .naming import identity
from .parts import Part, Samples

LANDMARKS = np.array([11, 29, 59, 89, 119])  # samples
ROUNDING = 0.05  # of the target's step
SURPRISE = 10.0  # nats
CHANCE = 0.002
HEAD = 5  # trials

SHARED = Kind(
    "Copies",
    "warn",
    "{source} holds the same trials as {other}, which are participant {owner}'s.",
    "If one is a copy under a wrong name, remove it.",
)
PERHAPS_SORTED = Kind(
    "Copies",
    "warn",
    "{source} has the same answers at every level as {other}, in another order. Both were used.",
    "If one is a sorted copy, remove it.",
)

COPY = "duplicated trial{s}"


def without_copies(parts: list[Part]) -> tuple[list[Part], dict[Part, Part]]:
    """The parts less their repeated trials, and the original of each that had nothing else.

    Two parts that have no owner yet may be two people's, unless they are wholly the same.
    """
    ranked = sorted(
        (part for part in parts if part.has_trials),
        key=lambda p: (not p.sidecar, not p.owner, -p.size, len(p.place), p.place),
    )
    originals = _drop_tracking(ranked) | _drop_answers(ranked)
    copies = {part: original for part, original in originals.items() if not part.has_trials}
    return [part for part in parts if part not in copies], copies


def _differ(first: str, second: str) -> bool:
    return bool(first and second and identity(first) != identity(second))


def _is_undecided(part: Part, other: Part) -> bool:
    return not (part.owner or other.owner) and part is not other and part.size != other.size


def _note_shared(part: Part, other: Part) -> None:
    for one, two in ((part, other), (other, part)):
        if all(finding.kind != SHARED for finding in one.log.findings):
            one.log.findings.append(SHARED(source=one.source, other=two.source, owner=two.owner))


def _drop_tracking(parts: list[Part]) -> dict[Part, Part]:
    trials = [(part, trial) for part in parts for trial in part.tracking if len(trial) > 1]
    if not trials:
        return {}
    steps = [np.nan_to_num(np.diff(trial.target, axis=0)).std() for _, trial in trials]
    tolerance = ROUNDING * float(np.median(steps))
    marks = np.nan_to_num([_signals(t[LANDMARKS.clip(max=len(t) - 1)]).ravel() for _, t in trials])
    tree, originals, dropped = KDTree(marks), {}, set()
    for i, (part, trial) in enumerate(trials):
        for j in sorted(tree.query_ball_point(marks[i], tolerance, p=np.inf)):
            other, first = trials[j]
            if j >= i or first in dropped or not _alike(trial, first, tolerance):
                continue
            if _is_undecided(part, other):
                continue
            if _differ(part.owner, other.owner):
                _note_shared(part, other)
                continue
            part.log.exclude(trial.label, f"it is a copy of {first.label}", COPY)
            originals[part] = other
            dropped.add(trial)
            break
    for part in originals:
        part.tracking = [trial for trial in part.tracking if trial not in dropped]
    return originals


def _signals(trial: Samples) -> np.ndarray:
    return np.c_[trial.target[:, 0], trial.response[:, 0]]


def _alike(first: Samples, second: Samples, tolerance: float) -> bool:
    both = slice(min(len(first), len(second)))
    return np.allclose(_signals(first[both]), _signals(second[both]), 0, tolerance, equal_nan=True)


def _drop_answers(parts: list[Part]) -> dict[Part, Part]:
    originals = {}
    by_owner: dict[str, list[tuple[Part, np.ndarray]]] = defaultdict(list)
    wholes: dict[bytes, Part] = {}
    for part in (part for part in parts if part.rows is not None):
        marks = _marks(part)
        other = wholes.setdefault(marks.tobytes(), part)
        if _differ(part.owner, other.owner) and _surprise(marks, marks) > SURPRISE:
            _note_shared(part, other)
        half = len(marks) // 2
        if np.array_equal(marks[:half], marks[half:]) and _is_telling(marks[:half]):
            marks = _drop(part, marks, np.arange(len(marks)) >= half, part)
        rivals = [by_owner[part.owner]] if part.owner else by_owner.values()
        for other, theirs in (each for group in rivals for each in group):
            if _separate_runs(part, other) or _is_undecided(part, other):
                continue
            if _differ(part.session, other.session):  # They may well share their order of levels.
                same = np.array_equal(marks, theirs) and _chance_of_recurring(part, marks) < CHANCE
                repeated = np.full(len(marks), same)
            else:
                repeated = _overlap(marks, theirs) | _reordered(part, marks, other, theirs)
            if repeated.any():
                marks, originals[part] = _drop(part, marks, repeated, other), other
            if not len(marks):
                break
        else:
            by_owner[part.owner].append((part, marks))
    return originals


def _separate_runs(part: Part, other: Part) -> bool:
    return bool(part.sidecar and other.sidecar and part.sidecar.started != other.sidecar.started)


def _marks(part: Part) -> np.ndarray:
    """A number for each trial, which saving in another format leaves alone."""
    rows = part.rows
    assert rows is not None
    answer = rows.filter(["response", "correct"]).iloc[:, 0].astype(str)
    columns = [rows["condition"].str.casefold(), answer]
    numbers = ["level"] if part.choices else ["strength", "rt", "n"]
    for values in (rows[name] for name in numbers if name in rows):
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        columns.append(pd.Series(np.char.mod("%.4g", distinct + 0.0)[codes], rows.index))
    table = pd.DataFrame({i: column.to_numpy(object) for i, column in enumerate(columns)})
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _drop(part: Part, marks: np.ndarray, repeated: np.ndarray, original: Part) -> np.ndarray:
    what = f"{part.source}: {counted(int(repeated.sum()), 'trial')}"
    part.log.exclude(what, f"they are copies of trials in {original.source}", COPY, repeated.sum())
    if part.choices:
        kept = part.choices.trials[~repeated]
        part.choices = replace(part.choices, trials=kept) if len(kept) else None
    elif part.decisions is not None:
        part.decisions = None if repeated.all() else part.decisions[~repeated]
    return marks[~repeated]


def _overlap(marks: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The trials that run exactly as theirs do, from the start of one part to the end of one."""
    repeated = np.zeros(len(marks), bool)
    if np.array_equal(marks, theirs) and len(set(marks)) > 1:
        return ~repeated
    starts = [(0, at) for at in _places(marks[:HEAD], theirs)]
    for own, at in (*starts, *((own, 0) for own in _places(theirs[:HEAD], marks))):
        length = min(len(marks) - own, len(theirs) - at)
        run = marks[own : own + length]
        if np.array_equal(run, theirs[at : at + length]) and _is_telling(run, theirs):
            repeated[own : own + length] = True
    return repeated


def _places(head: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The first few places at which ``head`` occurs."""
    if len(head) > len(marks):
        return np.empty(0, int)
    windows = np.lib.stride_tricks.sliding_window_view(marks, len(head))
    return np.flatnonzero((windows == head).all(axis=1))[:20]


def _is_telling(run: np.ndarray, context: np.ndarray | None = None) -> bool:
    """Whether a run is too particular to recur in other trials."""
    return _surprise(run, run if context is None else context) > SURPRISE


def _surprise(run: np.ndarray, context: np.ndarray) -> float:
    """Minus the log probability of a run, when each trial is predicted from the one before.

    The predictions come from the rest of ``context``, so sorted or cycling levels that were always
    answered alike are no surprise.
    """
    if len(run) < 2:
        return 0.0
    pairs = pd.Series(context[:-1] * np.uint64(3) + context[1:]).value_counts()
    singles = pd.Series(context[:-1]).value_counts()
    seen = pairs.reindex(run[:-1] * np.uint64(3) + run[1:]).to_numpy() - 1 + 1 / len(singles)
    return float(-np.log(seen / singles.reindex(run[:-1]).to_numpy()).sum())


def _reordered(part: Part, marks: np.ndarray, other: Part, theirs: np.ndarray) -> bool:
    """Whether these are their trials, sorted or shuffled. Few errors can recur by chance."""
    if len(marks) != len(theirs) or np.array_equal(marks, theirs):
        return False
    if not np.array_equal(np.sort(marks), np.sort(theirs)):
        return False
    kinds = len(np.unique(marks))
    if kinds > 0.8 * len(marks) >= 2 * HEAD or _chance_of_recurring(part, marks) < CHANCE:
        return True
    if kinds > 2:
        part.log.findings.append(PERHAPS_SORTED(source=part.source, other=other.source))
    return False


def _chance_of_recurring(part: Part, marks: np.ndarray) -> float:
    """About how often another session would give the same count at every level."""
    assert part.rows is not None
    cell = part.rows.filter(["condition", "level", "strength"])
    cells = cell.assign(mark=marks).value_counts().groupby(level=list(cell))
    variance = cells.max() * (1 - cells.max() / cells.sum())
    return float(np.prod((1 + 4 * np.pi * variance) ** -0.5))
