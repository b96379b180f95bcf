"""One installation: where its files are, and who operates it."""

import getpass
import os
from dataclasses import dataclass
from pathlib import Path

from army import env


@dataclass(frozen=True)
class Home:
    root: Path
    ledger: Path
    log: Path
    docs: Path
    im_env: Path
    has_chat: bool = True
    also_hidden: tuple[Path, ...] = ()
    """An eval task's private installation tells nobody, and hides the real one around it from its jobs."""

    @classmethod
    def from_env(cls) -> "Home":
        root = Path(env.home_dir())
        return cls(
            root=root,
            ledger=Path(env.ledger_file()),
            log=Path(env.location("ARMY_LOG_DIR", str(root / "log"))),
            docs=Path(env.location("ARMY_DOCS_DIR", str(root / "docs-private"))),
            im_env=Path(env.im_env_file()),
        )

    @property
    def registry(self) -> Path:
        return self.root / "projects.yaml"

    @property
    def data(self) -> Path:
        """What must be kept: the local forge, mirrors and evidence."""
        return self.root / "data"

    @property
    def cache(self) -> Path:
        """What can be deleted at any time without changing a decision."""
        return self.root / "cache"

    @property
    def run(self) -> Path:
        """Locks and signals between running processes."""
        return self.root / "run"

    def snapshots(self, project: str) -> Path:
        """The last look at each of its tasks, as `ISSUE.json`."""
        return self.cache / "tasks" / project

    def task_log(self, project: str, issue: int) -> Path:
        """Transcripts and check logs of one task."""
        return self.log / project / str(issue)


def shipped(name: str) -> Path:
    """`roles`, `hooks`, `systemd` or `CLAUDE.md`: inside the wheel, or at the top of a checkout."""
    package = Path(__file__).parent
    in_wheel = package / "shipped"
    return (in_wheel if in_wheel.is_dir() else package.parents[1]) / name


def operator() -> str:
    """Who the ledger says acted."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "operator"


def replace_file(path: Path, text: str) -> None:
    """Write so that a reader, or the next start after a crash, finds the old text or the new and never half."""
    import tempfile

    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, new = tempfile.mkstemp(dir=path.parent, prefix=".new-")
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(new, path)
    except OSError:
        os.unlink(new)  # On a full disk every tick would leave one more.
        raise
