"""Bringing the chat in line with the ledger. These calls wait for the chat, and raise: the loop uses `notify`."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from army.chat.base import Card, CardRefused, Channel, Section
from army.chat.connect import open_channel
from army.chat.task_cards import TaskCards
from army.chat.turns import Turn, outcome_of, turn_of
from army.chat.words import Words
from army.core.events import Event, Held, Lifted
from army.core.forge_types import Ref
from army.core.jobs import FileChange
from army.core.notices import Notice, Told
from army.core.record import Record, cycles
from army.core.view import View
from army.home import local_time
from army.pipeline import status
from army.pipeline.army import Army
from army.text.escape import clip, for_terminal, one_line

NEWS_SECONDS = 14 * 24 * 3600
"""Feishu lets a card change for this long, and an older notice is no longer news."""


def has_news(view: View) -> bool:
    """Whether one of the task's cards must be sent or redrawn. It reads nothing."""
    turn, cards = turn_of(view), _latest(view.task.record.events)
    if view.task.paused:
        return False
    if turn and _is_untold(turn, cards.get(turn.key)):
        return True
    others = (told for told in cards.values() if not told.final and not (turn and told.key == turn.key))
    return any((outcome_of(told, view.task.record, view) or told).shows != told.shows for told in others)


def tell_task(army: Army, ref: Ref, *, again: bool = False) -> None:
    """`again` sends a new card even if the person has been told."""
    with army.lock("chat"):
        with army.task_lock(ref):  # In the middle of a step, the snapshot and the ledger disagree.
            view, history = status.last_view(army, ref), army.ledger.history(ref)
        if view.task.paused:
            return
        channel, turn, cards = open_channel(army.home), turn_of(view), _latest(history)
        if turn and (again or _is_untold(turn, cards.get(turn.key))):
            _ask(army, channel, view, turn, cards.get(turn.key), again)
        for told in cards.values():
            if not told.final and not (turn and told.key == turn.key):
                cycle = [each for each in cycles(history) if each.events[0].seq <= told.since][-1]
                _close(army, channel, view, told, cycle)


def post(army: Army, key: str, title: str, text: str) -> None:
    with army.ledger.locked():
        if all(notice.key != key for notice in army.ledger.events(Notice)):
            title, text = one_line(for_terminal(title)), clip(for_terminal(text), 8000)
            army.ledger.append(Notice(key=key, title=title, text=text))


def tell_the_rest(army: Army) -> bool:
    """Holds, notices, and the cards of tasks that no pass looks at any more. False if one of them was refused."""
    since, complete = time.time() - NEWS_SECONDS, True
    _post_holds(army, since)
    with army.lock("chat"):
        events = army.ledger.events(Notice, Told, since=since)
        told = _latest(events)
        for notice in (each for each in events if isinstance(each, Notice) and each.key not in told):
            try:
                open_channel(army.home).send(_notice_card(army, notice), f"{notice.key} {notice.at}")
                army.ledger.append(Told(key=notice.key))
            except CardRefused:
                complete = False
    for ref in {each.ref for each in told.values() if not each.final} - set(army.ledger.open_tasks()):
        if ref and ref.project in army.config.projects:
            tell_task(army, ref)
    return complete


def _latest(events: Iterable[Event]) -> dict[str, Told]:
    return {event.key: event for event in events if isinstance(event, Told)}


def _is_untold(turn: Turn, told: Told | None) -> bool:
    return not told or told.final or (told.message is not None and told.shows != turn.shows)


def _ask(army: Army, channel: Channel, view: View, turn: Turn, told: Told | None, again: bool) -> None:
    card = _cards(army, view).asking(turn, _files(army, view), dict(_parts(army, view)))
    if told and not told.final and not again and _redraw(channel, told, card):
        army.ledger.append(replace(told, shows=turn.shows))
        return
    message = channel.send(card, f"{turn.key} {told.seq if told else ''}")
    since = view.task.record.events[-1].seq
    army.ledger.append(
        Told(key=turn.key, message=message, about=turn.about, sha=view.sha, since=since, shows=turn.shows, final=False),
        view.ref,
    )


def _close(army: Army, channel: Channel, view: View, told: Told, cycle: Record) -> None:
    outcome = outcome_of(told, cycle, view)
    if not outcome or outcome.shows == told.shows:
        return
    card = _cards(army, view).closed(outcome, told.sha)
    if told.message:
        _redraw(channel, told, card)
    elif outcome.phrase in ("merged", "done", "cancelled") or told.about == "held":
        channel.send(card, f"{told.key} closed")  # A text cannot change, so what matters gets one of its own.
    army.ledger.append(replace(told, shows=outcome.shows, final=outcome.final))


def _redraw(channel: Channel, told: Told, card: Card) -> bool:
    """False if the message was recalled, or is too old to change."""
    try:
        channel.redraw(told.message or "", card)
    except CardRefused:
        return False
    return True


def _cards(army: Army, view: View) -> TaskCards:
    return TaskCards(view, Words(army.settings.language))


def _files(army: Army, view: View) -> tuple[FileChange, ...]:
    if view.step.approval == "push":  # No check has looked at it yet.
        mirror, target = army.project(view.ref.project).mirror, view.task.snapshot.target_head or ""
        mirror.fetch(target)
        return mirror.changes(target, view.sha or "")
    found = view.task.proof
    return found.files if found else ()


def _parts(army: Army, view: View) -> Iterator[tuple[Ref, str]]:
    """Each subtask's pull request, or else its issue."""
    for ref in (child.part.ref for child in view.task.children):
        place = army.ledger.record(ref).pull or view.task.snapshot.related.get(str(ref))
        if place and place.url:
            yield ref, place.url


def _notice_card(army: Army, notice: Notice) -> Card:
    bare = Card(title="army", sections=(Section("", Words(army.settings.language)("bare_notice")),))
    return Card(title=notice.title, tone="ask", sections=(Section("", notice.text),), fallback=bare)


def _post_holds(army: Army, since: float) -> None:
    """One notice for all the holds in a row for a cause, and one when it is lifted, if the first was posted."""
    if not (events := army.ledger.events(Held, Lifted, since=since)):
        return
    posted = {notice.key for notice in army.ledger.events(Notice)}
    words = Words(army.settings.language)
    standing: list[Held] = []
    for event in events:
        if isinstance(event, Held):
            standing.append(event)
        elif isinstance(event, Lifted) and (lifted := [hold for hold in standing if event.lifts(hold)]):
            standing = [hold for hold in standing if hold not in lifted]
            hold, key = lifted[-1], _hold_key(lifted[-1])
            is_over = all(other.outage != hold.outage for other in standing)
            if is_over and key in posted and f"{key} lifted" not in posted:
                text = f"{words('lifted_text', since=_clock(hold.began))}\n{words.own(hold.reason)}"
                post(army, f"{key} lifted", words("lifted_title", where=_where(hold, words)), text)
    for hold in {hold.outage: hold for hold in standing}.values():
        if _hold_key(hold) not in posted:
            then = words("hold_each_tick") if hold.is_tried_each_tick else words("hold_until", until=_clock(hold.until))
            text = "\n".join((words(f"cause_{hold.cause}"), words.own(hold.reason), then))
            post(army, _hold_key(hold), words("hold_title", where=_where(hold, words)), text)


def _hold_key(hold: Held) -> str:
    cause, project, task = hold.outage
    return f"hold {cause} {project or ''}{task or ''} {hold.began}"


def _where(hold: Held, words: Words) -> str:
    _, project, task = hold.outage
    return words("where", project=f"{project}{task or ''}") if project else ""


def _clock(epoch: float) -> str:
    return f"{local_time(epoch):%Y-%m-%d %H:%M}"
