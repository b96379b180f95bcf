"""Tasks and events as plain values, for the rule tables. `task()` is ready to merge; a row says what differs."""

from dataclasses import replace

from army.core import events as e
from army.core.checks import CheckResult
from army.core.decide import decide
from army.core.forge_types import ELIGIBLE, Ci, Comment, Issue, Pull, Ref, Snapshot
from army.core.jobs import Usage
from army.core.limits import Limits
from army.core.outputs import Triage, Verdict
from army.core.record import cycles, digest
from army.core.task import Child, Parent, Task
from army.core.view import View

HEAD, OTHER, BASE, NEW_BASE = "a" * 40, "b" * 40, "1" * 40, "2" * 40
REF, RELATIVE = Ref("shop", 1), Ref("shop", 9)
TEXT = e.Part(ref=REF, title="Totals")
DIGEST = digest(TEXT, [])
NOW = 10_000
REMARK = Comment(id="7", author="mei", body="The blue one.", trusted=True)


def triaged(decision="accept"):
    criteria = ("It works",) if decision == "accept" else ()
    output = Triage(decision=decision, summary="Which total?", criteria=criteria)
    return e.Triaged(run="run", role="pm", output=output, digest=DIGEST, title=TEXT.title)


def started(role="worker", sha=None, **more):
    return e.Started(run="run", role=role, sha=sha, digest=DIGEST, **more)


def stopped(outcome, cost=0, **more):
    """A worker's whole run."""
    usage = Usage(cost_usd=cost)
    return [started(), e.Stopped(run="run", role="worker", outcome=outcome, reason="Why.", usage=usage, **more)]


def submitted(sha=HEAD, **more):
    return e.Submitted(run="run", role="worker", sha=sha, **more)


def delivered(sha=HEAD):
    return [started(), submitted(sha), e.Pushed(sha=sha)]


def checked(outcome="pass", kind="test", sha=HEAD, base=BASE, at=NOW, expects_ci=False, **result):
    check = CheckResult(outcome=outcome, command="make test", **result)
    return e.Checked(kind=kind, sha=sha, base_sha=base, check=check, at=at, expects_ci=expects_ci)


def reviewed(verdict="LGTM", sha=HEAD):
    return e.Reviewed(run="run", role="auditor", sha=sha, output=Verdict(verdict=verdict, summary="Read it."))


def approved(kind="merge", sha=HEAD, **more):
    return e.Approved(kind=kind, sha=sha, by="mei", **more)


def rejected(kind="merge", sha=HEAD):
    return e.Rejected(kind=kind, sha=sha, by="mei", reason="Not so.")


def held(cause, until=NOW + 60):
    return e.Held(cause=cause, reason="The hold's reason.", until=until, at=NOW - 60)


def child(progress="open", project="shop"):
    return Child(part=e.Part(ref=Ref(project, 2), title="One part"), progress=progress)


OPENED = [e.Opened()]
TRIAGED = [*OPENED, triaged()]
DELIVERED = [*TRIAGED, *delivered(), e.PullOpened(pr=5)]
TESTED = [*DELIVERED, checked()]
REVIEWED = [*TESTED, reviewed()]
APPROVED = [*REVIEWED, approved()]
SPLIT = [*OPENED, triaged("split"), e.Offered()]
PLANNED = [*SPLIT, approved("plan", digest((TEXT, child().part))), e.Adopted(part=TEXT), e.Branched(sha=BASE)]
PARENT = Parent(ref=RELATIVE, approved=TEXT)
ADOPTED = [e.Scoped(parent=RELATIVE, draft=True), *OPENED, e.Adopted(part=TEXT)]
PULL = Pull(number=5, base="main")


def record(events):
    return cycles(replace(event, seq=seq) for seq, event in enumerate(events))[-1]


def task(events=APPROVED, **changes):
    """`changes` are fields of the issue, the snapshot or the task. Branch and pull request follow from the events."""
    folded = record(events)
    target = "army/plan-9" if changes.get("parent") else "main"
    head = folded.delivery.sha if folded.delivery else None

    def changed(value):
        return replace(value, **{name: changes.pop(name) for name in list(changes) if name in vars(value)})

    issue = changed(Issue(number=1, title=TEXT.title, labels=(ELIGIBLE,)))
    pull = replace(PULL, base=target) if folded.pull else None
    seen = Snapshot(issue=issue, target=target, head=head, target_head=BASE, pull=pull, ci=Ci(), ci_sha=head)
    seen = changed(seen)
    return Task(ref=REF, snapshot=seen, record=folded, **changes)


def view(subject, now=NOW):
    return View(subject, decide(subject, Limits(), now), Limits(), now)
