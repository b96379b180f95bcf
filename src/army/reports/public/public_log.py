"""What of the ledger may be published.

Every value here is a number, a time, or a word from a fixed list. The only exceptions are the names and titles of
projects that set `publish`. The page is given nothing else, so a new field in the ledger cannot leak.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from army.catalogue import Phrase
from army.config.schema import Config, Project
from army.core import events as e
from army.ledger.lines import to_event
from army.ledger.store import Ledger
from army.redlines.judge import RULES, TOO_MUCH
from army.reports.cost import Account, Spend
from army.reports.public.titles import public_title
from army.reports.runs import Hit, Run, read_entry

Tone = Literal["good", "bad", "plain"]

_STAGES = {"pm": "triage", "worker": "work", "auditor": "review"}
_CHECKS = {"test": "tests", "ci": "ci", "merge": "merge_tests"}
_RULES = (*RULES, TOO_MUCH[0], "unreadable")
_MARKS = {kind.name for kind in (e.Opened, e.Scoped, e.Checked, e.Approved, e.Rejected, e.Retried, e.Ended)}
_TONES: dict[str, Tone] = {
    **dict.fromkeys(("ok", "pass", "accept", "split", "LGTM"), "good"),
    **dict.fromkeys(("fail", "failed", "lost", "refused", "decline", "CHANGES"), "bad"),
}


@dataclass(frozen=True)
class Link:
    """Its stage and its outcome are keys of `dashboard.word` in the catalogue, as a task's state is."""

    stage: str
    outcome: str = ""
    tone: Tone = "plain"


@dataclass
class PublicTask:
    name: str
    title: str = ""
    state: str = "open"
    at: float = 0
    """Of its last link."""
    chain: list[Link] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)


@dataclass(frozen=True)
class PublicHit:
    at: float
    rule: str
    denied: bool
    task: str


class PublicLog:
    def __init__(self, ledger: Ledger, config: Config) -> None:
        self.spent = Account()
        """Its groups have private names, so the page is given only its total and its days."""
        self.last_run_at = 0.0
        self.hits: list[PublicHit] = []
        self._tasks: dict[tuple[str | None, int], PublicTask] = {}
        self._published = {name: project for name, project in config.projects.items() if project.publish}
        self._aliases: dict[str, int] = {}
        for offset, line in ledger.lines():
            self.spent.add_line(ledger, offset, line)
            entry, name = read_entry(line), line.get("event")
            event = to_event(line, offset) if entry or (isinstance(name, str) and name in _MARKS) else None
            if isinstance(entry, Hit):
                task = self._name(entry.project, entry.issue) if entry.issue else ""
                rule = entry.rule if entry.rule in _RULES else Phrase("dashboard.word.other")
                self.hits.append(PublicHit(entry.at, rule, entry.result != "warn", task))
            elif entry:
                self._add_run(entry, event)
            elif event and event.issue:
                self._add_mark(self._task(event.project, event.issue), event)

    @property
    def tasks(self) -> list[PublicTask]:
        """The most recently active first."""
        return sorted(self._tasks.values(), key=lambda task: -task.at)

    def _add_run(self, run: Run, end: e.Event | None) -> None:
        self.last_run_at = max(self.last_run_at, run.at)
        if not run.issue:
            return
        task = self._task(run.project, run.issue)
        if not task.at and not end:
            task.state = ""  # The original scripts did not record how a task ended.
        task.spend.add(run)
        outcome = _outcome(end) or _one_of(run.result, ("ok", "fail"))
        task.chain.append(_link(_STAGES.get(run.role, "other"), outcome))
        task.at = run.at

    def _add_mark(self, task: PublicTask, event: e.Event) -> None:
        task.at = event.at
        if isinstance(event, e.Opened | e.Scoped | e.Ended) and event.project in self._published:
            task.title = public_title(event.title) or task.title
        match event:
            case e.Opened() | e.Scoped():
                task.state = "open"
            case e.Checked(kind=kind, check=check):
                task.chain.append(_link(_CHECKS[kind], check.outcome))
            case e.Approved(kind=kind):
                task.chain.append(Link("approved" if kind == "merge" else f"{kind}_approved", tone="good"))
            case e.Rejected():
                task.chain.append(Link("rejected", tone="bad"))
            case e.Retried():
                task.chain.append(Link("retried"))
            case e.Ended():
                task.state = "merged" if event.merge_sha else event.state
                task.chain.append(Link(task.state, tone="good" if event.state == "done" else "plain"))

    def _task(self, project: str | None, issue: int) -> PublicTask:
        if (project, issue) not in self._tasks:
            self._tasks[project, issue] = PublicTask(self._name(project, issue))
        return self._tasks[project, issue]

    def _name(self, project: str | None, issue: int) -> str:
        """An alias goes by first appearance in the ledger, so it stays the same from day to day."""
        if project is None:
            return f"#{issue}"
        number = self._aliases.setdefault(project, len(self._aliases) + 1)
        published: Project | None = self._published.get(project)
        if published:
            return f"{published.repo or project} #{issue}"
        return Phrase("dashboard.alias", number=number, issue=issue)


def _outcome(end: e.Event | None) -> str | None:
    """Each of these is a literal that reading the event has validated."""
    match end:
        case e.Triaged():
            return end.output.decision
        case e.Reviewed():
            return end.output.verdict
        case e.Stopped():
            return end.outcome
    return None


def _link(stage: str, outcome: str) -> Link:
    return Link(stage, "" if outcome == "ok" else outcome, _TONES.get(outcome, "plain"))


def _one_of(word: str | None, allowed: Collection[str]) -> str:
    return word if word and word in allowed else "other"
