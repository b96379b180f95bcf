"""Feishu's HTTP side, and what people do in the chat."""

import base64
import email
import hashlib
import hmac
import json
import re
import threading
import time
from collections import deque
from uuid import uuid4

from support.feishu.cards import Message, nodes, objection
from support.feishu.wire import Socket
from support.loopback import Loopback

APP_ID, APP_SECRET, WEBHOOK_SECRET = "cli_loopback", "loopback-app-secret", "loopback-signing-secret"
CHAT, APPROVER = "oc_team", "ou_operator"
HOOK = "/open-apis/bot/v2/hook/0f0f0f0f-aaaa-bbbb-cccc-0f0f0f0f0f0f"


class Feishu:
    service, approver, stranger = "feishu", APPROVER, "ou_stranger"

    def __init__(self):
        self.messages = []
        self.posts = []
        """The texts, or the cards, that came through the webhook."""
        self.calls = []
        """The method of each request that counts against the monthly quota."""
        self.tokens = []
        self.faults = deque()
        """(HTTP status, code, headers) for the next sends and changes."""
        self.down = False
        self.answering = threading.Event()
        """While it is clear, every request hangs."""
        self.answering.set()
        self.discovery_code = 0
        self.forbidden = None
        """Words that the content audit refuses."""
        self.gone = {}
        """For each message that can no longer be changed or replied to, the code that says why."""
        self.has_bot = True
        self.files = {}
        self.may_upload = True
        self.secret = APP_SECRET
        self._uuids = {}
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = Loopback(self._respond)
        self.socket = Socket()
        self.url = self._server.url
        self.env = {
            "FEISHU_DOMAIN": self.url,
            "FEISHU_APP_ID": APP_ID,
            "FEISHU_APP_SECRET": APP_SECRET,
            "FEISHU_CHAT_ID": CHAT,
            "FEISHU_APPROVERS": APPROVER,
        }
        self.webhook_env = {"FEISHU_WEBHOOK": self.url + HOOK, "FEISHU_SECRET": WEBHOOK_SECRET}
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.socket.close()
        self._server.close()

    def use_tls(self, context):
        self.socket.close()
        self.socket = Socket(context)

    def deliver(self, envelope, **delivery):
        return self.socket.deliver(envelope, **delivery)

    # What people do.

    def tap(self, message, action, *, by=APPROVER, text=None, value=None, remember=False):
        """Returns the toast. `value` takes the place of the button's own."""
        tapped = {"tag": "button", "value": message.value(action) if value is None else value}
        if text is not None:
            tapped |= {"name": action, "form_value": {"reason": text, "remember": remember}}
        context = {"open_message_id": message.id, "open_chat_id": CHAT}
        event = {"operator": {"open_id": by}, "token": "c-1", "action": tapped, "context": context}
        return self.deliver(envelope("card.action.trigger", event))["toast"]

    def refusal(self, message, action, **options):
        """What the person alone is told of a tap that does not go through."""
        toast = self.tap(message, action, **options)
        assert toast["type"] == "error", toast
        return toast["content"]

    def write(
        self, content, *, by=APPROVER, chat=CHAT, kind="text", id=None, age=0, sender="user", thread=None, **delivery
    ):
        """Mentions the bot, and returns the message's id. `content` is text, or an object of that `kind`."""
        message = {
            "message_id": id or f"om_{uuid4().hex}",
            "chat_id": chat,
            "chat_type": "group",
            "root_id": thread and thread.id,
            "message_type": kind,
            "content": json.dumps({"text": f"@_user_1 {content}"} if isinstance(content, str) else content),
            "create_time": str(int((time.time() - age) * 1000)),
            "mentions": [{"key": "@_user_1", "id": {"open_id": "ou_bot"}, "name": "PM"}],
        }
        event = {"sender": {"sender_id": {"open_id": by}, "sender_type": sender}, "message": message}
        self.deliver(envelope("im.message.receive_v1", event), **delivery)
        return message["message_id"]

    def delete(self, message, code=230110):
        self.gone[message.id] = code

    def revoke(self):
        """Resets the app's secret, which ends its tokens."""
        self.secret = "a-new-app-secret"
        self.tokens.clear()

    def refuse_uploads(self):
        self.may_upload = False

    def restore(self):
        self.secret, self.has_bot = APP_SECRET, True

    @property
    def titles(self):
        return [message.title for message in self.messages]

    def replies(self, message_id):
        return [message for message in self.messages if message.reply_to == message_id]

    # What Feishu does.

    def _respond(self, request, raw):
        kind, path = request.headers["content-type"], re.sub(r"^http://[^/]+", "", request.path)
        body = form_in(kind, raw) if kind.startswith("multipart/") else json.loads(raw)
        return self.answer(request.command, path, body, len(raw), request.token)

    def answer(self, method, path, body, size, token):
        self.answering.wait()
        if self.down:
            return 502, "<html>Bad Gateway</html>", {}
        with self._lock:
            if path == "/open-apis/auth/v3/tenant_access_token/internal":
                return 200, self._token(body), {}
            if path == "/callback/ws/endpoint":
                return 200, self._discover(body), {}
            if path != HOOK:
                self.calls.append(method)
            if self.faults:
                status, code, headers = self.faults.popleft()
                return status, refusal(code), headers
            if path == HOOK:
                return 200, self._hook(body, size), {}
            if token not in self.tokens:
                return 400, refusal(99991663), {}
            answer = self._image(body) if path.endswith("/images") else self._message(method, path, body, size)
            return 400 if answer["code"] else 200, answer, {}

    def _token(self, body):
        if body != {"app_id": APP_ID, "app_secret": self.secret}:
            return {"code": 10014, "msg": "app secret invalid"}
        self.tokens.append(f"t-{uuid4().hex}")
        return {"code": 0, "tenant_access_token": self.tokens[-1], "expire": 7200}

    def _discover(self, body):
        if code := self.discovery_code or (body != {"AppID": APP_ID, "AppSecret": self.secret}) * 1000040345:
            return refusal(code)
        config = {"PingInterval": 1, "ReconnectInterval": 1, "ReconnectNonce": 1, "ReconnectCount": -1}
        url = f"{self.socket.origin}/ws?device_id=1&service_id=1&ticket=secret-ticket"
        return {"code": 0, "data": {"URL": url, "ClientConfig": config}}

    def _image(self, form):
        if not self.may_upload or form["image_type"] != b"message":
            return refusal(234001 if self.may_upload else 99991672)
        self.files[key := f"img_v3_{uuid4().hex}"] = form["image"]
        return {"code": 0, "data": {"image_key": key}}

    def _hook(self, body, size):
        key = f"{body.get('timestamp')}\n{WEBHOOK_SECRET}".encode()
        if body.get("sign") != base64.b64encode(hmac.new(key, digestmod=hashlib.sha256).digest()).decode():
            return refusal(19021)
        content = body.get("card" if body["msg_type"] == "interactive" else "content")
        if size > 20_000 or not isinstance(content, dict):
            return refusal(9499)
        self.posts.append(content.get("text", content))
        return {"code": 0, "data": {}}

    def _message(self, method, path, body, size):
        route = re.fullmatch(r"/open-apis/im/v1/messages(?:\?receive_id_type=chat_id|/(\w+)(/reply)?)", path)
        kind, content = body.get("msg_type", "interactive"), json.loads(body["content"])
        if code := self.gone.get(route[1]) or (not self.has_bot) * 230002:
            return refusal(code)
        if (
            code := objection(kind, content, size)
            or bool(self.forbidden and self.forbidden in body["content"]) * 230022
        ):
            return refusal(code)
        if any(node["img_key"] not in self.files for node in nodes(content) if node["tag"] == "img"):
            return refusal(230099)
        if method == "PATCH":
            (message,) = (each for each in self.messages if each.id == route[1])
            if not all(c["config"]["update_multi"] for c in (content, message.content)):
                return refusal(230001)
            message.versions.append(content)
            return {"code": 0, "data": {}}
        if len(body["uuid"]) > 50 or not (route[1] or body["receive_id"].startswith("oc_")):
            return refusal(230001)
        if body["uuid"] not in self._uuids:
            self.messages.append(Message(f"om_{uuid4().hex}", kind, body.get("receive_id"), route[1], [content]))
            self._uuids[body["uuid"]] = self.messages[-1].id
        return {"code": 0, "data": {"message_id": self._uuids[body["uuid"]]}}

    def an_hour_passes(self):
        self._uuids.clear()


def refusal(code):
    return {"code": code, "msg": "refused by the stand-in"}


def form_in(kind, raw):
    parts = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + raw).get_payload()
    return {part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in parts}


def envelope(kind, event):
    header = {"event_id": uuid4().hex, "event_type": kind, "create_time": str(time.time_ns() // 1000), "app_id": APP_ID}
    return {"schema": "2.0", "header": header, "event": event}
