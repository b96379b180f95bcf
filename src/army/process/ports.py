"""Chosen ports of the host's loopback, carried over Unix sockets into a sandbox that has no network."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from army.catalogue import Phrase
from army.core.errors import ArmyError

_INSIDE = "/run/army-ports"
# `localhost` is ::1 to some clients. -t lets an answer arrive long after the client has closed its half.
_LISTEN = """\
socat -t 3600 TCP6-LISTEN:{port},ipv6only=0,fork,reuseaddr,backlog=128 UNIX-CONNECT:{inside}/{port} 2>/dev/null ||
  socat -t 3600 TCP4-LISTEN:{port},fork,reuseaddr,backlog=128 UNIX-CONNECT:{inside}/{port} &
until grep -qs ':{port:04X} 0*:0000 0A' /proc/net/tcp6 /proc/net/tcp
do kill -0 $! 2>/dev/null || exit 1; sleep 0.01; done
"""


@dataclass(frozen=True)
class Forwarding:
    mounts: tuple[str, ...] = ()
    """Arguments for bwrap."""
    script: str = ""
    """Shell lines to run inside, before the command."""


@contextmanager
def forwarded(ports: Sequence[int]) -> Iterator[Forwarding]:
    if not ports:
        yield Forwarding()
        return
    with ExitStack() as stack:
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="army-ports-")))
        for port in set(ports):
            stack.enter_context(_relay(sockets, port))
        script = "".join(_LISTEN.format(port=port, inside=_INSIDE) for port in set(ports))
        yield Forwarding(("--ro-bind", str(sockets), _INSIDE), script)


@contextmanager
def _relay(sockets: Path, port: int) -> Iterator[None]:
    # The socket is named from its own directory, because a socket's path may have only 107 bytes.
    socat = ["socat", "-t", "5", f"UNIX-LISTEN:{port},fork,backlog=128", f"TCP:127.0.0.1:{port}"]
    argv = ["setpriv", "--pdeathsig", "KILL", *socat]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(argv, cwd=sockets, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True) as relay:
        try:
            while not (sockets / str(port)).exists():
                if relay.poll() is not None:
                    cause = Phrase("workbench.not_forwarded", port=port)
                    cure = Phrase("workbench.cure.install", packages="socat")
                    raise ArmyError("workbench.sandbox_unavailable", cause=cause, cure=cure)
                time.sleep(0.005)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(relay.pid, signal.SIGKILL)
