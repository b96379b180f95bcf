"""The long connection: protobuf frames on a WebSocket. Written out here, since the SDK takes seconds to import."""

import base64
import json
import queue
import threading
from contextlib import suppress
from uuid import uuid4

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def pack(*fields):
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def unpack(data):
    stream = iter(data)

    def number(byte):
        return byte if byte < 128 else byte & 127 | number(next(stream)) << 7

    for first in stream:
        tag, value = number(first), number(next(stream))
        yield tag >> 3, bytes(next(stream) for _ in range(value)) if tag & 7 else value


def frame(method, headers, payload=b""):
    pairs = ((5, pack((1, key.encode()), (2, str(value).encode()))) for key, value in headers.items())
    return pack((1, 0), (2, 0), (3, 1), (4, method), *pairs, (8, payload))


class Socket:
    def __init__(self, tls=None):
        self.clients = []
        self.connections = 0
        self._acks = {}
        self._server = serve(self._talk, "127.0.0.1", 0, ssl=tls)
        self.port = self._server.socket.getsockname()[1]
        self.origin = f"ws://127.0.0.1:{self.port}"
        """Where discovery says that it is."""
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self.drop()
        self._server.shutdown()

    def drop(self):
        for client in list(self.clients):
            client.close()
            with suppress(ValueError):
                self.clients.remove(client)

    def deliver(self, envelope, pieces=1):
        """Returns the handler's answer, if it gave one."""
        name, payload = uuid4().hex, json.dumps(envelope, ensure_ascii=False).encode()
        acks = self._acks[name] = queue.SimpleQueue()
        size = -(-len(payload) // pieces)
        for seq in range(pieces):
            headers = {"type": "event", "message_id": name, "trace_id": name, "sum": pieces, "seq": seq}
            self.clients[-1].send(frame(1, headers, payload[seq * size : (seq + 1) * size]))
        ack = acks.get(timeout=60)
        assert ack["code"] == 200, ack
        return json.loads(base64.b64decode(ack["data"])) if ack.get("data") else None

    def _talk(self, client):
        self.clients.append(client)
        self.connections += 1
        with suppress(ConnectionClosed):
            for data in client:
                fields = list(unpack(data))
                pairs = (dict(unpack(value)) for number, value in fields if number == 5)
                headers = {pair[1].decode(): pair[2].decode() for pair in pairs}
                if headers["type"] == "ping":
                    client.send(frame(0, {"type": "pong"}))
                else:
                    self._acks[headers["message_id"]].put(json.loads(dict(fields)[8]))
        with suppress(ValueError):
            self.clients.remove(client)
