"""Which work was sent back, for the evening report and the board's figures alike."""

from collections.abc import Iterator

from army.core import events as e
from army.core.briefs import Feedback
from army.core.forge_types import Ref
from army.ledger.store import Ledger


def sent_back(ledger: Ledger, since: float) -> Iterator[e.Event]:
    """Each event that gave an agent more to do. A tentative check counts only once the merge queue confirms it."""
    tentative: dict[Ref | None, e.Event] = {}
    for event in ledger.events(e.Reviewed, e.Checked, e.Compared, e.Stopped, e.Rejected, e.Heard, since=since):
        if isinstance(event, e.Checked) and event.tentative:
            tentative[event.ref] = event
        elif isinstance(event, e.Compared):
            if (checked := tentative.pop(event.ref, None)) and event.same and _asks_for_more(checked):
                yield checked
        elif _asks_for_more(event):
            yield event


def judged_runs(ledger: Ledger, since: float) -> dict[str, bool]:
    """For each worker's run that has been judged, whether it was sent back. A conflict is not the worker's doing."""
    made_by = {each.sha: each.run for each in ledger.events(e.Submitted, since=since)}
    judged = {made_by[each.sha]: False for each in ledger.events(e.Reviewed, since=since) if each.sha in made_by}
    for event in sent_back(ledger, since):
        match event:
            case e.Stopped():
                judged[event.run] = True
            case (
                e.Reviewed(sha=sha)
                | e.Checked(kind="test" | "ci", sha=sha)
                | e.Rejected(sha=sha)
                | e.Heard(feedback=Feedback(sha=str(sha)))
            ) if sha in made_by:
                judged[made_by[sha]] = True
    return judged


def _asks_for_more(event: e.Event) -> bool:
    """A check that fails on the base as well does not."""
    match event:
        case e.Reviewed():
            return event.output.verdict == "CHANGES"
        case e.Checked():
            return event.check.outcome == "fail" and not event.check.base_failed
        case e.Stopped():
            return event.outcome == "refused"
        case e.Rejected():
            return event.kind != "start"
    return isinstance(event, e.Heard) and event.feedback is not None
