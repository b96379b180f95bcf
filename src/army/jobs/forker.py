"""The process that forks one for each job. Starting it needs only the standard library."""

import os
import socket
import subprocess
import sys
import threading
import traceback
from subprocess import DEVNULL

from army.process.imports import without_collecting


class Forker:
    """A process that has imported all that jobs need, and forks one for each job. It ends when this one does.

    Importing takes longer than most of a job's own work, and forking the dispatcher is unsafe once it has threads.
    The forkserver of `multiprocessing` runs the main script again in each child, and listens on a named socket.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests: socket.socket | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def split_off(self) -> None:
        """Make it a copy of this process, which spares it most imports. Call this before taking any lock."""
        if self._requests or len(os.listdir("/proc/self/task")) > 1:
            return
        self._requests, far = socket.socketpair()
        if os.fork() == 0:
            try:
                os.setsid()
                os.dup2(far.fileno(), 0)
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                self._requests.close()
                far.close()
                _serve()
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        far.close()

    def fork(self, *descriptors: int) -> None:
        with self._lock:
            try:
                socket.send_fds(self._requests or self._start(), [b"."], descriptors)
            except ConnectionError:  # It was killed.
                socket.send_fds(self._start(), [b"."], descriptors)

    def _start(self) -> socket.socket:
        if self._requests:
            self._requests.close()
        self._requests, far = socket.socketpair()
        # -P keeps the working directory, which may be anyone's repository, from shadowing a module.
        command = [sys.executable, "-P", "-m", "army.jobs.forker"]
        with far:
            self._process = subprocess.Popen(command, stdin=far.fileno(), stdout=DEVNULL, start_new_session=True)
        return self._requests


def _serve() -> None:
    with without_collecting():
        from army.jobs import process

        process.warm_up()
    process.fork_on_request(socket.socket(fileno=0))


forker = Forker()

if __name__ == "__main__":
    _serve()
