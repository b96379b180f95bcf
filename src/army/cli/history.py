"""Ledger lines as rows, for a task's history and for live progress."""

from army.cli.screen import MARKS, hang, styled
from army.core import events as e
from army.ledger.lines import Line, time_of, to_event
from army.reports.cost import dollars
from army.text.escape import one_line
from army.timezone import local_time
from army.wording.history import narrate
from army.wording.proof import Tone

_CHECK_TONES: dict[str, Tone] = {"pass": "good", "fail": "bad"}


def entry(line: Line, *, clock: str = "%H:%M:%S", label: str = "", most: int = 5) -> list[str]:
    """Nothing for bookkeeping. `label` names the task where there are several."""
    if event := to_event(line, 0):
        tone, text = _tone(event), narrate(event)
        if isinstance(event, e.RunEnd) and event.usage.duration_s:
            cost = event.usage.cost_usd
            spent = "cost unknown" if cost is None else "about " * event.estimated + dollars(cost)
            text = f"{text} ({event.usage.duration_s:.0f} s, {spent})"
    elif line.get("role") == "redline":
        verdict = "denied" if line.get("result") == "deny" else "warned of"
        tone, text = "warn", f"a red line {verdict} `{one_line(str(line.get('detail')), 80)}` ({line.get('task')})"
    else:
        tone, text = "info", f"{line.get('role')}: {line.get('task')} ({line.get('result')})"
    if not text:
        return []
    when = styled(local_time(time_of(line)).strftime(clock), "faint")
    mark = styled(MARKS[tone], "faint" if tone == "info" else tone)
    lead = " ".join(filter(None, (when, styled(label, "strong"), mark)))
    return hang(f"{lead} ", one_line(text, 1000), "faint" if tone == "info" else "plain", most=most)


def _tone(event: e.Event) -> Tone:
    match event:
        case e.Checked(check=check):
            return _CHECK_TONES.get(check.outcome, "warn")
        case e.Triaged(output=output):
            return "good" if output.decision in ("accept", "split") else "warn"
        case e.Reviewed(output=verdict):
            return "good" if verdict.verdict == "LGTM" else "bad"
        case e.Submitted() | e.Approved() | e.Merged() | e.Ended(state="done"):
            return "good"
        case e.Stopped() | e.Stalled() | e.Held() | e.Rejected() | e.Ended():
            return "bad" if event.result == "fail" else "warn"
    return "info"
