"""A job's own cgroup, where army's has been delegated to it, as by `Delegate=yes` in a systemd unit."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

_ROOT = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_ARMY = "army"
"""army's own processes move into this child: a cgroup that has processes cannot give its children limits."""


@dataclass(frozen=True)
class Cgroup:
    path: Path

    @staticmethod
    def create(memory_bytes: int, tasks: int) -> "Cgroup | None":
        """None where army has no cgroup of its own to divide, or it lacks a controller."""
        if not (parent := _delegated()):
            return None
        cgroup = Cgroup(parent / f"job-{os.getpid()}-{token_hex(3)}")
        try:
            _make_room(parent)
            cgroup.path.mkdir()
            (cgroup.path / "memory.max").write_text(str(memory_bytes))
            (cgroup.path / "pids.max").write_text(str(tasks))
        except OSError:
            cgroup.remove()
            return None
        with suppress(OSError):  # The kernel may not account for swap.
            (cgroup.path / "memory.swap.max").write_text("0")
        return cgroup

    @property
    def prefix(self) -> list[str]:
        """Goes before a command line, which then runs in this cgroup."""
        return ["/bin/sh", "-c", 'echo $$ > "$0" && exec "$@"', str(self.path / "cgroup.procs")]

    def ran_out_of_memory(self) -> bool:
        return self._has_happened("memory.events", "oom")

    def ran_out_of_tasks(self) -> bool:
        return self._has_happened("pids.events", "max")

    def remove(self) -> None:
        for _ in range(100):  # It is busy until its killed processes have gone.
            with suppress(OSError):
                self.path.rmdir()
            if not self.path.exists():
                return
            time.sleep(0.01)

    def _has_happened(self, file: str, event: str) -> bool:
        return dict(line.split() for line in (self.path / file).read_text().splitlines())[event] != "0"


def _delegated() -> Path | None:
    """systemd marks the cgroups that it has delegated. Any other is not army's to change, even for root."""
    with suppress(OSError):
        own = _ROOT / _MEMBERSHIP.read_text().rpartition("0::/")[2].strip()
        parent = own.parent if own.name == _ARMY else own
        if not {"user.delegate", "trusted.delegate"}.isdisjoint(os.listxattr(parent)):
            return parent
    return None


def _make_room(parent: Path) -> None:
    (parent / _ARMY).mkdir(exist_ok=True)
    for pid in (parent / "cgroup.procs").read_text().split():
        with suppress(ProcessLookupError):
            (parent / _ARMY / "cgroup.procs").write_text(pid)
    (parent / "cgroup.subtree_control").write_text("+memory +pids")
