"""Work that the PM proposes at the end of a reply, and the tap that confirms it."""

import re
from dataclasses import replace

from pydantic import BaseModel, Field, ValidationError

from army.chat import replies
from army.chat.base import Card, Words
from army.core.errors import ArmyError
from army.core.forge_types import Issue, Ref
from army.core.notices import Answered, Proposed
from army.pipeline import people
from army.pipeline.army import Army
from army.text.escape import clip, for_agent, one_line

LONGEST_BODY = 3000
"""With the reply beside it, this much fits on a card whole, in Chinese too."""
_OPENING = re.compile(r"^```+ *proposal\b", re.MULTILINE)


class _Block(BaseModel):
    project: str
    issue: int | None = Field(default=None, ge=1, lt=10**15)
    title: str = ""
    body: str = ""


def split(text: str) -> tuple[str, str | None]:
    """The prose, and the JSON of the proposal if one has begun."""
    prose, *blocks = _OPENING.split(text)
    return prose.strip(), re.split(r"(?m)^```|`+\s*\Z", blocks[-1])[0] if blocks else None


def record(army: Army, key: str, block: str, reply: str, status: str) -> Proposed:
    try:
        asked = _Block.model_validate_json(block)
    except ValidationError:
        raise ArmyError("chat.bad_proposal.json") from None
    project = army.config.project(asked.project).name
    if asked.issue:
        # A tap makes this issue trusted, so the person sees its own text and not the PM's account of it.
        title, body = _shown(_issue(army, Ref(project, asked.issue)))
    else:
        title, body = one_line(for_agent(asked.title)), clip(for_agent(asked.body), LONGEST_BODY)
    if not title:
        raise ArmyError("chat.bad_proposal.title")
    proposed = Proposed(key=key, where=project, number=asked.issue, title=title, body=body, status=status)
    army.ledger.append(proposed := replace(proposed, reply=clip(reply, LONGEST_BODY)))
    return proposed


def confirm(army: Army, words: Words, key: str, by: str) -> tuple[Ref, Card]:
    """The task, and the card as it is to look now."""
    if not (proposed := next((each for each in army.ledger.events(Proposed) if each.key == key), None)):
        raise ArmyError("chat.bad_tap.proposal")
    done = f"{key} confirmed"
    if any(each.key == done for each in army.ledger.events(Answered, since=proposed.at)):
        raise ArmyError("chat.already_started")
    if proposed.number is None:
        text = people.Proposal(title=proposed.title, body=proposed.body).inert(army, proposed.where)
        ref = people.create(army, proposed.where, text, by, key=f"chat-{key}")
    else:
        ref = army.ref(proposed.where, proposed.number)
        if _shown(_issue(army, ref)) != (proposed.title, proposed.body):
            raise ArmyError("chat.issue_changed", ref=ref)
        people.make_eligible(army, ref)
    army.ledger.append(Answered(key=done, by=by))
    army.wake()
    return ref, replies.proposal(words, proposed, words("chat.started", by=by, ref=ref))


def _issue(army: Army, ref: Ref) -> Issue:
    issue = army.project(ref.project).forge.issue(ref.issue)
    if not issue or issue.progress != "open":
        raise ArmyError("chat.unknown_issue", project=ref.project, number=ref.issue)
    return issue


def _shown(issue: Issue) -> tuple[str, str]:
    return for_agent(issue.title), for_agent(issue.body)
