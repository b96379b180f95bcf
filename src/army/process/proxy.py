"""An HTTP proxy, which is the only way out of a sandbox that has a network of its own."""

import base64
import re
import socket
import threading
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

PORT = 61080
"""Inside the sandbox. It lies above the ports that Linux hands out, and those that servers like."""
_CONNECT_SECONDS = 30
_HOP_HEADERS = ("connection", "proxy-connection", "proxy-authorization")


def through_proxy(env: dict[str, str]) -> dict[str, str]:
    """These variables, with those that send programs to the proxy for every host but the sandbox itself."""
    address = f"http://127.0.0.1:{PORT}"
    usual = {"http_proxy": address, "https_proxy": address, "all_proxy": address, "no_proxy": "localhost,127.0.0.1,::1"}
    java = [f"-D{kind}.proxyHost=127.0.0.1 -D{kind}.proxyPort={PORT}" for kind in ("http", "https")]
    java.append("-Daether.connector.http.useSystemProperties=true")  # Or Maven 3.9 ignores the others.
    options = {name: " ".join((env.get(name, ""), *java)).strip() for name in ("MAVEN_OPTS", "GRADLE_OPTS")}
    yarn = {"YARN_HTTP_PROXY": address, "YARN_HTTPS_PROXY": address}
    return env | usual | {name.upper(): value for name, value in usual.items()} | options | yarn


class Proxy:
    """Connects to the hosts that match `allowed`, such as `pypi.org` or `*.npmjs.org`, and notes the others."""

    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = [pattern.lower() for pattern in allowed]
        self.refused: dict[str, None] = {}

    def handle(self, client: socket.socket) -> None:
        _Request(self, client, ("", 0), None)

    def allows(self, host: str, port: int) -> bool:
        if any(fnmatchcase(name, pattern) for name in (host, f"{host}:{port}") for pattern in self._allowed):
            return True
        self.refused[host] = None
        return False


class _Request(BaseHTTPRequestHandler):
    rbufsize = 0  # What follows the head must stay in the socket, to be passed on.

    def __init__(self, proxy: Proxy, *connection: Any) -> None:
        self._proxy = proxy
        super().__init__(*connection)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the server's log off army's terminal."""

    def _forward(self) -> None:
        self.close_connection = True
        is_tunnel = self.command == "CONNECT"
        try:
            target = urlsplit(f"https://{self.path}" if is_tunnel else self.path)
            host, port = target.hostname or "", target.port or (443 if is_tunnel else 80)
        except ValueError:
            host = ""
        if not re.fullmatch(r"[a-z0-9_.:-]{1,253}", host):
            return self.send_error(400, "No host")
        if not self._proxy.allows(host, port):
            return self.send_error(403, f"army's sandbox may not reach {host}, which is not in allowed_domains")
        upstream = _upstream(target.scheme, host)
        address = (upstream.hostname or "", upstream.port or 80) if upstream else (host, port)
        try:
            far = socket.create_connection(address, _CONNECT_SECONDS)
        except (OSError, UnicodeError) as error:
            return self.send_error(502, f"Cannot reach {address[0]}", str(error))
        with far:
            far.settimeout(None)
            if is_tunnel and not upstream:
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                far.sendall(self._head(target, upstream))
            threading.Thread(target=_copy, args=(self.connection, far), daemon=True).start()
            return _copy(far, self.connection)

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _forward

    def _head(self, target: SplitResult, upstream: SplitResult | None) -> bytes:
        path = self.path if upstream else target._replace(scheme="", netloc="").geturl() or "/"
        lines = [f"{self.command} {path} {self.request_version}"]
        lines += [f"{name}: {value}" for name, value in self.headers.items() if name.lower() not in _HOP_HEADERS]
        if self.command != "CONNECT":
            lines.append("Connection: close")  # Or the next request, which nobody reads here, could name any host.
        if upstream and upstream.username:
            login = unquote(f"{upstream.username}:{upstream.password or ''}")
            lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
        return "\r\n".join((*lines, "", "")).encode("latin-1")


def _upstream(scheme: str, host: str) -> SplitResult | None:
    """The proxy that army itself would use."""
    address = getproxies().get(scheme)
    if not address or proxy_bypass(host):
        return None
    return urlsplit(address if "://" in address else f"http://{address}")


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
        target.shutdown(socket.SHUT_WR)
