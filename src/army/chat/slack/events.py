"""Slack's payloads, read into taps and messages."""

import html
import json
import re

from army.chat.base import Message, Tap
from army.chat.slack.address import Address
from army.chat.slack.draw import TEXT_BOX, TICK_BOX, Json

_WRITTEN_BY_A_PERSON = (None, "file_share", "thread_broadcast")


def read_tap(payload: Json) -> Tap:
    """From `block_actions`."""
    container, message = payload.get("container") or {}, payload.get("message") or {}
    channel = container.get("channel_id") or payload["channel"]["id"]
    card = Address(channel, container.get("message_ts") or message["ts"], message.get("thread_ts", ""))
    return Tap(person=payload["user"]["id"], card=str(card), value=_value(payload["actions"][0].get("value", "")))


def dialog_metadata(tap: Tap) -> str:
    """What a dialog carries, so that it still knows its tap after the bridge was restarted."""
    return json.dumps({**tap.value, "card": tap.card})


def read_submission(payload: Json) -> Tap:
    """From `view_submission`."""
    view = payload["view"]
    value, filled = _value(view["private_metadata"]), view["state"]["values"]
    return Tap(
        person=payload["user"]["id"],
        card=value.pop("card"),
        value=value,
        text=filled.get(TEXT_BOX, {}).get(TEXT_BOX, {}).get("value") or "",
        remember=bool(filled.get(TICK_BOX, {}).get(TICK_BOX, {}).get("selected_options")),
    )


def read_message(payload: Json, bot: str) -> Message | None:
    """None for an edit, a deletion, or what a bot wrote. A mention comes twice, and both times has the same id."""
    event = payload.get("event") or {}
    if event.get("type") not in ("message", "app_mention") or event.get("subtype") not in _WRITTEN_BY_A_PERSON:
        return None
    if event.get("bot_id") or event.get("user") in (None, bot):
        return None
    at, text = Address(event["channel"], event["ts"], event.get("thread_ts", "")), event.get("text") or ""
    mention = rf"<@{re.escape(bot)}(?:\|[^>]*)?>"
    is_for_army = event["type"] == "app_mention" or at.channel.startswith("D") or bool(re.search(mention, text))
    # A mention at either end calls the bot. One inside a sentence is a word of it.
    text = re.sub(rf"\A\s*{mention}[:,]?|{mention}\s*\Z", "", text)
    return Message(
        id=str(at),
        chat=at.channel,
        person=event["user"],
        text=re.sub(r"&(?:amp|lt|gt);|<([^<>|]*)(?:\|([^<>]*))?>", _as_written, text).strip(),
        sent_at=float(payload.get("event_time") or at.ts),
        thread=str(Address(at.channel, at.thread)) if at.thread not in ("", at.ts) else None,
        is_for_army=is_for_army,
    )


def read_deletion(payload: Json) -> str | None:
    """The id of a message that was deleted. One that has replies is changed into a tombstone instead."""
    event = payload.get("event") or {}
    left = event.get("message") or {}
    ts = left.get("ts") if left.get("subtype") == "tombstone" else event.get("deleted_ts")
    return str(Address(event["channel"], ts)) if ts else None


def _value(text: str) -> dict[str, str]:
    """Empty for a button that army did not make."""
    try:
        return {name: str(each) for name, each in json.loads(text).items()}
    except (ValueError, AttributeError):
        return {}


def _as_written(found: re.Match[str]) -> str:
    """Slack turns what looks like an address into a link, even a file name such as `totals.py`."""
    target, label = found[1], found[2]
    if not label:
        return html.unescape(found[0]) if target is None else target.replace("&amp;", "&")
    if target[:1] in ("#", "@", "!"):
        return target[0].strip("!") + label
    said = label if target in (f"http://{label}", f"mailto:{label}", label) else f"{label} ({target})"
    return said.replace("&amp;", "&")
