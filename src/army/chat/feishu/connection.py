"""The long connection. This is the only module that imports Feishu's SDK."""

import asyncio
import json
import logging
import os
import ssl
import threading
import time
from types import SimpleNamespace
from typing import Any

import lark_oapi as lark
from requests.utils import get_environ_proxies, select_proxy
from websockets.asyncio.client import ClientConnection, connect

from army.chat.base import Listener
from army.chat.feishu.api import App, Json
from army.chat.feishu.events import read_message, read_tap, write_toast
from army.chat.feishu.settings import Settings
from army.core.errors import ArmyError, Unavailable

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, settings: Settings, listener: Listener) -> None:
        self._settings, self._listener = settings, listener
        self._down_since: float | None = time.monotonic()
        self._has_connected = False
        self._failure: Exception | None = None

    def hold(self, stop: threading.Event, give_up_seconds: float) -> None:
        """Returns once `stop` is set, and raises when the connection stays down.

        The SDK can stop retrying, or hang in discovery, while its process lives on. Only a new process cures that.
        """
        events = lark.EventDispatcherHandler.builder("", "")
        events.register_p2_im_message_receive_v1(self._message).register_p2_card_action_trigger(self._tap)
        settings = self._settings
        client = lark.ws.Client(
            settings.app_id,
            settings.app_secret,
            event_handler=events.build(),
            domain=settings.domain,
            log_level=lark.LogLevel.WARNING,  # Any lower, and it prints the connection's ticket.
        )
        client.on_reconnecting = self._lost
        lark.logger.handlers.clear()  # Or each line is also printed, unmasked, on standard output.
        # The SDK has no setting for a proxy, and does not say when it has first connected.
        lark.ws.client.websockets = SimpleNamespace(connect=self._connect)
        threading.Thread(target=self._run, args=(client,), daemon=True).start()
        while not stop.wait(0.1):
            if self._failure:
                App(settings).discover()  # It raises the same refusal, with the fix.
                raise ArmyError("chat.bridge_refused", service="Feishu", why=self._failure)
            if (since := self._down_since) is not None and time.monotonic() - since > give_up_seconds:
                raise Unavailable("chat.bridge_deaf", service="Feishu", seconds=give_up_seconds)

    def _run(self, client: Any) -> None:
        try:
            client.start()
        except Exception as error:
            self._failure = error

    async def _connect(self, url: str, **options: Any) -> ClientConnection:
        """By the proxy and with the certificates that `requests` would use, as discovery and sending do."""
        as_http = url.replace("ws", "http", 1)
        proxy = select_proxy(as_http, get_environ_proxies(as_http))
        if url.startswith("wss:"):
            bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
            options["ssl"] = ssl.create_default_context(cafile=bundle or None)
        socket = await connect(url, proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy, **options)
        if not self._has_connected:
            self._listener.recover()
        self._down_since, self._has_connected = None, True
        log.info("Connected to Feishu.")
        return socket

    def _lost(self) -> None:
        self._down_since = self._down_since or time.monotonic()

    def _tap(self, event: object) -> Json:
        answered = threading.Event()
        try:
            return write_toast(self._listener.tap(read_tap(_body(event)), answered))
        finally:
            # The SDK writes the answer before its loop runs this. A card redrawn any earlier could be undone by it.
            asyncio.get_running_loop().call_later(0.05, answered.set)

    def _message(self, event: object) -> None:
        if message := read_message(_body(event)):
            self._listener.message(message)


def _body(event: object) -> Json:
    body: Json = json.loads(lark.JSON.marshal(event))["event"]
    return body
