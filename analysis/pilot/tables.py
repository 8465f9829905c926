"""What each pilot finds, as plain data: its tables, and the sentences that sum them up."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import kstest

from ...experiments.schema.protocol import Protocol
from ..core.wording import counted, listing, number
from ..tracking.settings import Settings
from .fits import RANK_DRAWS, count_outcomes
from .scenario import Scenario

TASK_NAMES = {"tracking": "tracking", "2ifc": "2IFC"}


@dataclass(frozen=True, eq=False, repr=False)
class PilotTables(ABC):
    """``scenario`` holds the protocol and the observer that were simulated."""

    scenario: Scenario
    seed: int

    @abstractmethod
    def answers(self) -> list[str]:
        """A sentence to a line."""

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """By the names of their files."""

    def summary(self) -> str:
        return "\n".join(self.answers())

    def __repr__(self) -> str:
        return self.summary()


@dataclass(frozen=True, eq=False, repr=False)
class DesignTables(PilotTables):
    """``Design`` describes the fields."""

    wanted: float
    difference: float
    spread: float
    widening: float
    table: pd.DataFrame
    curves: pd.DataFrame
    motion: pd.DataFrame
    power: pd.DataFrame
    recommended: Protocol
    wanted_latency: float | None
    latency: pd.DataFrame

    @property
    def gain(self) -> pd.Series:
        """By condition: minutes of 2IFC over minutes of tracking, for the wanted precision."""
        given = self.table[self.table["protocol"] == "given"]
        minutes = given.pivot_table("minutes_needed", "condition", "task", sort=False)
        minutes = minutes.reindex(index=self.scenario.labels, columns=list(TASK_NAMES))
        return (minutes["2ifc"] / minutes["tracking"]).rename("gain")

    @property
    def warnings(self) -> list[str]:
        """Where even the recommended protocol falls short."""
        rows = self.table[
            (self.table["protocol"] == "recommended") & self.table["trials_needed"].isna()
        ]
        lines = [
            f"In {TASK_NAMES[task]}, ±{100 * self.wanted:.3g}% is out of reach for condition "
            f"{listing(short['condition'])}; the recommended trials give "
            f"{_percents(short['precision'])} there."
            for task, short in rows.groupby("task", sort=False)
        ]
        if self.wanted_latency and (beyond := self.latency["trials_needed"].isna()).any():
            lines.append(
                f"A difference in latency to ±{self.wanted_latency:g} ms is out of reach for "
                f"condition {listing(self.latency['condition'][beyond])}."
            )
        return lines

    @property
    def caveat(self) -> str:
        """That real trials may vary more than these, unless that has been allowed for."""
        if self.widening > 1 or self.motion.empty:
            return ""
        return (
            "The tracking figures hold for an observer who follows the model in every trial. A "
            "person's intervals can be twice as wide: --widening 2 allows for that."
        )

    def summary(self) -> str:
        return "\n".join(filter(None, (super().summary(), self.scenario.origin, self.caveat)))

    def answers(self) -> list[str]:
        lines = []
        for (protocol, task), rows in self.table.groupby(["protocol", "task"], sort=False):
            lines.append(
                f"{protocol.capitalize()} protocol, {TASK_NAMES[task]}: {rows['trials'].iloc[0]} "
                f"trials a condition ({number(rows['minutes'].sum(), 2)} min in all) give σ to "
                f"{_percents(rows['precision'])}."
            )
        if len(gain := self.gain.dropna()):
            times = " to ".join(dict.fromkeys(number(g, 2) for g in (gain.min(), gain.max())))
            lines.append(
                f"For ±{100 * self.wanted:.3g}% with the given settings, 2IFC takes {times} times "
                "as long as tracking."
            )
        lines += [
            f"A difference in latency to ±{self.wanted_latency:g} ms, between condition "
            f"{row.condition} and a second like it, takes {row.trials_needed} trials "
            f"({number(row.minutes_needed, 2)} min) of each with the recommended settings."
            for row in self.latency.dropna().itertuples()
        ]
        return lines + self.warnings

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"design": self.table, "precision": self.curves, "power": self.power}
        optional = {"motion": self.motion, "latency": self.latency}
        return tables | {name: table for name, table in optional.items() if len(table)}


@dataclass(frozen=True, eq=False, repr=False)
class RecoveryTables(PilotTables):
    """``Recovery`` describes the fields."""

    table: pd.DataFrame
    fits: pd.DataFrame
    settings: Settings
    is_paper: bool
    sbc: bool

    @property
    def statistics(self) -> pd.DataFrame:
        """A row per parameter, condition and number of trials, over the fits that did not fail.

        Bias, limits and width are relative to the truth, and empty where that is 0. ``low`` and
        ``high`` are means, as in Figure 3B; the widths are half the 95% interval.
        """
        table = self.table
        true = table["true"].replace(0, np.nan)
        relative = table.assign(
            error=table["mean"] / true - 1,
            low=table["low"] / true,
            high=table["high"] / true,
            width=(table["high"] - table["low"]) / (2 * true.abs()),
            covered=table["true"].between(table["low"], table["high"]).astype(float),
        )
        relative.loc[table["mean"].isna(), "covered"] = np.nan
        rows = relative.groupby(["parameter", "condition", "trials"], sort=False).agg(
            estimates=("mean", "count"),
            failed=("mean", lambda means: means.isna().sum()),
            bias=("error", "mean"),
            median_bias=("error", "median"),
            low=("low", "mean"),
            high=("high", "mean"),
            half_width=("width", "mean"),
            median_half_width=("width", "median"),
            coverage=("covered", "mean"),
        )
        order = {key: place for place, key in enumerate(rows.index.droplevel("trials").unique())}
        return rows.loc[sorted(rows.index, key=lambda key: order[key[:2]])].reset_index()

    @property
    def calibration(self) -> pd.DataFrame:
        """By parameter and number of trials: a test that the truth's ranks are uniform.

        Only with ``sbc`` does a small p point to the sampler (Talts et al., 2018).
        """
        ranked = self.table.dropna(subset="rank")
        # A uniform jitter makes whole ranks continuous, so that the test is exact.
        jitter = np.random.default_rng(0).random(len(ranked))
        quantiles = (ranked["rank"] + jitter) / (RANK_DRAWS + 1)
        groups = quantiles.groupby(
            [ranked[k] for k in ("parameter", "condition", "axis", "trials")], sort=False
        )
        rows = [(*key, len(q), kstest(q, "uniform").pvalue) for key, q in groups]
        return pd.DataFrame(
            rows, columns=["parameter", "condition", "axis", "trials", "ranks", "p"]
        )

    def answers(self) -> list[str]:
        lines = []
        for row in self.statistics.query("parameter == 'sigma' and estimates > 0").itertuples():
            where = "" if len(self.scenario.labels) == 1 else f" of condition {row.condition}"
            lines.append(
                f"With {counted(row.trials, 'trial')}{where}, the 95% interval of σ runs on "
                f"average from {row.low:.2f} to {row.high:.2f} times the truth (median ±"
                f"{row.median_half_width:.0%}) and covers it in {row.coverage:.0%} of "
                f"{row.estimates}; the median bias is {row.median_bias:+.1%}."
            )
        if self.sbc and lines:
            p = self.calibration["p"]
            overall = min(1.0, p.min() * len(p))
            verdict = "show no departure from uniform" if overall > 0.05 else "are not uniform"
            lines.append(f"Calibration: the ranks {verdict} (Bonferroni p = {overall:.2g}).")
        return [*lines, count_outcomes(self.fits)]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"recovery": self.table, "statistics": self.statistics, "fits": self.fits}
        return tables | ({"calibration": self.calibration} if self.sbc else {})


@dataclass(frozen=True, eq=False, repr=False)
class ModelRecoveryTables(PilotTables):
    """``ModelRecovery`` describes the fields."""

    table: pd.DataFrame
    fits: pd.DataFrame
    settings: Settings
    is_paper: bool

    @property
    def statistics(self) -> pd.DataFrame:
        """A row per generating and fitted model; ``sigma_ratio`` is the median of fit / truth."""
        pair = ["generating", "fitted"]
        table = self.table.assign(ratio=self.table["mean"] / self.table["true"])
        rows = self.fits.groupby(pair, sort=False).agg(
            datasets=("dataset", "size"),
            converged=("status", lambda status: (status == "converged").sum()),
            picked=("picked", "sum"),
            delta_waic=("delta_waic", "median"),
        )
        return rows.assign(sigma_ratio=table.groupby(pair)["ratio"].median()).reset_index()

    def answers(self) -> list[str]:
        lines = []
        for source, rows in self.statistics.groupby("generating", sort=False):
            picks = rows[rows["picked"] > 0].sort_values("picked", ascending=False, kind="stable")
            chosen = listing(f"{row.fitted} in {row.picked}" for row in picks.itertuples())
            fitted = rows.dropna(subset="sigma_ratio").itertuples()
            ratios = listing(f"{row.sigma_ratio:.2f} ({row.fitted})" for row in fitted)
            lines.append(
                f"Data from the {source} model: WAIC picks {chosen or 'no model in any'} of "
                f"{rows['datasets'].iloc[0]}."
                + (f" Fitted over true σ is {ratios}." if ratios else "")
            )
        return [*lines, count_outcomes(self.fits)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"model_recovery": self.table, "statistics": self.statistics, "fits": self.fits}


@dataclass(frozen=True, eq=False, repr=False)
class PredictionTables(PilotTables):
    """``Prediction`` describes the fields."""

    condition: str
    draws: pd.DataFrame
    traces: pd.DataFrame
    correlograms: pd.DataFrame
    trade_off: pd.DataFrame

    def answers(self) -> list[str]:
        lines = []
        for model, rows in self.draws.groupby("model", sort=False):
            own, prior = rows["rms_error"].iloc[0], rows["rms_error"].iloc[1:]
            curve = self.correlograms[self.correlograms["model"] == model]
            peak = curve.loc[curve["observer"].idxmax()]
            low, high = prior.quantile([0.05, 0.95])
            lines.append(
                f"In condition {self.condition} the {model} observer errs by {number(own)} "
                f"{self.scenario.unit} "
                f"RMS (priors: {number(low, 2)} to {number(high, 2)}), and its correlogram peaks "
                f"at {peak['observer']:.2f} after {peak['lag']:.2f} s."
            )
        if unstable := self.draws["rms_error"].isna().sum():
            lines.append(f"{unstable} of the draws had no steady state; draws.csv lists them.")
        return lines

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            name: getattr(self, name) for name in ("draws", "traces", "correlograms", "trade_off")
        }


@dataclass(frozen=True, eq=False, repr=False)
class StudyTables(PilotTables):
    """``SimulatedStudy`` describes the fields."""

    truth: pd.DataFrame
    spread: float
    difference: float | None
    recordings: Path

    def answers(self) -> list[str]:
        people = counted(self.truth["participant"].nunique(), "simulated participant")
        groups = f", and is {self.difference:.0%} higher in group B" if self.difference else ""
        return [
            f"{people} recorded in {self.recordings}.",
            f"σ varies between them with an SD of {self.spread:g} in log units{groups}; "
            "truth.csv has every value.",
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"truth": self.truth}


def _percents(shares: pd.Series) -> str:
    return listing(f"±{number(100 * share, 2)}%" for share in shares)
