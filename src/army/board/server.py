"""Listening on loopback."""

import errno
import socket

import uvicorn

from army.board.app import create_app
from army.board.cache import TaskCache
from army.board.guard import Guard
from army.core.errors import ArmyError
from army.pipeline.army import Army


class Server:
    """It listens from the moment it is made, so its `url` can be opened before `run` answers."""

    def __init__(self, army: Army, port: int, operator: str) -> None:
        self._socket = _listen(port)
        port = self._socket.getsockname()[1]
        app = create_app(TaskCache(army), operator, stopping=lambda: self._uvicorn.should_exit)
        guard = Guard(app, port, army.home.run / f"board-{port}")
        self.url = guard.url
        # No access log: the first request has the secret in it.
        config = uvicorn.Config(
            guard, lifespan="off", ws="none", log_level="warning", access_log=False, proxy_headers=False
        )
        self._uvicorn: uvicorn.Server = uvicorn.Server(config)

    def run(self) -> None:
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ArmyError("board.port_busy" if error.errno == errno.EADDRINUSE else "board.bad_port", port=port) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each small answer waits 40 ms for an ACK.
    return listener
