"""The message that a change lands with. It describes the whole change, whichever round came last."""

import re
from collections.abc import Sequence

from army.core import events as e
from army.core.outputs import Delivery
from army.core.record import Record
from army.core.task import Task

_CONVENTIONAL = re.compile(
    r"(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^)]*\))?!?: (?P<rest>\S.*)"
)
_TYPES = {
    "feat": {"feat", "add", "allow", "implement", "introduce", "support"},
    "docs": {"docs", "document"},
    "refactor": {"refactor", "extract", "rename", "simplify"},
    "chore": {"chore", "bump", "upgrade"},
}
"""The first words that suggest a Conventional Commits type. Any other subject is a `fix`."""
_TRAILER = re.compile(r"^(?=[ \t]*[\w-]+-(?:by|commit)[ \t]*:)", re.IGNORECASE | re.MULTILINE)


def title_and_description(record: Record, output: Delivery, issue_title: str) -> tuple[str, str]:
    """For a new submission. A later round's title alone is likely about that round, so the earlier one stays."""
    last = record.delivery
    if output.description or not last or any(each.source == "text" for each in record.feedback_sent):
        return output.title or (last.title if last and output.description else issue_title), output.description or ""
    return last.title, last.description


def body(task: Task) -> str:
    """What the change does. No line of it can pass for one of army's trailers, or for a person's."""
    record = task.record
    if task.is_plan:
        done = "\n".join(f"- {child.part.title}" for child in task.children if child.progress == "done")
        parts = [record.proposal.output.summary if record.proposal else "", done]
    elif record.delivery and record.delivery.description:
        parts = [record.delivery.description]
    else:
        pushed = {each.sha for each in record.events if isinstance(each, e.Pushed)}
        parts = [each.summary for each in record.events if isinstance(each, e.Submitted) and each.sha in pushed]
    return _TRAILER.sub("> ", "\n\n".join(dict.fromkeys(filter(None, map(str.strip, parts)))))


def in_convention(subject: str, history: Sequence[str]) -> str:
    """The subject as a Conventional Commit, if most of `history` are. Any other habit is the worker's to follow."""
    theirs = [found["rest"] for found in map(_CONVENTIONAL.fullmatch, history) if found]
    if _CONVENTIONAL.fullmatch(subject) or len(theirs) < 2 or 2 * len(theirs) <= len(history):
        return subject
    first, _, rest = subject.partition(" ")
    verb = first.lower().rstrip(":")
    kind = next((kind for kind, verbs in _TYPES.items() if verb in verbs), "fix")
    if verb == kind and rest:
        subject, first = rest, rest.partition(" ")[0]
    if first.isalpha() and first.istitle() and 2 * sum(each[0].isupper() for each in theirs) < len(theirs):
        subject = subject[0].lower() + subject[1:]
    return f"{kind}: {subject.removesuffix('.')}"
