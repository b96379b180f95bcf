"""HTTP on a free loopback port."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Drop(Exception):
    """Closes the connection without a reply. Raised before a write, the write does not happen."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(Drop, ConnectionError):  # Crash tests kill the client.
            super().handle()
        self.server.connections.discard(self.connection)

    def answer(self):
        status, headers, content = self.server.serve(self.command, self.path, self.headers, self.read_body())
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content * (self.command != "HEAD"))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.read_exactly(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while chunk := self.read_exactly(int(self.rfile.readline() or b"0", 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def read_exactly(self, size):
        if len(data := self.rfile.read(size)) < size:
            raise Drop
        return data

    def log_message(self, *_):
        pass


class Listener(ThreadingHTTPServer):
    """`serve(method, target, headers, body)` returns (status, headers, content)."""

    request_queue_size = 64

    def __init__(self, serve, tls=None):
        """`tls` is a server's `SSLContext`."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.serve, self.connections = serve, set()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        for each in (self.socket, *self.connections.copy()):  # Shutting the socket wakes `serve_forever` at once.
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()
