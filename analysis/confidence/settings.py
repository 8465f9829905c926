"""The choices that a user can make about a fit of the observer. Importing this is light."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Literal

Policies = Literal["shared", "separate"]
TaskKind = Literal["reaction-time", "fixed-duration", "single-look"]


@dataclass(frozen=True)
class ObserverSettings:
    """How to fit the POMDP observer. Times are in seconds.

    Attributes:
        task: By default, what the columns ``rt`` and ``duration`` show.
        durations: The equally likely stimulus durations to assume where none were recorded.
        policies: ``shared`` plays the decision maker's policy in both views. ``separate`` takes
            accuracy and time from an experimenter's POMDP with its own policy at each strength.
        believed_strengths: Those that the observer holds equally likely, in the data's unit; by
            default the non-zero strengths in the data.
        parameters: By name, a number (fixed) or ``"free"``.
        discount: What a reward one second away is worth now, in a reaction-time task.
        wait: From a decision to the next stimulus. If given, the fitted cost of time is split into
            the cost of sampling and the delay to later rewards.
        horizon: When a choice is forced in a reaction-time task; by default a little after the
            slowest responses.
        step: The time that one observation takes; by default 20 ms, or what the durations need.
        deadline: Trials with no answer ran out of time then; by default, at the slowest response.
        models: Those to compare with the paper's; by default all that the data can support.
        seed: Fixes the draws that intervals come from.
    """

    task: TaskKind | None = None
    durations: Sequence[float] = ()
    policies: Policies = "shared"
    believed_strengths: Sequence[float] | None = None
    parameters: Mapping[str, float | str] = field(default_factory=dict)
    discount: float = 0.99
    wait: float = inf
    horizon: float | None = None
    step: float | None = None
    seed: int = 0
    deadline: float | None = None
    models: Sequence[str] | None = None
