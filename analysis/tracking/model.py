"""What a tracking model is: a short function from parameters to matrices.

Notation follows Straub & Rothkopf (2022), Eqs. 1-7 and S17-S26. Lengths are in units of the
target's step SD (the geometric mean, if conditions differ) and times in seconds.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpyro.distributions import Distribution

from ...base.errors import UserError

Matrix = Any
"""A two-dimensional array, or nested lists of numbers."""


class System(NamedTuple):
    """x' = A x + B u + V noise, sensed as y = C x + W noise.

    State 0 is the target's position and, in an actor, state 1 is the response.
    """

    A: Matrix
    B: Matrix
    V: Matrix
    C: Matrix
    W: Matrix


class Actor(NamedTuple):
    """An observer who filters y and acts to minimise the sum of x'Qx + u'Ru.

    Attributes:
        world: The true system.
        Q: The state cost, on the believed state. Without costs there is no controller, and the
            response is the estimate of the target itself.
        R: The effort cost. It may be singular.
        belief: The system that the observer believes in; the true one by default.
        readout_sd: White noise on the recorded response, which the observer does not see.
    """

    world: System
    Q: Matrix | None = None
    R: Matrix | None = None
    belief: System | None = None
    readout_sd: Any = 0.0


class Task(NamedTuple):
    """The constants of one condition.

    A random walk has steps of SD ``step_sd``. A centre-seeking target follows x' = x + v,
    v' = damping v - stiffness x + drive_sd noise, and ``step_sd`` is its RMS step.
    """

    dt: Any
    step_sd: Any
    stiffness: Any = None
    damping: Any = None
    drive_sd: Any = None

    @property
    def is_walk(self) -> bool:
        return self.drive_sd is None


@dataclass(frozen=True)
class Parameter:
    """A parameter's prior, a typical value to search from, and its unit.

    In ``unit``, ``{length}`` stands for the data's unit: such a parameter scales with the data.
    """

    prior: Distribution
    start: float
    unit: str = "{length}"
    per_condition: bool = False

    def __post_init__(self) -> None:
        if self.is_length and self.unit.split("/")[0] != "{length}":
            raise UserError(
                f"A parameter in {self.unit} cannot be rescaled: write the model in terms of a "
                "length, or a length per unit of time."
            )

    @property
    def is_length(self) -> bool:
        return "{length}" in self.unit


@dataclass(frozen=True, eq=False)
class Model:
    """``actor(task, **parameters)`` gives the matrices. One parameter must be named ``sigma``.

    Every model also gets a response ``lag`` and a constant ``offset``.
    """

    name: str
    actor: Callable[..., Actor]
    parameters: Mapping[str, Parameter]
