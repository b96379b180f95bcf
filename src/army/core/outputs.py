"""What each role hands back. The JSON schema given to the model is derived from these."""

from typing import Literal

from army.core.values import value


@value(kw_only=True)
class Subtask:
    title: str
    body: str = ""
    criteria: tuple[str, ...] = ()
    after: tuple[int, ...] = ()


@value(kw_only=True)
class Triage:
    decision: Literal["accept", "decline", "ask", "split"]
    summary: str
    criteria: tuple[str, ...] = ()
    model: str | None = None
    subtasks: tuple[Subtask, ...] = ()


@value(kw_only=True)
class Delivery:
    status: Literal["done", "blocked"]
    summary: str
    title: str | None = None
    description: str | None = None
    tried: str | None = None


@value(kw_only=True)
class Verdict:
    verdict: Literal["LGTM", "CHANGES"]
    summary: str
    criteria_met: tuple[int, ...] = ()
    criteria_for_person: tuple[int, ...] = ()
    findings: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return "\n".join([self.summary, *(f"- {finding}" for finding in self.findings)])
