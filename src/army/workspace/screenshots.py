"""The pages that a change alters, before and after: what a project's `screenshots` command draws on both commits."""

import hashlib
import shlex
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from army.core.checks import Screenshot
from army.core.jobs import ShouldStop
from army.text.escape import for_terminal, one_line
from army.workspace.checkout import Workspace
from army.workspace.disk import plain_files
from army.workspace.results import Results

MOST_SHOWN = 20
LARGEST_BYTES = 10_000_000
"""Feishu takes no larger image."""


@dataclass(frozen=True)
class Pages:
    """What the command drew on one commit."""

    looks: dict[str, str] = field(default_factory=dict)
    """By name, a digest of the page's pixels, which also names its file among the kept results."""
    unusable: tuple[str, ...] = ()
    """Files that are damaged or too large."""


@dataclass(frozen=True)
class Camera:
    workspace: Workspace
    results: Results
    name: str
    log: Path
    should_stop: ShouldStop

    def compare(self, base: str, sha: str) -> tuple[tuple[Screenshot, ...], str | None]:
        """The pages that differ, copied beside the log, and the key of whatever else there is to say."""
        if not (after := self._pages(sha)):
            return (), "failed"
        before = self._pages(base)
        old, unusable = before or Pages(), {*after.unusable, *(before.unusable if before else ())}
        names = sorted((old.looks.keys() | after.looks.keys()) - unusable)
        changed = [name for name in names if old.looks.get(name) != after.looks.get(name)]
        shown = tuple(
            Screenshot(
                name=name,
                before=self._copy(base, old.looks.get(name), f"{number}-before"),
                after=self._copy(sha, after.looks.get(name), f"{number}-after"),
            )
            for number, name in enumerate(changed[:MOST_SHOWN], 1)
        )
        remarks = {
            "unusable": unusable,
            "too_many": len(changed) > MOST_SHOWN,
            "none": not after.looks,
            "no_before": not before,
            "unchanged": not changed,
        }
        return shown, next((key for key, applies in remarks.items() if applies), None)

    def _pages(self, sha: str) -> Pages | None:
        """None if the command fails. It has a clone of its own, so that nothing a test left shows on a page."""
        project, entry = self.workspace.project, self.results.entry(sha, "screenshots")
        with entry.locked(self.should_stop):
            if kept := entry.read(Pages):
                return kept
            with self.workspace.create(self.name, sha) as checkout:
                if checkout.prepare(self.log, self.should_stop).outcome in ("fail", "unknown"):
                    return None
                folder = Path(tempfile.mkdtemp(prefix=".screenshots-", dir=checkout.path))
                command = f"export ARMY_SCREENSHOTS={shlex.quote(str(checkout.seen(folder)))}; {project.screenshots}"
                if checkout.run(command, self.log, self.should_stop, network=project.test_network).outcome != "pass":
                    return None
                files = {
                    one_line(for_terminal(str(file.relative_to(folder))), 200): file
                    for file in plain_files(checkout.path, folder.rglob("*.[pP][nN][gG]"))
                }
                looks = {name: look for name, file in files.items() if (look := _look(file))}
                pages = Pages(looks, tuple(files.keys() - looks.keys()))
                entry.write(pages, {look: files[name] for name, look in looks.items()})
                return pages

    def _copy(self, sha: str, look: str | None, label: str) -> str | None:
        if not look:
            return None
        copy = self.log.with_name(f"{self.log.stem}-{label}.png")
        copy.parent.mkdir(parents=True, exist_ok=True)
        return str(shutil.copyfile(self.results.entry(sha, "screenshots").directory / look, copy))


def _look(file: Path) -> str | None:
    """A digest of the pixels, since the same picture can be saved with another date or compression."""
    from PIL import Image

    if file.stat().st_size >= LARGEST_BYTES:
        return None
    try:
        with Image.open(file, formats=["PNG"]) as image:
            return hashlib.sha256(repr(image.size).encode() + image.convert("RGBA").tobytes()).hexdigest()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None
