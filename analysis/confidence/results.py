"""What `fit_confidence` returns: the fits, able to draw and to save themselves."""

from pathlib import Path

from matplotlib.figure import Figure

from . import figures, report
from .fits import Fit, Study


class ObserverFit(Fit):
    """The observer fitted to one participant in one condition. `Fit` lists its attributes."""

    def __repr__(self) -> str:
        return report.fit_summary(self)

    def plot(self) -> Figure:
        """Accuracy, time, confidence and wagers against strength, and the hard-easy effect."""
        return figures.plot_strength(self)

    def plot_time(self) -> Figure:
        """The same against duration or reaction time."""
        return figures.plot_time(self)

    def plot_policy(self) -> Figure:
        """The stopping boundary, and the map from belief to report."""
        return figures.plot_policy(self)


class ConfidenceResult(Study):
    """Every fit, with the participants that failed and the files that were skipped."""

    fits: tuple[ObserverFit, ...]

    def plot(self, index: int = 0) -> Figure:
        """`ObserverFit.plot` for one of the fits."""
        return self.fits[index].plot()

    def summary(self) -> str:
        """A few lines of plain text for each fit."""
        return report.summary(self)

    __repr__ = summary

    def save(self, out: str | Path) -> Path:
        """Write the report, the tables and the figures, and return the report's path."""
        return report.save(self, Path(out))
