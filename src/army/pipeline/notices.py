"""What is told in a chat and is no task's card: holds, the daily routines, the watchdog's alerts."""

import time
from collections.abc import Sequence

from army.chat import connect
from army.chat.base import Card, Channel, Section, Words
from army.core.events import Held, Lifted
from army.core.notices import Notice, Told
from army.pipeline.army import Army
from army.pipeline.cards import latest
from army.pipeline.holds import subject_of_bridge
from army.text.escape import clip, for_terminal, one_line
from army.timezone import local_minute

NEWS_SECONDS = 14 * 24 * 3600
"""An older notice is no longer news, and an older card may no longer be changed."""


def post(army: Army, key: str, title: str, text: str, services: Sequence[str]) -> None:
    """Write it to the ledger, once for its key. It is due in these chats until each has been told."""
    with army.ledger.locked():
        if services and all(notice.key != key for notice in army.ledger.events(Notice)):
            title, text = one_line(for_terminal(title)), clip(for_terminal(text), 8000)
            army.ledger.append(Notice(key=key, title=title, text=text, services=tuple(services)))


def due(army: Army, service: str) -> list[Notice]:
    events = army.ledger.events(Notice, Told, since=time.time() - NEWS_SECONDS)
    told = latest(events, service)
    return [each for each in events if isinstance(each, Notice) and service in each.services and each.key not in told]


def tell_notice(army: Army, channel: Channel, notice: Notice) -> bool:
    """False if another process has told it meanwhile."""
    with army.lock(f"chat-{channel.service}"):
        if notice not in due(army, channel.service):
            return False
        bare = Card(title="army", sections=(Section("", Words(army.settings.language)("chat.bare_notice")),))
        card = Card(title=notice.title, tone="ask", sections=(Section("", notice.text),), fallback=bare)
        channel.send(card, f"{notice.key} {notice.at}")
        army.ledger.append(Told(key=notice.key, service=channel.service))
        return True


def post_holds(army: Army) -> None:
    """One notice for all the holds in a row for a cause, and one when it is lifted, if the first was posted."""
    if not (events := army.ledger.events(Held, Lifted, since=time.time() - NEWS_SECONDS)):
        return
    posted = {notice.key for notice in army.ledger.events(Notice)}
    words = Words(army.settings.language)
    standing: list[Held] = []
    for event in events:
        if isinstance(event, Held):
            standing.append(event)
        elif isinstance(event, Lifted) and (lifted := [hold for hold in standing if event.lifts(hold)]):
            standing = [hold for hold in standing if hold not in lifted]
            hold, key = lifted[-1], _key(lifted[-1])
            is_over = all(other.outage != hold.outage for other in standing)
            if is_over and key in posted and f"{key} lifted" not in posted:
                post(army, f"{key} lifted", *_lifted(hold, words), _audience(army, hold))
    for hold in {hold.outage: hold for hold in standing}.values():
        if _key(hold) not in posted:
            post(army, _key(hold), *_placed(hold, words), _audience(army, hold))


def _audience(army: Army, hold: Held) -> list[str]:
    """That a whole chat fails is told in the others. One card's failure is not: they have that card."""
    services = connect.channels(army.home)
    if hold.cause != "chat" or hold.subject in [subject_of_bridge(each) for each in services]:
        return services
    return [each for each in services if each != hold.subject] if hold.subject in services else []


def _placed(hold: Held, words: Words) -> tuple[str, str]:
    if hold.is_tried_each_tick:
        then = words("chat.hold_each_tick")
    else:
        then = words("chat.hold_until", until=local_minute(hold.until))
    text = f"{words.say(hold.reason)}\n{then}"
    if hold.cause == "chat":
        return _about_chat(hold, words, "down"), text
    # One machine's failure says nothing about the project's base, or about other machines.
    cause = "" if hold.node and hold.cause in ("setup", "machine") else words(f"chat.cause.{hold.cause}") + "\n"
    return words("chat.hold_title", where=_where(hold, words)), cause + text


def _lifted(hold: Held, words: Words) -> tuple[str, str]:
    text = f"{words('chat.lifted_text', since=local_minute(hold.began))}\n{words.say(hold.reason)}"
    if hold.cause == "chat":
        return _about_chat(hold, words, "up"), text
    return words("chat.lifted_title", where=_where(hold, words)), text


def _about_chat(hold: Held, words: Words, state: str) -> str:
    service, is_bridge, _ = (hold.subject or "").partition("/")
    return words(f"chat.taps_{state}" if is_bridge else f"chat.chat_{state}", service=service)


def _key(hold: Held) -> str:
    cause, *where = hold.outage
    return f"hold {cause} {''.join(filter(None, where))} {hold.began}"


def _where(hold: Held, words: Words) -> str:
    outage = hold.outage
    where = f"{outage.project}{outage.subject or ''}" if outage.project else outage.runtime
    if hold.node:
        where = words("cluster.where_in" if where else "cluster.where", what=where, name=hold.node)
    return words("chat.where", project=where) if where else ""
