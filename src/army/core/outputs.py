"""What each role hands back. The JSON schema given to the model is derived from these."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Subtask:
    title: str
    body: str = ""
    criteria: tuple[str, ...] = ()
    after: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Triage:
    decision: Literal["accept", "decline", "ask", "split"]
    summary: str
    criteria: tuple[str, ...] = ()
    model: str | None = None
    subtasks: tuple[Subtask, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Delivery:
    status: Literal["done", "blocked"]
    summary: str
    title: str | None = None
    description: str | None = None
    tried: str | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict:
    verdict: Literal["LGTM", "CHANGES"]
    summary: str
    criteria_met: tuple[int, ...] = ()
    criteria_for_person: tuple[int, ...] = ()
    findings: tuple[str, ...] = ()
