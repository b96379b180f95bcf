"""Slack's Web API, and what people do in a channel."""

import html
import json
import threading
import time
from collections import deque
from itertools import count
from urllib.parse import parse_qsl
from uuid import uuid4

from support.loopback import Loopback
from support.slack.blocks import Message, nodes, objection
from support.slack.wire import Socket
from support.world import eventually

BOT_TOKEN, APP_TOKEN = "xoxb-loopback-bot-token", "xapp-loopback-app-token"
CHANNEL, APPROVER, BOT = "C0TEAM", "U0OPERATOR", "U0ARMY"
NEEDS = {
    **dict.fromkeys(("chat.postMessage", "chat.postEphemeral", "chat.update"), "chat:write"),
    **dict.fromkeys(("files.getUploadURLExternal", "files.completeUploadExternal"), "files:write"),
    "conversations.info": "channels:read",
    "users.info": "users:read",
}
HEARS = ("app_mentions:read", "channels:history", "groups:history", "groups:read", "im:history")


class Slack:
    service, approver, stranger = "slack", APPROVER, "U0STRANGER"

    def __init__(self):
        self.messages, self.whispers, self.dialogs = [], [], []
        self.calls = []
        """The method and the time of each request."""
        self.faults = deque()
        """(HTTP status, error, headers) for the next sends and changes."""
        self.scopes = {*NEEDS.values(), *HEARS}
        self.down, self.has_bot, self.archived, self.revoked = False, True, False, False
        self.channel = CHANNEL
        self.gone = set()
        self.files = {}
        self.processing = 0
        """For this many more sends and changes, uploaded files are not ready to be shown."""
        self._triggers, self._serial, self._lock = set(), count(1), threading.Lock()

    def __enter__(self):
        self._server = Loopback(self._respond)
        self.socket = Socket()
        self.url = self._server.url
        self.env = {
            "SLACK_API_URL": f"{self.url}/api",
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_CHANNEL": CHANNEL,
            "SLACK_APPROVERS": APPROVER,
        }
        return self

    def __exit__(self, *_):
        self.socket.close()
        self._server.close()

    # What people do.

    def press(self, message, action, *, by=APPROVER, value=None):
        """The payload of a tap. `value` takes the place of the button's own."""
        self._triggers.add(trigger := uuid4().hex)
        text = message.buttons[action]["value"] if value is None else json.dumps(value)
        return {
            "type": "block_actions",
            "user": {"id": by},
            "trigger_id": trigger,
            "container": {"type": "message", "channel_id": message.chat, "message_ts": message.ts},
            "channel": {"id": message.chat},
            "message": {"ts": message.ts, **({"thread_ts": message.thread} if message.thread else {})},
            "actions": [{"type": "button", "action_id": action, "value": text, "action_ts": self._ts()}],
        }

    def fill_in(self, view, text, *, by=APPROVER, remember=False):
        """The payload of a dialog that is sent."""
        values = {}
        for block in (node for node in nodes(view) if node["type"] == "input"):
            element = block["element"]
            ticked = {"selected_options": element.get("options", []) * remember}
            state = ticked if element["type"] == "checkboxes" else {"value": text or None}
            values[block["block_id"]] = {element["action_id"]: {"type": element["type"], **state}}
        view = view | {"id": "V1", "state": {"values": values}}
        return {"type": "view_submission", "user": {"id": by}, "trigger_id": uuid4().hex, "view": view}

    def tap(self, message, action, *, by=APPROVER, text=None, value=None, remember=False):
        """Taps, and with `text` sends the dialog if one opens. Returns the error that the dialog then shows."""
        dialogs, whispers = len(self.dialogs), len(self.whispers)
        self.socket.deliver("interactive", self.press(message, action, by=by, value=value))
        if (
            text is None
            or eventually(lambda: self.dialogs[dialogs:] or self.whispers[whispers:]) != self.dialogs[dialogs:]
        ):
            return None
        answer = self.socket.deliver("interactive", self.fill_in(self.dialogs[-1], text, by=by, remember=remember))
        return answer and " ".join(answer["errors"].values())

    def refusal(self, message, action, *, by=APPROVER, **options):
        """What the person alone is told of a tap that does not go through."""
        before = len(self.whispers)
        if error := self.tap(message, action, by=by, **options):
            return error
        (whisper,) = eventually(lambda: self.whispers[before:])
        assert whisper.only_for == by
        return whisper.text

    def write(self, text, *, by=APPROVER, chat=CHANNEL, id=None, thread=None, mention=True, raw=False, **more):
        """Returns the message's id. A mention in a channel is delivered as two events."""
        is_direct, ts = chat.startswith("D"), id.partition(":")[2] if id else self._ts()
        text = f"<@{BOT}> " * (mention and not is_direct) + (text if raw else html.escape(text, quote=False))
        event = {"user": by, "channel": chat, "ts": ts, "text": text, **({"thread_ts": thread.ts} if thread else {})}
        for kind in ("message", "app_mention")[: 2 if mention and not is_direct else 1]:
            payload = {"type": "event_callback", "event_time": int(float(ts)), "event": event | more | {"type": kind}}
            self.socket.deliver("events_api", payload)
        return f"{chat}:{ts}"

    @property
    def titles(self):
        return [message.title for message in self.messages]

    def replies(self, message_id):
        return [message for message in self.messages if f"{message.chat}:{message.thread}" == message_id]

    def delete(self, message):
        self.gone.add(message.ts)
        if self.socket.clients:
            tombstone = {"subtype": "message_changed", "message": {"subtype": "tombstone", "ts": message.ts}}
            how = tombstone if self.replies(message.id) else {"subtype": "message_deleted", "deleted_ts": message.ts}
            event = {"type": "message", "channel": message.chat, "ts": self._ts(), **how}
            self.socket.deliver("events_api", {"type": "event_callback", "event": event})

    def revoke(self):
        self.revoked = True

    def refuse_uploads(self):
        self.scopes.remove("files:write")

    def restore(self):
        self.revoked, self.has_bot, self.archived = False, True, False

    # What Slack does.

    def _respond(self, request, raw):
        _, place, name = request.path.split("/")
        if place == "upload":
            self.files[name] = raw
            return 200, f"OK - {len(raw)}", {}
        body = json.loads(raw) if "json" in request.headers["content-type"] else dict(parse_qsl(raw.decode()))
        return self.answer(name, body, request.token)

    def answer(self, method, body, token):
        with self._lock:
            self.calls.append((method, time.time()))
            if self.down:
                return 502, "<html>Bad Gateway</html>", {}
            if self.faults and method.startswith("chat."):
                status, error, headers = self.faults.popleft()
                return status, {"ok": False, "error": error}, headers
            found = self._objection(method, body, token) or getattr(self, "_" + method.replace(".", "_"))(body)
            refused = {"ok": False, "error": found, "needed": NEEDS.get(method)}
            answer = refused if isinstance(found, str) else {"ok": True, **found}
            return 200, answer, {"x-oauth-scopes": ",".join(sorted(self.scopes))}

    def _objection(self, method, body, token):
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            return "invalid_auth"
        if self.revoked:
            return "token_revoked"
        if method in NEEDS and NEEDS[method] not in self.scopes:
            return "missing_scope"
        if body.get("channel", self.channel) != self.channel and not body["channel"].startswith("D"):
            return "channel_not_found"
        if not method.startswith("chat."):
            return None
        if self.archived or not self.has_bot:
            return ("is_inactive" if method == "chat.update" else "is_archived") if self.archived else "not_in_channel"
        self.processing -= 1
        return objection(body, self.files if self.processing < 0 else ())

    def _auth_test(self, _):
        return {"user_id": BOT, "user": "army", "team": "Acme"}

    def _apps_connections_open(self, _):
        return {"url": self.socket.url}

    def _chat_postMessage(self, body):
        self.messages.append(sent := Message(body["channel"], self._ts(), body.get("thread_ts"), [body]))
        return {"channel": sent.chat, "ts": sent.ts}

    def _chat_postEphemeral(self, body):
        self.whispers.append(Message(body["channel"], self._ts(), body.get("thread_ts"), [body], body["user"]))
        return {"message_ts": self.whispers[-1].ts}

    def _chat_update(self, body):
        found = [each for each in self.messages if (each.chat, each.ts) == (body["channel"], body["ts"])]
        if not found or body["ts"] in self.gone:
            return "message_not_found"
        found[0].versions.append(body)
        return {"channel": body["channel"], "ts": body["ts"]}

    def _views_open(self, body):
        if body["trigger_id"] not in self._triggers:
            return "exchanged_trigger_id"
        self._triggers.remove(body["trigger_id"])
        if objection(body["view"], (), most_blocks=100):
            return "invalid_arguments"
        self.dialogs.append(body["view"])
        return {"view": body["view"]}

    def _files_getUploadURLExternal(self, _):
        name = f"F{next(self._serial):09}"
        return {"file_id": name, "upload_url": f"{self.url}/upload/{name}"}

    def _files_completeUploadExternal(self, body):
        return {"files": json.loads(body["files"])}

    def _conversations_info(self, _):
        return {"channel": {"id": CHANNEL, "name": "team", "is_member": self.has_bot, "is_archived": self.archived}}

    def _users_info(self, body):
        known = {APPROVER: {"name": "mei"}, BOT: {"name": "army", "is_bot": True}}
        return {"user": known[body["user"]]} if body["user"] in known else "user_not_found"

    def _ts(self):
        return f"{int(time.time())}.{next(self._serial):06}"
