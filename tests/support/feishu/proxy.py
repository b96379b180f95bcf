"""An HTTP proxy that alone knows where some addresses lead, so whatever goes around it gets nowhere."""

import re
import select
import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from socketserver import BaseRequestHandler, ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def own_certificate(path):
    """A server's context with a self-signed certificate for loopback, which a client trusts by naming `path`."""
    key, now = ed25519.Ed25519PrivateKey.generate(), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=loopback")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(builder.sign(key, None).public_bytes(Encoding.PEM) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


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
