"""A job's limits of memory, processes and disk.

A watcher measures the job, and kills its commands when it is over. Limits on address space are no use here: Go, Node,
the JVM and Chromium reserve far more than they touch.
"""

import resource
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from army.catalogue import Phrase
from army.core.limits import Limits
from army.process.cgroup import Cgroup

GB = 2**30
MOST_TASKS = 4096
"""Processes and threads together, as the kernel counts them."""
_WATCH_SECONDS = 0.2
_DISK_STALE_SECONDS = 60


class Bounds:
    def __init__(self, limits: Limits, directory: Path) -> None:
        self._limits = limits
        self.memory_bytes = int(min(limits.memory_gb * GB, psutil.virtual_memory().total))
        self.breach: Phrase | None = None
        """Which limit the job has gone over."""
        self._disk = _Disk(directory, limits.disk_gb * GB)
        self._commands: set[psutil.Process] = set()
        self._cgroup: Cgroup | None = None
        self._measuring = threading.Lock()

    @contextmanager
    def enforced(self) -> Iterator["Bounds"]:
        self._cgroup = Cgroup.create(self.memory_bytes, MOST_TASKS)
        over = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(over,), daemon=True)
        watcher.start()
        try:
            yield self
        finally:
            over.set()
            watcher.join()
            if self._cgroup:
                self._cgroup.remove()

    @property
    def prefix(self) -> list[str]:
        """Goes before a command line. When the machine's memory runs out, the kernel kills that command before army."""
        return ["choom", "-n", "1000", "--", *(self._cgroup.prefix if self._cgroup else ())]

    def add(self, pid: int) -> None:
        """Count this process, and all that it starts."""
        self._commands.add(psutil.Process(pid))

    def measure(self) -> Phrase | None:
        """Look now, and kill the job's commands if it is over a limit."""
        with self._measuring:
            processes = self._processes()
            self.breach = self.breach or self._over(processes)
            for process in processes if self.breach else ():
                with suppress(psutil.Error):
                    process.kill()
        return self.breach

    def _watch(self, over: threading.Event) -> None:
        pause = _WATCH_SECONDS
        while not over.wait(pause):
            began = time.thread_time()
            if self._commands:
                self.measure()
            # On a machine with many processes a look takes long, and should not cost the job a core.
            pause = min(max(_WATCH_SECONDS, 20 * (time.thread_time() - began)), 1)

    def _processes(self) -> list[psutil.Process]:
        self._commands -= {command for command in list(self._commands) if not command.is_running()}
        found = []
        for command in list(self._commands):
            with suppress(psutil.NoSuchProcess):
                found += [command, *command.children(recursive=True)]
        return found

    def _over(self, processes: list[psutil.Process]) -> Phrase | None:
        cgroup = self._cgroup
        if (cgroup and cgroup.ran_out_of_tasks()) or _total(processes, psutil.Process.num_threads) > MOST_TASKS:
            return Phrase("workbench.over.processes", most=MOST_TASKS)
        if cgroup.ran_out_of_memory() if cgroup else self._is_over_memory(processes):
            return Phrase("workbench.over.memory", most=self._limits.memory_gb)
        return Phrase("workbench.over.disk", most=self._limits.disk_gb) if self._disk.is_over() else None

    def _is_over_memory(self, processes: list[psutil.Process]) -> bool:
        # RSS is quick to read, but counts a shared page once for each process that has it.
        sizes = (lambda each: each.memory_info().rss, lambda each: each.memory_full_info().pss)
        return all(_total(processes, size) > self.memory_bytes for size in sizes)


def fork_limit() -> list[str]:
    """Goes before a command line in a sandbox, whose processes alone it counts. It stops a fork bomb at once."""
    most = MOST_TASKS + 100  # Far enough over for the watcher to see why.
    _, allowed = resource.getrlimit(resource.RLIMIT_NPROC)
    return ["prlimit", f"--nproc={most if allowed == resource.RLIM_INFINITY else min(most, allowed)}", "--"]


def _total(processes: list[psutil.Process], amount: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):  # It has ended meanwhile.
            total += amount(process)
    return total


class _Disk:
    """The size of a directory. Walking it is slow, so that waits until its file system has filled by enough."""

    def __init__(self, directory: Path, most: float) -> None:
        self._directory, self._most = directory, most
        self._used, self._free, self._walked_at = 0, shutil.disk_usage(directory).free, time.monotonic()

    def is_over(self) -> bool:
        free = shutil.disk_usage(self._directory).free
        # What others delete meanwhile hides what the job writes, so it is walked now and then in any case.
        if self._used + self._free - free > self._most or time.monotonic() - self._walked_at > _DISK_STALE_SECONDS:
            walked = subprocess.run(["du", "-sxB1", self._directory], capture_output=True).stdout.split()
            self._used, self._free, self._walked_at = int(walked[0]) if walked else 0, free, time.monotonic()
        return self._used > self._most
