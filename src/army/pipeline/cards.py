"""Bringing a task's cards in line with the ledger. These calls wait for the chat, and raise: the loop uses `outbox`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from army.chat.base import Card, Channel, Words
from army.chat.task_cards import TaskCards
from army.chat.turns import Turn, outcome_of, turn_of
from army.core.checks import FileChange
from army.core.errors import ArmyError, CardRefused
from army.core.events import Event
from army.core.forge_types import Ref
from army.core.notices import Told
from army.core.record import Record, cycles
from army.core.view import View
from army.pipeline import status
from army.pipeline.army import Army


def has_news(view: View, service: str) -> bool:
    """Whether one of the task's cards must be sent or redrawn. It reads nothing."""
    turn, cards = turn_of(view), latest(view.task.record.events, service)
    if view.task.paused:
        return False
    if turn and _is_untold(turn, cards.get(turn.key)):
        return True
    others = (told for told in cards.values() if not told.final and not (turn and told.key == turn.key))
    return any((outcome_of(told, view.task.record, view) or told).shows != told.shows for told in others)


def tell_task(army: Army, channel: Channel, ref: Ref, *, again: bool = False) -> bool:
    """Send and redraw a task's cards, and say whether the chat took any. `again` asks even a person who was told."""
    with army.lock(f"chat-{channel.service}"):
        with army.task_lock(ref):  # In the middle of a step, the snapshot and the ledger disagree.
            view, history = status.last_view(army, ref), army.ledger.history(ref)
        if view.task.paused:
            return False
        turn, cards, reached = turn_of(view), latest(history, channel.service), False
        try:
            if turn and (again or _is_untold(turn, cards.get(turn.key))):
                _ask(army, channel, view, turn, cards.get(turn.key), again)
                reached = True
        except CardRefused:
            _close_others(army, channel, view, history)
            raise
        return _close_others(army, channel, view, history) or reached


def latest(events: Iterable[Event], service: str) -> dict[str, Told]:
    """What each card in that chat shows, by its key."""
    return {event.key: event for event in events if isinstance(event, Told) and event.service == service}


def _is_untold(turn: Turn, told: Told | None) -> bool:
    return not told or told.final or (told.message is not None and told.shows != turn.shows)


def _ask(army: Army, channel: Channel, view: View, turn: Turn, told: Told | None, again: bool) -> None:
    card = _cards(army, view).asking(turn, _files(army, view), dict(_parts(army, view)))
    if told and not told.final and not again and _redraw(channel, told, card):
        army.ledger.append(replace(told, shows=turn.shows))
        return
    message = channel.send(card, f"{turn.key} {told.seq if told else ''}")
    since = view.task.record.events[-1].seq
    sent = Told(key=turn.key, service=channel.service, message=message, about=turn.about, sha=view.sha, since=since)
    army.ledger.append(replace(sent, shows=turn.shows, final=False), view.ref)


def _close_others(army: Army, channel: Channel, view: View, history: list[Event]) -> bool:
    """The cards that are not about the present turn say what became of them."""
    turn, reached = turn_of(view), False
    for told in latest(history, channel.service).values():
        if not told.final and not (turn and told.key == turn.key):
            cycle = [each for each in cycles(history) if each.events[0].seq <= told.since][-1]
            reached |= _close(army, channel, view, told, cycle)
    return reached


def _close(army: Army, channel: Channel, view: View, told: Told, cycle: Record) -> bool:
    outcome, reached = outcome_of(told, cycle, view), False
    if not outcome or outcome.shows == told.shows:
        return False
    card = _cards(army, view).closed(outcome, told.sha)
    if told.message:
        reached = _redraw(channel, told, card)
    elif reached := outcome.phrase in ("merged", "done", "cancelled") or told.about == "held":
        channel.send(card, f"{told.key} closed")  # A text cannot change, so what matters gets one of its own.
    army.ledger.append(replace(told, shows=outcome.shows, final=outcome.final))
    return reached


def _redraw(channel: Channel, told: Told, card: Card) -> bool:
    """False if the message is gone, or can no longer be changed."""
    try:
        channel.redraw(told.message or "", card)
    except CardRefused:
        return False
    return True


def _cards(army: Army, view: View) -> TaskCards:
    return TaskCards(view, Words(army.settings.language))


def _files(army: Army, view: View) -> tuple[FileChange, ...]:
    if view.step.approval != "push":
        return view.task.proof.files if view.task.proof else ()
    try:  # No check has looked at it yet.
        mirror, target = army.project(view.ref.project).mirror, view.task.snapshot.target_head or ""
        mirror.fetch(target)
        return mirror.changes(target, view.sha or "")
    except ArmyError as error:
        raise CardRefused("chat.card_unreadable", why=error.text) from error


def _parts(army: Army, view: View) -> Iterator[tuple[Ref, str]]:
    """Each subtask's pull request, or else its issue."""
    for ref in (child.part.ref for child in view.task.children):
        place = army.ledger.record(ref).pull or view.task.snapshot.related.get(str(ref))
        if place and place.url:
            yield ref, place.url
