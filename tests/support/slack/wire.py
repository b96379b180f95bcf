"""Socket Mode: JSON envelopes on a WebSocket."""

import json
import queue
import threading
from contextlib import suppress
from uuid import uuid4

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


class Socket:
    def __init__(self):
        self.clients = []
        self.connections = 0
        self.on_acknowledged = lambda: None
        self._acks = {}
        self._server = serve(self._talk, "127.0.0.1", 0, ping_interval=None, close_timeout=0.1)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/link/?ticket=secret-ticket"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self.drop()
        self._server.shutdown()

    def drop(self):
        """Without the closing handshake."""
        for client in list(self.clients):
            with suppress(OSError):
                client.socket.shutdown(2)

    def fall_silent(self):
        """The connection stays open, and nothing comes back on it any more, not even a pong."""
        for client in self.clients:
            client.send_data = client.protocol.data_to_send

    def ask_to_reconnect(self):
        self.clients[-1].send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))

    def deliver(self, kind, payload):
        """Returns what the acknowledgement carried."""
        name = uuid4().hex
        acks = self._acks[name] = queue.SimpleQueue()
        self.clients[-1].send(json.dumps({"envelope_id": name, "type": kind, "payload": payload}))
        return acks.get(timeout=60).get("payload")

    def _talk(self, client):
        client.send(json.dumps({"type": "hello", "num_connections": len(self.clients) + 1}))
        self.clients.append(client)
        self.connections += 1
        with suppress(ConnectionClosed):
            for ack in map(json.loads, client):
                self.on_acknowledged()
                self._acks[ack["envelope_id"]].put(ack)
        self.clients.remove(client)
