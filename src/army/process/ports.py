"""Ports carried over Unix sockets into a sandbox that has no network.

A directory holds one subdirectory for each port, and in it the socket that leads to that port's server.
"""

import os
import shlex
import socket
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.process.supervise import background

SOCKET = "socket"
# -t lets an answer arrive long after the client has closed its half.
_SOCAT = "socat -t 3600"
_LISTENING = "fork,reuseaddr,backlog=128"


def is_listening(port: int) -> str:
    """A shell condition."""
    return f"grep -qs ':{port:04X} [0-9A-F]*:0000 0A' /proc/net/tcp6 /proc/net/tcp"


def listen_script(sockets: Path, ports: Collection[int]) -> str:
    """Shell lines that open these ports on a sandbox's own loopback."""
    lines = []
    for port in ports:
        far = shlex.quote(f"UNIX-CONNECT:{sockets}/{port}/{SOCKET}")
        # `localhost` is ::1 to some clients.
        both, ipv4 = f"TCP6-LISTEN:{port},ipv6only=0", f"TCP4-LISTEN:{port}"
        listen = " || ".join(f"{_SOCAT} {each},nodelay,{_LISTENING} {far}" for each in (both, ipv4))
        lines.append(f"{{ {listen}; }} </dev/null >/dev/null 2>&1 &")
        lines.append(f"until {is_listening(port)}; do kill -0 $! 2>/dev/null || exit 125; sleep 0.005; done")
    return "".join(f"{line}\n" for line in lines)


def offer_command(port: int) -> str:
    """A command that leads from a new socket in the working directory to a port of the loopback that it runs on."""
    return f"{_SOCAT} UNIX-LISTEN:{SOCKET},{_LISTENING} TCP:127.0.0.1:{port},nodelay"


@contextmanager
def offered(directory: Path, port: int) -> Iterator[None]:
    """Meanwhile the socket in `directory` leads to this port of the host."""
    with background(offer_command(port).split(), cwd=directory, env=os.environ) as relay:
        while not (directory / SOCKET).exists():
            if relay.poll() is not None:
                cause = Phrase("workbench.not_forwarded", port=port)
                cure = Phrase("workbench.cure.install", packages="socat")
                raise ArmyError("workbench.sandbox_unavailable", cause=cause, cure=cure)
            time.sleep(0.005)
        yield


@contextmanager
def serving(directory: Path, handle: Callable[[socket.socket], None]) -> Iterator[None]:
    """Meanwhile each connection to the socket in `directory` is handled, in a thread of its own."""

    def serve(client: socket.socket) -> None:
        with client, suppress(OSError):  # Either end may hang up at any time.
            handle(client)

    def accept() -> None:
        with suppress(OSError):  # The server was shut down.
            while True:
                threading.Thread(target=serve, args=(server.accept()[0],), daemon=True).start()

    descriptor = os.open(directory, os.O_PATH)
    try:
        # Named by way of the descriptor, because a socket's path may have only 107 bytes.
        server = socket.create_server(f"/proc/self/fd/{descriptor}/{SOCKET}", family=socket.AF_UNIX, backlog=128)
    finally:
        os.close(descriptor)
    accepting = threading.Thread(target=accept, daemon=True)
    accepting.start()
    with server:
        try:
            yield
        finally:
            server.shutdown(socket.SHUT_RDWR)
            accepting.join()
            (directory / SOCKET).unlink(missing_ok=True)
