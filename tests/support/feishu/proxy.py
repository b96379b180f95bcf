"""An HTTP proxy that alone knows where some addresses lead, so whatever goes around it gets nowhere."""

import re
import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Proxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, routes):
        """`routes` maps each `host:port` that may be asked for to a port on loopback."""
        super().__init__(("127.0.0.1", 0), Relay)
        self.routes = routes
        self.asked = []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Relay(BaseRequestHandler):
    def handle(self):
        first = self.request.recv(65536)
        method, address = re.match(r"(\w+) (?:http://)?([^/ ]+)", first.decode(errors="replace")).groups()
        self.server.asked.append((method, address))
        with socket.create_connection(("127.0.0.1", self.server.routes[address])) as far, suppress(OSError):
            if method == "CONNECT":
                self.request.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                far.sendall(first)
            other = {self.request: far, far: self.request}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)
