"""Observed and predicted means of groups of trials."""

import numpy as np
import pandas as pd
from scipy.integrate import trapezoid

from .design import pooled

MOST_STRENGTHS, MOST_TIMES, TRIALS_PER_BIN = 7, 5, 10
WORDS = {
    "accuracy": "accuracy",
    "rt": "mean reaction time",
    "confidence": "confidence",
    "sure": "wagering",
    "accuracy_waived": "accuracy after waiving",
}


def paired(trials: pd.DataFrame, measure: str) -> pd.DataFrame:
    """``data``, ``model`` and ``n`` for the trials that a measure is about.

    Where no trial has an observed value, the model's side remains.
    """
    name = "correct" if measure.startswith("accuracy") else measure
    if name == "correct":
        offered = trials["sure_offered"]
        trials = trials[~offered if measure == "accuracy" else offered & (trials["sure"] == 0)]
    known = name.startswith("confidence_")  # Another of the model's expectations of the report.
    name, model = ("confidence", name) if known else (name, f"{name}_model")
    data = trials.get(name, np.nan)
    return pd.DataFrame({"data": data, "model": trials[model], "n": trials["n"]}).dropna(
        subset="model"
    )


def means(trials: pd.DataFrame, measure: str, by: list[pd.Series]) -> pd.DataFrame:
    """For each group: ``data``, its standard ``error``, ``model`` and the observed count ``n``.

    The model is averaged over the very trials that were observed, where there are any.
    ``least`` and ``most`` are the range of all observed values.
    """
    rows = paired(trials, measure)
    rows = rows[pd.concat(by, axis=1).loc[rows.index].notna().all(axis=1)]
    groups = [key.loc[rows.index] for key in by]
    seen = rows["data"].notna()
    weight = rows["n"] * (seen | ~seen.groupby(groups).transform("any"))
    sums = pd.DataFrame(
        {
            "n": rows["n"] * seen,
            "data": rows["n"] * rows["data"],
            "squares": rows["n"] * rows["data"] ** 2,
            "weight": weight,
            "model": weight * rows["model"],
        }
    )
    sums = sums.groupby(groups).sum()
    count = sums["n"].where(sums["n"] > 0)
    mean = sums["data"] / count
    variance = (sums["squares"] / count - mean**2).clip(lower=0)
    error = np.sqrt(variance / (count - 1).where(count > 1))
    model = sums["model"] / sums["weight"]
    summary = pd.DataFrame({"data": mean, "error": error, "model": model, "n": sums["n"]})
    return summary.assign(least=rows["data"].min(), most=rows["data"].max())


def strength_bins(trials: pd.DataFrame) -> pd.Series:
    """Unsigned, and pooled if there are too many to tell apart."""
    return pooled(trials["strength"].abs(), MOST_STRENGTHS)


def time_bins(trials: pd.DataFrame) -> pd.Series:
    """Equally filled bins of duration or, within each strength, of reaction time."""
    strength = strength_bins(trials)
    bins = int(np.clip(trials["n"].sum() / strength.nunique() / TRIALS_PER_BIN / 2, 2, MOST_TIMES))
    if trials["rt"].notna().any():
        return trials["rt"].groupby(strength).transform(pooled, bins)
    return pooled(trials["duration"], bins)


def roc(trials: pd.DataFrame) -> pd.DataFrame:
    """The type-2 ROC: the shares of right answers and of errors with at least each report.

    Its rows run from all reports to none. It is empty unless there are both, and reports that vary.
    """
    rated = trials[(trials["rating"] >= 0) & trials["correct"].notna()]
    model = rated.filter(regex=r"^report_\d").dropna(axis=1, how="all")
    curves = {}
    if model.shape[1] > 1 and rated["correct"].nunique() == 2:
        data = pd.DataFrame(np.eye(model.shape[1])[rated["rating"]], rated.index)
        for outcome, name in ((1, "correct"), (0, "error")):
            weights = rated["n"] * (rated["correct"] == outcome)
            for suffix, shares in (("", data), ("_model", model.fillna(0))):
                counts = np.append(weights.to_numpy() @ shares.to_numpy(), 0)
                curves[name + suffix] = np.cumsum(counts[::-1])[::-1] / counts.sum()
    return pd.DataFrame(curves)


def roc_area(curves: pd.DataFrame, suffix: str = "") -> float:
    """The chance that a right answer has a higher report than an error, with ties as half."""
    return float(-trapezoid(curves[f"correct{suffix}"], curves[f"error{suffix}"]))


def hard_easy(trials: pd.DataFrame, strength: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The model's mean belief in being right, and its accuracy, at each strength."""
    belief, accuracy = (means(trials, name, [strength])["model"] for name in ("belief", "forced"))
    return belief, accuracy


def by_strength(trials: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``confidence.csv`` for one fit."""
    strength = trials["strength"].abs()
    table = trials["n"].groupby(strength).sum().astype(int).to_frame()
    for measure in (*WORDS, "belief"):
        summary = means(trials, measure, [strength])
        table[measure], table[f"{measure}_model"] = summary["data"], summary["model"]
    table = table.drop(columns="belief").reset_index()
    table.insert(8, "belief_model", table.pop("belief_model"))
    predicted = means(trials, "confidence_predicted", [strength])["model"]
    return table.assign(confidence_predicted=predicted.to_numpy())


def errors(table: pd.DataFrame) -> dict[str, float]:
    """For each measure that was observed, the root-mean-square error across strengths."""
    squared = {name: ((table[name] - table[f"{name}_model"]) ** 2).mean() for name in WORDS}
    return {name: float(np.sqrt(value)) for name, value in squared.items() if np.isfinite(value)}
