"""A job's own process, and the one that forks it. `forker.py` starts it, and `local.py` talks to it."""

import fcntl
import os
import pickle
import signal
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection, wait
from typing import get_args

from army.agents import schemas
from army.agents.connect import runtime_for
from army.catalogue import Phrase
from army.config.schema import Settings
from army.core.jobs import Activity, Role
from army.jobs.local import Order
from army.jobs.perform import Machine, perform
from army.jobs.stop import Stop
from army.process.signals import on_stop
from army.text import secrets
from army.text.escape import for_agent


def warm_up() -> None:
    """Do once what every job would otherwise do for itself: late imports, patterns and schemas."""
    settings = Settings()
    runtime_for(settings, settings.models.worker)
    for_agent("warm")
    secrets.mask("warm")
    for role in get_args(Role):
        schemas.schema(role)


def fork_on_request(requests: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps them.
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        if os.fork() == 0:
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), requests.fileno())
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _work(*descriptors)
            except (EOFError, ConnectionError):
                pass  # The caller has gone.
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _work(line_descriptor: int, lifeline: int) -> None:
    _die_when_closed(lifeline)
    line, reasons = Connection(line_descriptor), list[str]()
    # Messages go out on a thread, so that a caller who is too busy to read cannot keep the job from seeing a stop.
    out = ThreadPoolExecutor(1)

    def asked() -> str | None:
        if not reasons and line.poll():
            reasons.append(line.recv())
        return next(iter(reasons), None)

    def relay(activity: Activity) -> None:
        out.submit(line.send, ("activity", activity))

    with on_stop(lambda name: reasons.append(Phrase("jobs.signal", name=name))):  # systemd signals every process.
        order: Order = line.recv()
        os.environ.clear()
        os.environ.update(order.environment)
        secrets.remember(*order.secrets)
        machine, stop = Machine(order.home, order.config), Stop(order.stop_file, asked)
        try:
            result = perform(order.spec, machine, stop, relay)
            out.submit(line.send, ("result", result)).result()
        except Exception as error:
            out.submit(line.send, ("error", _portable(error))).result()


def _die_when_closed(lifeline: int) -> None:
    """Have the kernel kill this process once the caller's end closes.

    The caller holds the job's lock, which is the proof that the job lives, so it must not go on without.
    """
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if wait([lifeline], timeout=0):
        raise EOFError


def _portable(error: Exception) -> Exception:
    """The error as the caller can raise it, with its traceback as a note."""
    trace = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    error.add_note(f"In the job's process:\n{trace}")
    return error
