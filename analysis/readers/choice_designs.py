"""What someone's forced-choice trials mean: which answer is which, and which curve they call for.

| Level | Answer | Read as |
|---|---|---|
| Signed | A side, or correct or not | Discrimination |
| Unsigned, with the stimulus's side | A side | Discrimination |
| Unsigned | One that rises through a half | Discrimination around a pedestal |
| Unsigned | Correct or not | Detection |
"""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.tables import listed
from ..core.answers import passes_half, trend
from .choices import SIDES, YES_NO
from .columns import CONFIDENCE
from .grouping import column_flag
from .options import Options
from .parts import Log

OUTCOMES = YES_NO | {"correct": 1.0, "incorrect": 0.0, "wrong": 0.0, "error": 0.0}
PLAIN = (SIDES, YES_NO, {"-1": 0.0, "1": 1.0})
"""Codes that say by themselves which answer goes with the higher level."""
CLEAR = 3.0  # z
FLOOR = 0.15  # Chance is above this with up to six alternatives.


def interpreted(
    runs: list[pd.DataFrame], recorded: bool, options: Options, log: Log
) -> tuple[pd.DataFrame, int | None]:
    """`ChoiceData.trials` and ``alternatives``, from the words that `choice_trials` gave.

    Levels that followspot ``recorded`` have a sign, even if the first few lie to one side.
    """
    trials = pd.concat(runs, keys=range(len(runs)), names=["run"]).reset_index(level="run")
    trials = trials.reset_index(drop=True)
    level = trials["level"] * (options.level_scale or 1.0)
    trials["level"] = 10 ** level.clip(-100, 100) if options.log_levels else level
    for name in ("response", "side", "correct"):
        trials[name] = trials[name].fillna("") if name in trials else ""
    answered = trials["run"].map(dict(enumerate("response" in run for run in runs)))
    read = [_design(rows.copy(), recorded, options, log) for _, rows in trials.groupby(answered)]
    if len({alternatives for _, alternatives in read}) > 1:
        raise UserError(
            "Some files hold a discrimination, with signed levels, and others a detection, with "
            "correct or not: analyse them separately."
        )
    trials = pd.concat([rows for rows, _ in read]).sort_index().reset_index(drop=True)
    return trials.filter(["condition", "level", "response", *CONFIDENCE, "session"]), read[0][1]


def _design(
    trials: pd.DataFrame, recorded: bool, options: Options, log: Log
) -> tuple[pd.DataFrame, int | None]:
    level, answers, sides = trials["level"], _codes(trials["response"]), _codes(trials["side"])
    judged, signed = bool(_codes(trials["correct"])), recorded or _is_signed(level)
    detection = bool(options.alternatives or options.share_correct)
    if judged and not answers:
        return _from_outcomes(trials, detection, options, log)
    if not signed and len(sides) > 2:
        _refuse_unlike_codes(answers, sides)
        return _detection(trials, trials["response"] == trials["side"], len(sides), options, log)
    if not signed and judged and (detection or trials["response"].equals(trials["correct"])):
        return _detection(trials, _outcomes(trials), _counted(trials), options, log)
    if not signed and judged and _counted(trials) > 2:
        return _detection(trials, _outcomes(trials), _counted(trials), options, log)

    as_outcome = column_flag("correct", options.columns.get("response", "response"))
    around = not signed and _passes_half(trials)
    if not signed and "pedestal" in trials:
        offset = level - trials["pedestal"] * (options.level_scale or 1.0)
        if _is_signed(offset):
            level, signed = offset, True
            log.note("Levels", "Each level was taken from its pedestal.")
    if not (signed or around) and len(sides) == 2:
        order = _in_order(sides)
        level, signed = level * trials["side"].map({order[0]: -1, order[1]: 1}), True
        verdict = "A level is positive where the side is {side!r}, and negative elsewhere."
        log.note("Levels", verdict, side=order[1])
        if lost := int(level.isna().sum()):
            log.exclude(f"{lost} 2IFC trials", "they have no side")
    if not (signed or around):
        if judged:
            return _detection(trials, _outcomes(trials), 2, options, log)
        if len(trials) < 10:
            raise UserError(
                f"There are too few trials to fit ({len(trials)}): check who has which."
            )
        raise UserError(
            "The levels have no sign, and the answers do not rise through one half. If they say "
            f"whether the choice was correct, add {as_outcome}. If they are the side chosen, name "
            "the stimulus's side with --column side=THEIRS, or give signed levels."
        )
    trials = trials.assign(level=level).dropna(subset="level")
    trials["response"] = _positive(trials, log)
    if detection and signed:
        correct = (trials["response"] == (trials["level"] > 0)).where(trials["response"].notna())
        return _detection(trials.assign(level=trials["level"].abs()), correct, 2, options, log)
    if detection:
        raise UserError(
            "--alternatives and --share-correct need to know which answers were correct: name "
            f"that column, as in {as_outcome}."
        )
    if (
        not signed
        and not options.answers
        and set(answers) <= set(YES_NO)
        and _floor(trials) > FLOOR
    ):
        raise UserError(
            f"The levels have no sign, and at the lowest {_floor(trials):.0%} of the answers are "
            f"{answers[-1]}, which may be chance. If that means correct, add {as_outcome} and "
            f"--alternatives M. If it means higher than a pedestal, add "
            f"--answers={','.join(answers)}."
        )
    if not signed:
        log.note(
            "Levels",
            "The levels have no sign, and the answers rise through one half, so they were read as "
            "comparisons with a pedestal. If they say whether the choice was correct, add {flag} "
            "and --alternatives.",
            flag=as_outcome,
        )
    return trials, None


def _from_outcomes(
    trials: pd.DataFrame, detection: bool, options: Options, log: Log
) -> tuple[pd.DataFrame, int | None]:
    """Accuracy rises with the size of a signed level, but with a logarithm itself."""
    level, correct = trials["level"], _outcomes(trials)
    if level.min() < 0:
        rise = trend(level, correct)
        if rise > (max(trend(level.abs(), correct), CLEAR) if level.max() > 0 else 0):
            raise UserError(
                "Some levels are negative, and accuracy rises with the level whatever its sign, so "
                "they look like logarithms. Add --log-levels for logarithms to base 10, and with "
                "it --level-scale 0.05 for decibels."
            )
    if detection or not _is_signed(level):
        return _detection(trials.assign(level=level.abs()), correct, 2, options, log)
    if blank := int((level == 0).sum()):
        log.exclude(
            f"{blank} 2IFC trials", "at a level of 0, correct does not tell the side chosen"
        )
    return trials.assign(response=correct.where(level > 0, 1 - correct))[level != 0], None


def _detection(
    trials: pd.DataFrame, correct: pd.Series, seen: int, options: Options, log: Log
) -> tuple[pd.DataFrame, int]:
    alternatives = options.alternatives or max(seen, 2)
    if options.alternatives is None:
        verdict = "Read as detection among {count} alternatives; --alternatives changes that."
        log.note("Levels", verdict, count=alternatives)
    if options.share_correct and options.share_correct <= 1 / alternatives:
        raise UserError(f"--share-correct must lie above chance, which is {1 / alternatives:.3g}.")
    if lost := int(correct.isna().sum()):
        log.exclude(f"{lost} detection trials", "nothing says whether they were correct")
    trials = trials.drop(columns=list(CONFIDENCE), errors="ignore")
    return trials.assign(response=correct.astype(float))[correct.notna()], alternatives


def _outcomes(trials: pd.DataFrame) -> pd.Series:
    if unknown := [code for code in _codes(trials["correct"]) if code not in OUTCOMES]:
        raise UserError(
            f"The column correct holds {listed(map(repr, unknown), 3)}: give 1 or 0, or leave it "
            "empty. If it holds the correct key, name it with --column side=THEIRS instead."
        )
    return trials["correct"].map(OUTCOMES).astype(float)


def _counted(trials: pd.DataFrame) -> int:
    """The alternatives that the answers show: the keys that were ever right."""
    right = trials[_outcomes(trials) == 1]
    return max(map(len, (_codes(rows) for _, rows in right.groupby("run")["response"])), default=2)


def _refuse_unlike_codes(answers: list[str], sides: list[str]) -> None:
    if not set(answers) & set(sides):
        raise UserError(
            f"The answers ({listed(answers, 4)}) and the sides ({listed(sides, 4)}) have different "
            "codes: write them alike, or name the outcome with --column correct=THEIRS."
        )


def _passes_half(trials: pd.DataFrame) -> bool:
    answer = _positive(trials, Log())
    groups = [rows for _, rows in trials.assign(answer=answer).groupby("condition")]
    return any(
        passes_half(sign * rows["level"], rows["answer"]) for rows in groups for sign in (1, -1)
    )


def _floor(trials: pd.DataFrame) -> float:
    """The share of 1s in the lowest fifth of each condition's levels."""
    place = trials.groupby("condition")["level"].rank(method="min", pct=True)
    return float(trials["response"][place <= 0.2].mean())


def _positive(trials: pd.DataFrame, log: Log) -> pd.Series:
    """1 for the answer that goes with higher levels. Each file may have codes of its own."""
    words = trials["response"]
    codes = {run: frozenset(_codes(own)) for run, own in words.groupby(trials["run"])}
    pairs = defaultdict(list)
    for run, own in codes.items():  # A short file may hold only one of the two.
        wider = (other for other in codes.values() if other > own)
        pairs[own if len(own) > 1 else next(wider, own)].append(run)
    positive = pd.Series(np.nan, trials.index)
    for pair, runs in pairs.items():
        rows = trials[trials["run"].isin(runs)]
        if plain := next((meanings for meanings in PLAIN if pair <= set(meanings)), None):
            positive[rows.index] = rows["response"].map(plain)
        elif len(pair) == 2:
            positive[rows.index] = _by_trend(rows, _in_order(pair), log)
        else:
            raise UserError(
                f"The answers are {listed(map(repr, sorted(pair)))}, where two codes are needed: "
                "name the two with --answers=LEFT,RIGHT."
            )
    return positive


def _by_trend(trials: pd.DataFrame, pair: tuple[str, ...], log: Log) -> pd.Series:
    """Keys may have been swapped between runs, so a run that is clear decides for itself."""
    answer = trials["response"].map({pair[0]: 0.0, pair[1]: 1.0})

    def rise(rows: pd.DataFrame) -> float:
        """Within conditions, whose pedestals may differ."""
        place = rows.groupby("condition")["level"].rank(pct=True)
        return trend(place, answer[rows.index])

    overall = rise(trials)
    for _, rows in trials.groupby("run"):
        falls = (own if abs(own := rise(rows)) > CLEAR else overall) < 0
        verdict = "The answer {code!r} was read as the one for higher levels."
        log.note("Answers", verdict, code=pair[0 if falls else 1])
        trials.loc[rows.index, "falls"] = float(falls)
    return (answer - trials["falls"]).abs()


def _codes(words: pd.Series) -> list[str]:
    return sorted(set(words) - {""})


def _in_order(pair: Collection[str]) -> tuple[str, ...]:
    return tuple(
        sorted(pair, key=lambda code: (SIDES.get(code, 0.5) if code.isalpha() else 0.5, code))
    )


def _is_signed(level: pd.Series) -> bool:
    return bool(level.min() < 0 < level.max())
