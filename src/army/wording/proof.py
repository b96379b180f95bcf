"""What the approver is told about a commit: the same sentences in the pull request, on the card and in `army show`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from army.catalogue import Language, Phrase, say
from army.core.checks import NamedCheck, Proof, Tally
from army.core.events import Checked, RunEnd, Warned
from army.core.jobs import LeftOut
from army.core.task import Task
from army.core.values import value

Tone = Literal["good", "bad", "warn", "info"]

MARKS = {"good": "✅", "bad": "❌", "warn": "⚠️", "info": "▫️"}
"""Each tone, where there is only text."""
_TONES: dict[str, Tone] = {
    **dict.fromkeys(
        ("test_pass", "test_pass_but", "ci_pass", "merge_pass", "without_fix_fail", "fixed", "checks_pass"), "good"
    ),
    **dict.fromkeys(("test_fail", "ci_fail", "merge_fail", "broken", "check_fail", "check_red_base"), "bad"),
    **dict.fromkeys(("ci_none", "merge_none", "counts", "pages", "screenshots.unchanged", "left_out.ignored"), "info"),
}
"""Any other finding is a warning."""
_TEST_LISTS = ("broken", "fixed", "unloadable", "already_failing", "vanished", "newly_skipped")
_LISTS = (
    "tests_edited",
    "tests_removed",
    "dependency_files",
    "test_config_files",
    "agent_config_files",
    "developer_files",
    "workflow_files",
)


@value()
class Finding:
    tone: Tone
    text: str


@value()
class Criterion:
    text: str
    status: Literal["met", "for_person", "open"]


def findings(task: Task, language: Language = "en") -> list[Finding]:
    """What the program itself established about the head. No agent's claim is among them."""
    return [
        Finding(_TONES.get(key, "warn"), say(language, Phrase(f"proof.{key}", **values)))
        for key, values in _facts(task)
    ]


def left_out_sentence(left_out: LeftOut) -> Phrase:
    return Phrase(f"proof.left_out.{left_out.kind}", files=_some_of(left_out, len(left_out.paths)))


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
    tested = task.check("test")
    if tested and tested.skips_ci:
        yield "ci_filtered", {"target": task.snapshot.target}
    if task.snapshot.ci_sha == task.head:
        yield from ((f"aside.{reason}", {"name": name}) for name, reason in task.snapshot.ci.aside)
    if proof := task.proof:
        if tested and tested.check.outcome == "pass":
            yield _without_fix(proof)
        if proof.screenshots:
            yield "pages", {"count": len(proof.screenshots), "names": _some([each.name for each in proof.screenshots])}
        if proof.screenshots_why:
            yield f"screenshots.{proof.screenshots_why}", {}
        yield from ((name, {"files": _some(getattr(proof, name))}) for name in _LISTS if getattr(proof, name))
    yield from ((f"left_out.{each.kind}", {"files": _some_of(each)}) for each in task.left_out)
    if unread := tuple(dict.fromkeys(path for each in task.submissions for path in each.unread)):
        yield "unread", {"files": _some(unread)}
    earlier = (each for each in task.record.events if isinstance(each, Checked) and each.sha != task.head)
    if clashed := sorted({path for each in earlier for path in each.check.conflicts}):
        yield "conflicts", {"target": task.snapshot.target, "files": _some(tuple(clashed))}
    if hosts := sorted({host for end in task.record.events if isinstance(end, RunEnd) for host in end.refused_hosts}):
        yield "refused_hosts", {"files": _some(tuple(hosts))}
    for reason in dict.fromkeys(each.reason for each in task.record.events if isinstance(each, Warned)):
        yield "warned", {"why": reason}
    if (approval := task.approval) and approval.override:
        yield "overruled", {"who": approval.by, "why": approval.override}


def _check_facts(checked: Checked, target: str) -> Iterator[_Fact]:
    check = checked.check
    values: dict[str, object] = {
        "command": check.command,
        "code": "?" if check.exit_code is None else check.exit_code,
        "seconds": f"{check.duration_s:.1f}",
        "why": Phrase(f"proof.report.{check.report_problem}") if check.report_problem else check.tail.strip()[-200:],
        "target": target,
        "what": "CI" if checked.kind == "ci" else f"`{check.command}`",
    }
    has_red_tests = checked.kind == "test" and check.outcome == "pass" and check.exit_code
    yield "test_pass_but" if has_red_tests else f"{checked.kind}_{check.outcome}", values
    if check.report_problem and check.outcome == "fail":
        yield f"report.{check.report_problem}", {}
    if checked.kind == "test" or check.outcome == "fail":  # A merge that passes has nothing to add.
        yield from _test_facts(check.tests) if check.tests else ()
        yield from _named_facts(check.checks, target)
    if check.flaky:
        yield "flaky", values
    if check.base_failed:
        yield "red_base", values


def _test_facts(tests: Tally) -> Iterator[_Fact]:
    yield "counts", {"passed": tests.passed, "failed": tests.failed, "skipped": tests.skipped}
    for kind in _TEST_LISTS:
        names = [name for name in getattr(tests, kind) if kind != "fixed" or name not in tests.unloadable]
        if count := len(names) + tests.left_out.get(kind, 0):
            quoted = ["`{}`".format(name.replace("`", "'")) for name in names]
            yield kind, {"count": count, "names": _some(quoted, most=5, count=count)}


def _named_facts(checks: Sequence[NamedCheck], target: str) -> Iterator[_Fact]:
    if passed := [each.name for each in checks if each.outcome == "pass"]:
        yield "checks_pass", {"names": ", ".join(passed)}
    for each in checks:
        if each.outcome != "pass":
            key = "check_red_base" if each.fails_on_base else f"check_{each.outcome}"
            yield key, {"name": each.name, "command": each.command, "target": target}
        elif each.flaky:
            yield "flaky", {"what": each.name}


def _without_fix(proof: Proof) -> _Fact:
    if proof.without_fix == "unknown" and proof.without_fix_why:
        return "without_fix_unknown", {"why": Phrase(f"proof.why.{proof.without_fix_why}")}
    answer = "load" if proof.without_fix_cause == "load" else proof.without_fix
    return f"without_fix_{answer}", {"why": proof.without_fix_detail}


def _some_of(left_out: LeftOut, most: int = 8) -> str:
    named = left_out.paths[:most]
    return ", ".join(named) + (f" (+{left_out.count - len(named)})" if left_out.count > len(named) else "")


def _some(names: Sequence[str], most: int = 8, count: int = 0) -> str:
    """`count` says how many there are, where `names` is not all of them."""
    more = (count or len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" (+{more})" if more else "")
