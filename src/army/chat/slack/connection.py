"""Socket Mode: keeping the connection, and acknowledging each envelope once the listener has recorded it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from army.chat.base import Card, Dialog, Listener, Section, Tap
from army.chat.fit import masked
from army.chat.slack.api import Api
from army.chat.slack.channel import Slack
from army.chat.slack.draw import TEXT_BOX, Json, draw_dialog
from army.chat.slack.events import dialog_metadata, read_deletion, read_message, read_submission, read_tap
from army.chat.slack.settings import Settings
from army.core.errors import ArmyError, Refused, Unavailable
from army.home import Home

log = logging.getLogger(__name__)

PING_SECONDS = 3.0
"""The SDK connects again when four pings in a row go unanswered."""
Acknowledge = Callable[[Json | None], None]


class Connection:
    def __init__(self, home: Home, settings: Settings, listener: Listener) -> None:
        self._api, self._channel, self._listener = Api(home, settings), Slack(home, settings), listener
        self._bot = ""
        self._acted_on: deque[str] = deque(maxlen=200)
        """The latest payloads that did something. One that is delivered again is the same to the letter."""

    def hold(self, stop: threading.Event, give_up_seconds: float) -> None:
        """Returns once `stop` is set. The SDK connects again by itself, but only logs a refusal, and never gives up."""
        socket, last_up = _Socket(self._api), time.monotonic()
        socket.socket_mode_request_listeners.append(self._receive)
        try:
            self._connect(socket, stop, last_up + give_up_seconds)
            while not stop.is_set():
                if socket.refusal:
                    raise socket.refusal
                if socket.is_connected():
                    last_up = time.monotonic()
                elif time.monotonic() - last_up > give_up_seconds:
                    raise Unavailable("chat.bridge_deaf", service="Slack", seconds=give_up_seconds)
                stop.wait(0.1)
        finally:
            socket.close()

    def _connect(self, socket: "_Socket", stop: threading.Event, deadline: float) -> None:
        while True:
            try:
                self._bot = self._api.call("auth_test")["user_id"]
                socket.wss_uri = socket.issue_new_wss_url()
                break
            except Unavailable as error:
                log.warning("%s", error.text)
                if stop.wait(PING_SECONDS) or time.monotonic() > deadline:
                    return
        self._listener.recover()
        socket.connect()
        if socket.is_connected():
            log.info("Connected to Slack.")

    def _receive(self, socket: object, request: SocketModeRequest) -> None:
        """Should it raise, the envelope is not acknowledged: Slack repeats an event, and shows that a tap failed."""
        assert isinstance(socket, _Socket)

        def acknowledge(answer: Json | None) -> None:
            socket.send_socket_mode_response(SocketModeResponse(request.envelope_id, answer))

        payload, kind = request.payload, request.payload.get("type")
        if kind in ("block_actions", "view_submission") and str(payload) not in self._acted_on:
            handle = self._tapped if kind == "block_actions" else self._submitted
            if handle(payload, acknowledge):
                self._acted_on.append(str(payload))
            return
        if request.type == "events_api" and (message := read_message(payload, self._bot)):
            self._listener.message(message)
        elif request.type == "events_api" and (deleted := read_deletion(payload)):
            self._listener.deleted(deleted)
        acknowledge(None)

    def _tapped(self, payload: Json, acknowledge: Acknowledge) -> bool:
        tap, answered = read_tap(payload), threading.Event()
        if dialog := self._listener.dialog(tap):
            acknowledge(None)
            _aside(lambda: self._ask(tap, dialog, payload["trigger_id"]))
            return False
        try:
            toast = self._listener.tap(tap, answered)
            acknowledge(None)
        finally:
            answered.set()
        if toast.kind != "success":  # A success shows on the card, or in its thread.
            _aside(lambda: self._whisper(tap, toast.text))
        return toast.kind != "error"

    def _submitted(self, payload: Json, acknowledge: Acknowledge) -> bool:
        answered = threading.Event()
        try:
            toast = self._listener.tap(read_submission(payload), answered)
            # An error keeps the dialog open, with what the person has written.
            error = {"response_action": "errors", "errors": {TEXT_BOX: masked(toast.text, 300)}}
            acknowledge(error if toast.kind == "error" else None)
        finally:
            answered.set()
        return toast.kind != "error"

    def _ask(self, tap: Tap, dialog: Dialog, trigger: str) -> None:
        try:
            self._api.call("views_open", trigger_id=trigger, view=draw_dialog(dialog, dialog_metadata(tap)))
        except ArmyError as error:
            self._whisper(tap, f"{dialog.failed}\n{error.message}")

    def _whisper(self, tap: Tap, text: str) -> None:
        self._channel.send(
            Card(title="army", sections=(Section("", text),)), "", reply_to=tap.card, only_for=tap.person
        )


class _Socket(SocketModeClient):
    def __init__(self, api: Api) -> None:
        self._api = api
        self.refusal: Refused | None = None
        # One worker, so that `pause` and `resume` act in the order they came.
        super().__init__("", web_client=api.client, ping_interval=PING_SECONDS, concurrency=1)

    def issue_new_wss_url(self) -> str:
        try:
            url = self._api.socket_url()
        except Refused as error:
            self.refusal = error
            raise
        self.proxy = None if proxy_bypass(urlsplit(url).hostname or "") else getproxies().get("https")
        return url


def _aside(call: Callable[[], None]) -> None:
    """On a thread of its own, so that the next envelope need not wait for Slack's answer."""

    def run() -> None:
        try:
            call()
        except ArmyError as error:
            log.warning("%s", error.text)

    threading.Thread(target=run, daemon=True).start()
