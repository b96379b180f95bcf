"""Feishu's REST calls and its custom-bot webhook."""

import base64
import hashlib
import hmac
import json
import time
from typing import Any
from urllib.parse import quote

import requests

from army.catalogue import Phrase
from army.chat.feishu.settings import Settings
from army.core.errors import CardRefused, Refused, Unavailable
from army.text.escape import for_terminal, one_line
from army.text.secrets import remember

Json = dict[str, Any]

TIMEOUT_SECONDS = (5, 10)
RETRY_SECONDS = (0.5, 2.0)
LONGEST_WAIT_SECONDS = 10

_BUSY = {1, 11232, 230020, 99991400, 1000040343}
_BAD_TOKEN = 99991663
_CONTENT = {9499, 230001, 230011, 230022, 230025, 230028, 230099, 230110}
"""About what was sent, or the message that it replies to."""
_APP = {230006, 230027}
"""About the app, as are the gateway's codes. Any other refusal to change a message is about that message."""
_GATEWAY = range(99991000, 99992000)
_FIXES = {
    19021: "signature",
    19022: "address",
    19024: "keyword",
    230002: "membership",
    230006: "bot",
    230013: "availability",
    230027: "scope",
    232009: "membership",
    99991403: "quota",
    99991672: "scope",
    1000040351: "domain",
}
_tokens: dict[tuple[str, str, str], tuple[str, float]] = {}


class App:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._identity = (settings.domain, settings.app_id, settings.app_secret)

    def send(self, kind: str, content: Json, key: str, *, reply_to: str | None = None) -> str:
        uuid = hashlib.sha256(key.encode()).hexdigest()[:40]
        body = {"msg_type": kind, "content": encode(content), "uuid": uuid}
        if reply_to:
            answer = self._call("POST", f"im/v1/messages/{quote(reply_to, safe='')}/reply", body)
        else:
            body["receive_id"] = self._settings.chat_id
            answer = self._call("POST", "im/v1/messages?receive_id_type=chat_id", body)
        return str(answer["data"]["message_id"])

    def patch(self, message: str, card: Json) -> None:
        self._call("PATCH", f"im/v1/messages/{quote(message, safe='')}", {"content": encode(card)})

    def upload(self, png: bytes) -> str:
        """The key by which a card shows the image."""
        return str(self._call("POST", "im/v1/images", {"image_type": "message"}, png)["data"]["image_key"])

    def token(self) -> str:
        token, good_until = _tokens.get(self._identity, ("", 0))
        if time.time() >= good_until:
            domain, app_id, secret = self._identity
            url = f"{domain}/open-apis/auth/v3/tenant_access_token/internal"
            answer = _checked(_request("POST", url, {"app_id": app_id, "app_secret": secret}))
            token = answer["tenant_access_token"]
            remember(token)
            _tokens[self._identity] = token, time.time() + answer["expire"] - 300
        return token

    def discover(self) -> None:
        """Ask where the long connection would go, without taking a share of the bridge's events by opening it."""
        domain, app_id, secret = self._identity
        _checked(_request("POST", f"{domain}/callback/ws/endpoint", {"AppID": app_id, "AppSecret": secret}))

    def _call(self, method: str, path: str, body: Json, image: bytes | None = None) -> Json:
        url = f"{self._settings.domain}/open-apis/{path}"
        answer = _request(method, url, body, self.token(), image)
        if answer["code"] == _BAD_TOKEN:
            _tokens.pop(self._identity, None)
            answer = _request(method, url, body, self.token(), image)
        return _checked(answer, changing=method == "PATCH")


def post_to_webhook(settings: Settings, kind: str, content: Json) -> None:
    body: Json = {"msg_type": kind, "card" if kind == "interactive" else "content": content}
    if settings.webhook_secret:
        now = str(int(time.time()))
        body |= {"timestamp": now, "sign": signature(now, settings.webhook_secret)}
    _checked(_request("POST", settings.webhook, body), "webhook")


def signature(timestamp: str, secret: str) -> str:
    return base64.b64encode(hmac.digest(f"{timestamp}\n{secret}".encode(), b"", "sha256")).decode()


def encode(value: object) -> str:
    """Unescaped, a Chinese character takes half the room."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _request(method: str, url: str, body: Json, token: str | None = None, image: bytes | None = None) -> Json:
    headers = {} if image else {"Content-Type": "application/json; charset=utf-8"}
    data, files = (body, {"image": ("page.png", image)}) if image else (encode(body).encode(errors="replace"), None)
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    for wait in (*RETRY_SECONDS, None):
        try:
            response = requests.request(method, url, data=data, files=files, headers=headers, timeout=TIMEOUT_SECONDS)
        except requests.RequestException as error:
            # Its own text would show the URL, and a webhook's is a secret.
            raise Unavailable("feishu.feishu_down", why=type(error).__name__) from None
        answer = _answer(response)
        if answer and answer["code"] not in _BUSY and response.status_code < 500:
            return answer
        reset = response.headers.get("x-ogw-ratelimit-reset", "")
        asked = int(reset) if reset.isdecimal() else 0
        if wait is None or asked > LONGEST_WAIT_SECONDS:
            break
        time.sleep(max(wait, asked))
    why = f"HTTP {response.status_code}" + (f", code {answer['code']}" if answer else "")
    raise Unavailable("feishu.feishu_down", why=why, not_before=time.time() + asked if asked else None)


def _answer(response: requests.Response) -> Json | None:
    try:
        answer = response.json()
    except ValueError:
        return None
    return answer if isinstance(answer, dict) and isinstance(answer.get("code"), int) else None


def _checked(answer: Json, fix: str = "app", *, changing: bool = False) -> Json:
    if not (code := answer["code"]):
        return answer
    why = one_line(for_terminal(str(answer.get("msg")))).rstrip(".")
    if code in _CONTENT or (changing and code not in _APP and code not in _GATEWAY):
        raise CardRefused("feishu.feishu_content", code=code, why=why)
    raise Refused("feishu.feishu_refused", code=code, why=why, next=Phrase(f"feishu.fix.{_FIXES.get(code, fix)}"))
