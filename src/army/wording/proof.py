"""What the approver is told about a commit: the same sentences in the pull request, on the card and in `army show`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from army.catalogue import Language, Phrase, say
from army.core.events import Checked, RunEnd, Warned
from army.core.task import Task

Tone = Literal["good", "bad", "warn", "info"]

_TONES: dict[str, Tone] = {
    **dict.fromkeys(("test_pass", "ci_pass", "merge_pass", "without_fix_fail"), "good"),
    **dict.fromkeys(("test_fail", "ci_fail", "merge_fail"), "bad"),
    **dict.fromkeys(("ci_none", "merge_none"), "info"),
}
"""Any other finding is a warning."""
_LISTS = (
    "tests_edited",
    "tests_removed",
    "dependency_files",
    "test_config_files",
    "agent_config_files",
    "workflow_files",
)


@dataclass(frozen=True)
class Finding:
    tone: Tone
    text: str


@dataclass(frozen=True)
class Criterion:
    text: str
    status: Literal["met", "for_person", "open"]


def findings(task: Task, language: Language = "en") -> list[Finding]:
    """What the program itself established about the head. No agent's claim is among them."""
    return [
        Finding(_TONES.get(key, "warn"), say(language, Phrase(f"proof.{key}", **values)))
        for key, values in _facts(task)
    ]


def criteria(task: Task) -> list[Criterion]:
    """Each criterion, with what the auditor said of it on the head."""
    review = task.review
    met, for_person = (review.output.criteria_met, review.output.criteria_for_person) if review else ((), ())
    texts = task.record.spec.criteria if task.record.spec else task.approvable_text.criteria
    return [
        Criterion(text, "for_person" if number in for_person else "met" if number in met else "open")
        for number, text in enumerate(texts, 1)
    ]


_Fact = tuple[str, Mapping[str, object]]


def _facts(task: Task) -> Iterator[_Fact]:
    for kind in ("test", "ci", "merge"):
        if checked := task.check(kind):
            yield from _check_facts(checked, task.snapshot.target)
    if proof := task.proof:
        tested = task.check("test")
        if tested and tested.check.outcome == "pass":
            yield f"without_fix_{proof.without_fix}", {"why": proof.without_fix_detail}
        yield from ((name, {"files": _some(getattr(proof, name))}) for name in _LISTS if getattr(proof, name))
    earlier = (each for each in task.record.events if isinstance(each, Checked) and each.sha != task.head)
    if clashed := sorted({path for each in earlier for path in each.check.conflicts}):
        yield "conflicts", {"target": task.snapshot.target, "files": _some(tuple(clashed))}
    if hosts := sorted({host for end in task.record.events if isinstance(end, RunEnd) for host in end.refused_hosts}):
        yield "refused_hosts", {"files": _some(tuple(hosts))}
    for reason in dict.fromkeys(each.reason for each in task.record.events if isinstance(each, Warned)):
        yield "warned", {"why": reason}
    if (approval := task.record.approvals.get(("merge", task.head or ""))) and approval.override:
        yield "overruled", {"who": approval.by, "why": approval.override}


def _check_facts(checked: Checked, target: str) -> Iterator[_Fact]:
    check = checked.check
    values: dict[str, object] = {
        "command": check.command,
        "code": "?" if check.exit_code is None else check.exit_code,
        "seconds": f"{check.duration_s:.1f}",
        "why": check.tail.strip()[-200:],
        "target": target,
        "what": "CI" if checked.kind == "ci" else f"`{check.command}`",
    }
    yield f"{checked.kind}_{check.outcome}", values
    if check.flaky:
        yield "flaky", values
    if check.base_failed:
        yield "red_base", values


def _some(names: tuple[str, ...], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" (+{len(names) - most})" if len(names) > most else "")
