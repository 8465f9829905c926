"""A study's design as matrices: what is fixed, and which values share a random effect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ..core.data import Floats, in_natural_order
from ..core.estimate import Estimate

SESSION, CONDITION = "session", "condition"
Traits = Mapping[str, str | float]


@dataclass(frozen=True, eq=False)
class Visit:
    """One fit of one person: their ``values`` by condition, with joint draws.

    ``traits`` has the person's level of each factor, and their value of each covariate.
    """

    person: str
    values: Mapping[str, Estimate]
    traits: Traits = field(default_factory=dict)
    session: str = ""

    @property
    def place(self) -> Traits:
        return {**self.traits, SESSION: self.session}


class Layout:
    """Each condition has its own mean, effects and slopes.

    Factors and covariates add, but the first factor's effect may change with the session.
    ``levels`` has those that occur, with the baseline first, and the sessions last.
    """

    def __init__(
        self,
        visits: Sequence[Visit],
        factors: Mapping[str, Sequence[str]],
        covariates: Sequence[str],
    ) -> None:
        self.conditions = in_natural_order({c for visit in visits for c in visit.values})
        self.levels = {
            name: tuple(level for level in levels if any(v.place[name] == level for v in visits))
            for name, levels in factors.items()
        }
        ordered = (*self.levels.pop(SESSION, ()), *in_natural_order({v.session for v in visits}))
        self.levels[SESSION] = self.sessions = tuple(dict.fromkeys(ordered))
        self.crossed = list(dict.fromkeys([next(iter(self.levels)), SESSION]))
        self.cells = list(product(*(self.levels[name] for name in self.crossed)))
        people = list({visit.person: visit.traits for visit in visits}.values())
        numbers = {name: np.array([each[name] for each in people], float) for name in covariates}
        self.centres = {name: float(values.mean()) for name, values in numbers.items()}
        self.scales = {name: float(values.std()) or 1.0 for name, values in numbers.items()}

    def cell(self, place: Traits) -> tuple[str | float, ...]:
        return tuple(place[name] for name in self.crossed)

    def row(self, place: Traits) -> Floats:
        """Of one condition's design matrix. A covariate that is not given is at its mean."""
        added = (name for name in self.levels if name not in self.crossed)
        own = self.cell(place)
        return np.array(
            [own == cell for cell in self.cells]
            + [place[name] == level for name in added for level in self.levels[name][1:]]
            + [(float(place.get(n, at)) - at) / self.scales[n] for n, at in self.centres.items()],
            float,
        )

    def places(self, **fixed: str) -> list[dict[str, str]]:
        """Every combination of levels that has these."""
        choices = [(fixed[n],) if n in fixed else levels for n, levels in self.levels.items()]
        return [dict(zip(self.levels, each, strict=True)) for each in product(*choices)]

    def sharing(self, repeated: bool) -> Floats:
        """Over a person's slots, which run through the conditions of one session after another.

        First, each condition has a spread of its own between people. Then come the person, and,
        if anyone came twice, the visit and the single value.
        """
        count, visits = len(self.conditions), len(self.sessions)
        always, once = np.ones((visits, visits)), np.eye(visits)
        common = [np.ones((count, count))] if count > 1 else []
        parts = [np.kron(always, each) for each in (*map(np.diag, np.eye(count)), *common)]
        if repeated:
            parts += [np.kron(once, each) for each in (*common, np.eye(count))]
        return np.array(parts)
