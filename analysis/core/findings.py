"""A finding as data: a reader's warning, a check on a fit, or a doubt about a threshold.

Code decides on a finding's kind, status, subject and facts. Its sentences are only for people, and
are made here alone.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from .wording import listing

Status = Literal["pass", "note", "warn", "fail"]
SUBJECT = ("participant", "task", "model", "condition", "axis")


@dataclass(frozen=True)
class Kind:
    """One thing that can be found. Call it with the subject and the facts, to get a finding.

    Attributes:
        name: The check, which several kinds may share.
        verdict: A template for ``str.format`` over the subject and the facts; so is ``remedy``.
            A list becomes "a, b and c".
        mark: The note on each threshold that it concerns, if it bears on thresholds.
    """

    name: str
    status: Status
    verdict: str
    remedy: str = ""
    mark: str = ""

    def __call__(self, **facts: Any) -> "Finding":
        subject = {key: facts.pop(key) for key in SUBJECT if key in facts}
        return Finding(self, facts, **subject)


@dataclass(frozen=True)
class Finding:
    """A part of the subject that is empty means all: every model, say, or every condition."""

    kind: Kind
    facts: dict[str, Any] = field(hash=False)
    participant: str = ""
    task: str = ""
    model: str = ""
    condition: str = ""
    axis: str = ""

    @property
    def name(self) -> str:
        return self._fill(self.kind.name)

    @property
    def status(self) -> Status:
        return self.kind.status

    @property
    def is_problem(self) -> bool:
        return self.status in ("warn", "fail")

    @property
    def verdict(self) -> str:
        return self._fill(self.kind.verdict)

    @property
    def remedy(self) -> str:
        return self._fill(self.kind.remedy)

    def __str__(self) -> str:
        return f"{self.verdict} {self.remedy}".strip()

    def concerns(self, **subject: str) -> bool:
        return all(getattr(self, key) in ("", value) for key, value in subject.items())

    def _fill(self, template: str) -> str:
        lists = {key: _Listed(value) for key, value in self.facts.items() if type(value) is list}
        return template.format_map(vars(self) | self.facts | lists)


def checked(name: str, passed: object, verdict: str, problem: str, remedy: str) -> Kind:
    """A check that says what it measured either way, and adds ``problem`` unless it passed.

    A failure marks the thresholds that it concerns.
    """
    if passed:
        return Kind(name, "pass", verdict)
    return Kind(name, "warn", f"{verdict} {problem}", remedy, f"failed check: {name.lower()}")


def findings_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """``checks.csv``."""
    columns = ["participant", "name", "status", "verdict", "remedy", *SUBJECT[1:]]
    rows = [[getattr(finding, column) for column in columns] for finding in findings]
    return pd.DataFrame(rows, columns=columns).rename(columns={"name": "check"})


class _Listed(list[str]):
    def __str__(self) -> str:
        return listing(self)
