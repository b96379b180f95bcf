"""Messages between attached agents and people. They live in the ledger alone, and never move a task."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from army.attached import team
from army.catalogue import Phrase, say
from army.core.errors import ArmyError
from army.core.forge_types import Comment, Ref
from army.core.team import HUMAN, ROLES, InboxRead, Posted
from army.pipeline import people
from army.pipeline.army import Army
from army.text.escape import clip, for_terminal
from army.timezone import local_time

LONGEST = 8000
DEFAULT_CHANNEL = "general"

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
# Not part of an address, a path, a package's name or a decorator. ASCII, since Chinese puts no space around it.
_MENTION = re.compile(rf"(?<![\w@/+-])@((?:role:)?{team.NAME})(?![\w/@]|[.-]\w)", re.ASCII | re.IGNORECASE)


def post(
    army: Army,
    by: str,
    text: str,
    *,
    person: bool,
    task: Ref | None = None,
    channel: str | None = None,
    to: str | None = None,
    reply_to: int | None = None,
    question: bool = False,
) -> Posted:
    """`by` is a person's name, or else a handle. A reply goes where its message is, and to that one's sender."""
    by = by if person else team.writer(army, by).handle
    if not (text := for_terminal(text).strip()):
        raise ArmyError("attached.no_text.message")
    if len(text) > LONGEST:
        raise ArmyError("attached.too_long", size=len(text), most=LONGEST)
    if sum(place is not None for place in (task, channel, to)) > 1:
        raise ArmyError("attached.bad_place")
    draft = Posted(id=0, by=by, person=person, text=text, question=question, reply_to=reply_to)
    draft = _placed(army, draft, task, channel, to) if reply_to is None else _as_reply(army, draft, reply_to)
    draft = replace(draft, recipients=_recipients(army, draft))
    with army.ledger.locked():
        last = army.ledger.events(Posted, last=1)
        army.ledger.append(replace(draft, id=last[0].id + 1 if last else 1))
        (posted,) = army.ledger.events(Posted, last=1)
    if HUMAN in posted.recipients:
        title = say(
            army.settings.language,
            Phrase(
                "attached.message.asks" if question else "attached.message.says",
                author=posted.author,
                place=posted.place,
            ),
        )
        people.tell(army, f"message-{posted.id}", title, f"{text}\n\narmy inbox reply {posted.id} TEXT")
    return posted


def comment(army: Army, ref: Ref, by: str, text: str) -> None:
    """A person's comment on a task. An attached agent that holds it has read the comments, so it gets a message too."""
    people.comment(army, ref, by, text)
    if (run := army.ledger.record(ref).run) and run.handle:
        post(army, by, _as_message(text), person=True, task=ref)


def _as_message(comment: str) -> str:
    return clip(for_terminal(comment).strip(), LONGEST).strip()


def thread(army: Army, ref: Ref) -> list[Posted]:
    """Oldest first, as all these lists are."""
    return [event for event in army.ledger.history(ref) if isinstance(event, Posted)]


def thread_besides(army: Army, ref: Ref, comments: Iterable[Comment]) -> list[Posted]:
    """For showing with these comments: without the messages that only repeat one."""
    copies = {(each.author, _as_message(each.body)) for each in comments}
    return [each for each in thread(army, ref) if (each.author, each.text) not in copies]


def in_channel(army: Army, channel: str) -> list[Posted]:
    name = _channel_name(channel)
    return [each for each in army.ledger.events(Posted) if each.channel == name]


def for_human(army: Army) -> list[Posted]:
    return inbox(army, HUMAN)


def inbox(army: Army, reader: str) -> list[Posted]:
    """Everything for a handle, or for `human`."""
    addresses = {reader} if reader == HUMAN else {reader, f"role:{team.member(army, reader).role}"}
    return [each for each in army.ledger.events(Posted) if addresses & {*each.recipients} and each.sender != reader]


def unread(army: Army, reader: str) -> list[Posted]:
    read = max((each.up_to for each in army.ledger.events(InboxRead) if each.reader == reader), default=0)
    return [each for each in inbox(army, reader) if each.id > read]


def mark_read(army: Army, reader: str, shown: list[Posted]) -> None:
    if shown:
        army.ledger.append(InboxRead(reader=reader, up_to=shown[-1].id))


def open_questions(army: Army, reader: str | None = None) -> list[Posted]:
    """Those that nobody else has replied to. One for `human` stays open until a person replies."""
    everything = army.ledger.events(Posted)
    waiting = {each.id: each for each in (inbox(army, reader) if reader else everything) if each.question}
    for reply in everything:
        asked = waiting.get(reply.reply_to or 0)
        if asked and reply.sender != asked.sender and (reply.person or HUMAN not in asked.recipients):
            del waiting[asked.id]
    return list(waiting.values())


def as_json(message: Posted) -> dict[str, Any]:
    return {
        "id": message.id,
        "at": local_time(message.at).isoformat(timespec="seconds"),
        "from": message.by,
        "person": message.person,
        "place": message.place,
        "recipients": list(message.recipients),
        "question": message.question,
        "reply_to": message.reply_to,
        "text": message.text,
    }


def _placed(army: Army, draft: Posted, task: Ref | None, channel: str | None, to: str | None) -> Posted:
    if task:
        team.require_task(army, task)
        return replace(draft, project=task.project, issue=task.issue)
    if to is not None:
        return replace(draft, to=HUMAN if team.spelled(to) == HUMAN else team.member(army, to).handle)
    return replace(draft, channel=_channel_name(channel or DEFAULT_CHANNEL))


def _as_reply(army: Army, draft: Posted, number: int) -> Posted:
    first = next((each for each in army.ledger.events(Posted) if each.id == number), None)
    if not first or (first.to and not draft.person and draft.sender not in (first.to, first.sender)):
        raise ArmyError("attached.unknown_message", number=number)
    other = first.to if first.sender == draft.sender else first.sender
    return replace(
        draft,
        project=first.project,
        issue=first.issue,
        channel=first.channel,
        to=other if first.to else None,
        recipients=(first.sender,),
    )


def _recipients(army: Army, message: Posted) -> tuple[str, ...]:
    names = [name.lower() for name in _MENTION.findall(_CODE.sub(" ", message.text))]
    if message.to:  # It stays between the two, whoever it speaks of.
        found = [message.to, *(name for name in names if name == HUMAN)]
    else:
        record = army.ledger.record(message.ref) if message.ref else None
        holder = record.run.handle if record and record.run else None
        last_holder = record.last_run.handle if record and record.last_run else None
        known: dict[str, str | None] = {each.handle: each.handle for each in team.members(army)}
        known |= {f"role:{name}": f"role:{role}" for name, role in ROLES.items()}
        known |= {HUMAN: HUMAN, "assignee": last_holder}
        found = list(filter(None, [*message.recipients, *map(known.get, names), holder]))
    return tuple(each for each in dict.fromkeys(found) if each != message.sender)


def _channel_name(channel: str) -> str:
    if re.fullmatch(team.NAME, name := channel.strip().removeprefix("#").lower()):
        return name
    raise ArmyError("attached.bad_channel", channel=channel)
