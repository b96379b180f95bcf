"""What a person may do, and what the task needs of them. `*` marks the offer that leads."""

from dataclasses import replace

import pytest
from support import tasks as t
from support.tasks import APPROVED, HEAD, OPENED, REVIEWED, TESTED, TRIAGED, task

from army.core import events as e
from army.core.forge_types import ELIGIBLE, HOLD, RED_LINE
from army.core.offers import needs_person, offer_of, offers

ALWAYS = "comment hold cancel"
FAULTED = [*TESTED, t.reviewed("CHANGES")]
WORKFLOW = [*TRIAGED, t.submitted(workflows=("ci.yml",))]
CASES = {
    "no task": (task([], labels=()), "", None),
    "ended": (task([*APPROVED, e.Ended(state="done")]), "", None),
    "ending": (task(labels=()), "", None),
    "an agent is next": (task(TRIAGED), ALWAYS, None),
    "a draft": (task([e.Scoped(draft=True)], labels=()), f"*approve reject edit {ALWAYS}", "start"),
    "a red line": (task(OPENED, labels=(ELIGIBLE, RED_LINE)), f"*approve reject {ALWAYS}", "start"),
    "a plan": (task(t.SPLIT, children=(t.child(),)), f"*approve reject edit {ALWAYS}", "plan"),
    "a subtask": (task(t.ADOPTED, parent=t.PARENT), f"edit {ALWAYS}", None),
    "a workflow": (task(WORKFLOW), f"*approve reject {ALWAYS}", "push"),
    "reviewed": (task(REVIEWED), f"*approve reject {ALWAYS}", "merge"),
    "approved, and not landed": (task(), f"reject {ALWAYS}", None),
    "the auditor objects": (task(FAULTED), f"overrule {ALWAYS}", None),
    "red tests cannot be overruled": (task([*t.DELIVERED, t.checked("fail")]), ALWAYS, None),
    "out of rounds": (task([*FAULTED, *[t.reviewed("CHANGES")] * 2]), f"*retry overrule {ALWAYS}", "blocked"),
    "a question": (task([*OPENED, t.triaged("ask")]), "*comment retry hold cancel", "answer"),
    "a stalled merge": (
        task([*APPROVED, e.Stalled(step="merge", sha=HEAD, reason="No.")]),
        f"*retry reject {ALWAYS}",
        "blocked",
    ),
    "a stranger's label": (task(OPENED, distrust="a stranger"), ALWAYS, "blocked"),
    "a dependency that nobody works on": (task(TRIAGED, unattended=(t.RELATIVE,)), ALWAYS, "waits"),
    "held": (task(TRIAGED, labels=(ELIGIBLE, HOLD)), "*retry comment cancel", "held"),
    "its plan is held": (task(t.ADOPTED, parent=replace(t.PARENT, labels=(HOLD,))), "edit comment cancel", None),
    "the login has expired": (task(TRIAGED, holds=(t.held("login"),)), f"*retry {ALWAYS}", None),
    "paused before a run": (task(TRIAGED, paused="paused"), ALWAYS, None),
    "paused before an approval": (task(REVIEWED, paused="paused"), ALWAYS, "merge"),
}


@pytest.mark.parametrize(("subject", "verbs", "need"), CASES.values(), ids=CASES)
def test_what_a_person_may_and_must_do(subject, verbs, need):
    view = t.view(subject)
    assert (" ".join("*" * offer.leads + offer.verb for offer in offers(view)), needs_person(view)) == (verbs, need)


@pytest.mark.parametrize(
    ("events", "verb", "expected"),
    [
        (REVIEWED, "approve", ("merge", HEAD, None, "done")),
        (REVIEWED, "reject", ("merge", HEAD, "needed", "in-progress")),
        (WORKFLOW, "approve", ("push", HEAD, None, "review")),
        (FAULTED, "overrule", ("merge", HEAD, "needed", None)),
        ([*OPENED, t.triaged("ask")], "retry", (None, None, "optional", "triage")),
    ],
)
def test_an_offer_names_its_subject_its_text_and_where_it_leads(events, verb, expected):
    offer = offer_of(t.view(task(events)), verb)
    assert (offer.kind, offer.subject, offer.text, offer.to) == expected
