"""One sentence for each event, for histories and live progress."""

from army.core import events as e
from army.core.team import narrate_team

_STOPPED = {
    "failed": "failed",
    "lost": "was cut off",
    "refused": "was refused by the publish gate",
    "asked": "asks",
    "stopped": "was stopped",
    "held": "was held up",
    "done": "finished",
}
_CHECKS = {"test": "tests", "ci": "CI", "merge": "tests of the merged result"}
_OUTCOMES = {"pass": "passed", "fail": "failed", "none": "nothing to run", "unknown": "unknown"}


def narrate(event: e.Event) -> str | None:
    """None for bookkeeping that tells a reader nothing."""
    return _run(event) or _commit(event) or _person(event) or _cycle(event) or narrate_team(event)


def _run(event: e.Event) -> str | None:
    match event:
        case e.Started():
            return f"{event.role} started ({event.handle or event.model})"
        case e.Triaged(output=output):
            return f"pm: {output.decision}. {output.summary}"
        case e.Submitted():
            return f"worker delivered {event.sha[:7]}. {event.summary}"
        case e.Reviewed(output=output):
            return " ".join([f"auditor: {output.verdict} on {event.sha[:7]}. {output.summary}", *output.findings])
        case e.Stopped():
            return f"{event.role} {_STOPPED[event.outcome]}" + _because(event.reason)
    return None


def _commit(event: e.Event) -> str | None:
    match event:
        case e.Pushed():
            return f"pushed {event.sha[:7]}"
        case e.Voided():
            return f"{event.sha[:7]} was not pushed, since the branch had moved"
        case e.PullOpened(url=str()):
            return f"pull request #{event.pr}: {event.url}"
        case e.Checked(check=check):
            how = f"conflict in {', '.join(check.conflicts)}" if check.conflicts else _OUTCOMES[check.outcome]
            notes = " (flaky)" * check.flaky + " (on the base as well)" * bool(check.base_failed)
            return f"{_CHECKS[event.kind]} on {event.sha[:7]}: {how}{notes}"
        case e.CiRerun(jobs=jobs) if jobs:
            return f"CI failed on {event.sha[:7]} and runs once more"
        case e.Stalled():
            return f"cannot {event.step.replace('_', ' ')}: {event.reason}"
        case e.Warned():
            return event.reason
        case e.Merged():
            return f"merged {event.sha[:7]} as {event.merge_sha[:7]}"
    return None


def _person(event: e.Event) -> str | None:
    match event:
        case e.Approved():
            overruling = f", overruling the auditor: {event.override}" if event.override else ""
            return f"{event.by} approved the {event.kind} of {event.sha[:7]}{overruling}"
        case e.Rejected():
            return f"{event.by} rejected {event.sha[:7]}: {event.reason}"
        case e.Retried():
            return f"{event.by} asked for {f'a new {event.redo}' if event.redo else 'a retry'}" + _because(event.note)
        case e.Heard(feedback=feedback) if feedback:
            return f"{feedback.by} requested changes: {feedback.text}"
        case e.Reserved():
            return "reserved for attached agents" if event.attached else "no longer reserved"
    return None


def _cycle(event: e.Event) -> str | None:
    match event:
        case e.Opened():
            return "picked up"
        case e.Scoped():
            return f"{event.by} drafted it" + (f" as part of plan {event.parent}" if event.parent else "")
        case e.Offered():
            return f"{event.by} asked for approval"
        case e.Adopted():
            return "took the text that was approved with the plan"
        case e.Ended():
            return f"{event.state}: {event.reason}"
        case e.Held():
            return f"on hold: {event.reason}"
        case e.Lifted():
            return f"the hold is lifted ({event.cause.replace('_', ' ')})"
    return None


def _because(reason: str) -> str:
    return f": {reason}" if reason else ""
