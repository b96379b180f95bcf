"""Questions about other processes, any of which may end between two system calls."""

from contextlib import suppress

import psutil


def descendants(pid=None):
    """The live ones below `pid` or this process, each with its name."""
    found = {}
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if is_alive(child):
                found[child] = child.name()
    return found


def is_alive(process):
    """Of a `psutil.Process` or an id. A zombie is dead: in a container, nothing may be there to reap it."""
    try:
        process = process if isinstance(process, psutil.Process) else psutil.Process(int(process))
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
