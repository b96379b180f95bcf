"""Feishu's events, read into taps and messages."""

import json
import re
from typing import Any

from army.chat.base import Message, Tap, Toast
from army.chat.feishu.api import Json
from army.text.escape import for_terminal, one_line


def read_tap(event: Json) -> Tap:
    action = event.get("action") or {}
    # A form's button may come back with its name alone.
    value = action.get("value") or {"action": action.get("name", "")}
    return Tap(
        person=event.get("operator", {}).get("open_id", ""),
        card=event.get("context", {}).get("open_message_id", ""),
        value={name: str(each) for name, each in value.items()},
        text=str(action.get("form_value", {}).get("reason", "")),
        remember=action.get("form_value", {}).get("remember") in (True, "true"),
    )


def write_toast(toast: Toast) -> Json:
    return {"toast": {"type": toast.kind, "content": one_line(for_terminal(toast.text), 300)}}


def read_message(event: Json) -> Message | None:
    """None for what another bot wrote."""
    sender, message = event["sender"], event["message"]
    if sender.get("sender_type") != "user":
        return None
    content = json.loads(message["content"])
    kind = message["message_type"]
    text = content.get("text", "") if kind == "text" else _post(content) if kind == "post" else ""
    # A mention at either end calls the bot. One inside a sentence is a word of it.
    text = re.sub(r"\A(?:\s*@_user_\d+)+|@_user_\d+\s*\Z", "", text)
    names = {each["key"]: each.get("name", "") for each in message.get("mentions", ())}
    return Message(
        id=message["message_id"],
        chat=message["chat_id"],
        person=sender["sender_id"]["open_id"],
        text=re.sub(r"@_user_\d+", lambda found: f"@{names.get(found[0], '')}", text).strip(),
        sent_at=int(message["create_time"]) / 1000,
        thread=message.get("root_id") or None,
    )


def _post(post: Json) -> str:
    if "content" not in post:  # It may stand under a locale.
        post = next(iter(post.values()), {})
    paragraphs = ("".join(map(_piece, paragraph)) for paragraph in post.get("content", ()))
    return "\n".join([post.get("title", ""), *paragraphs])


def _piece(piece: dict[str, Any]) -> str:
    match piece.get("tag"):
        case "at":
            return str(piece.get("user_id", ""))
        case "a":
            return f"{piece.get('text', '')} ({piece.get('href', '')})"
        case "code_block":
            return f"```\n{piece.get('text', '')}\n```"
        case "img" | "media":
            return "[an attachment, which army cannot read]"
    return str(piece.get("text", ""))
