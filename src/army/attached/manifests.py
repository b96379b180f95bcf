"""What an attached agent reports of its own work: logs and files, pinned by hash. None of it counts as a check."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.events import Event, Reviewed, Started, Submitted
from army.core.forge_types import Ref
from army.core.team import EvidenceLogged, EvidenceSealed, Exhibit
from army.pipeline.army import Army

HEADING = "Self-reported by attached agents; army did not run or check this"
State = Literal["intact", "changed", "missing"]


@dataclass(frozen=True, kw_only=True)
class Reported:
    """One exhibit, as it stands now."""

    exhibit: Exhibit
    handle: str
    run: str
    path: Path
    state: State
    sha: str | None
    """The commit that its run submitted or reviewed."""
    on_commit: bool
    """The command ran on exactly that commit's files."""

    def describe(self) -> str:
        each = self.exhibit
        what = each.file
        if each.command:
            what = Phrase("attached.exhibit.command", command=each.command, code=each.exit_code, scope=each.scope)
        where = "undelivered" if not self.sha else "for" if not each.command else "on" if self.on_commit else "beside"
        said = Phrase(f"attached.exhibit.where.{where}", handle=self.handle, what=what, sha=(self.sha or "")[:7])
        return said if self.state == "intact" else Phrase(f"attached.exhibit.file.{self.state}", exhibit=said)

    def as_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(self.exhibit).items() if name not in ("file", "tree")}
        about = {"handle": self.handle, "run_id": self.run, "sha": self.sha, "on_commit": self.on_commit}
        return {**about, "path": str(self.path), "state": self.state, **fields}


def evidence_of(army: Army, ref: Ref) -> list[Reported]:
    """The current cycle's, oldest first. Show it under `HEADING`, apart from what army ran."""
    events, found = army.ledger.record(ref).events, []
    commits = {event.run: event.sha for event in events if isinstance(event, Submitted | Reviewed)}
    for run in (event for event in events if isinstance(event, Started)):
        sha, tree, exhibits = commits.get(run.run), None, _exhibits(events, run)
        if sha and exhibits:
            with suppress(ArmyError):  # The mirror may have been deleted since.
                tree = army.project(ref.project).mirror.tree(sha)
        for each in exhibits:
            path = directory(army, run) / each.file
            found.append(
                Reported(
                    exhibit=each,
                    handle=run.handle or "",
                    run=run.run,
                    path=path,
                    state=_state(army, run, each),
                    sha=sha,
                    on_commit=tree is not None and each.tree == tree,
                )
            )
    return found


def directory(army: Army, run: Started) -> Path:
    return army.run_dir(run.run) / "evidence"


def measure(army: Army, run: Started, name: str) -> Exhibit:
    """`name` is absolute, or relative to the run's evidence directory."""
    root = army.run_dir(run.run).resolve() / "evidence"
    try:
        path = (root / name).resolve()
    except (RuntimeError, ValueError):  # A loop of links, or a NUL.
        path = root
    if not path.is_relative_to(root):
        raise ArmyError("attached.evidence_escapes", name=name, root=root)
    if not path.is_file():
        raise ArmyError("attached.evidence_missing.absent", name=name, root=root)
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return Exhibit(file=str(path.relative_to(root)), sha256=sha256, size=file.tell())


def seal(army: Army, run: Started, files: Sequence[str]) -> EvidenceSealed:
    """A manifest of `files` and of every command that the run has logged, failed ones included."""
    events = army.ledger.record(run.ref).events if run.ref else []
    logs = [event.exhibit for event in events if isinstance(event, EvidenceLogged) and event.run == run.run]
    _require_intact(army, run, logs)
    named: dict[str, Exhibit] = {}
    for name in files:
        if (exhibit := measure(army, run, name)).file in named:
            raise ArmyError("attached.evidence_duplicate", file=exhibit.file)
        named[exhibit.file] = exhibit
    exhibits = (*logs, *(each for each in named.values() if each.file not in {log.file for log in logs}))
    if not exhibits:
        raise ArmyError("attached.no_evidence")
    manifest = hashlib.sha256(json.dumps([asdict(each) for each in exhibits]).encode()).hexdigest()
    sealed = EvidenceSealed(run=run.run, by=run.handle, manifest=manifest, exhibits=exhibits)
    earlier = _last_manifest(events, run)
    if not earlier or earlier.manifest != manifest:
        army.ledger.append(sealed, run.ref)
    return sealed


def verify(army: Army, run: Started) -> None:
    """Before a run hands its work in."""
    _require_intact(army, run, _exhibits(army.ledger.record(run.ref).events if run.ref else [], run))


def _exhibits(events: list[Event], run: Started) -> list[Exhibit]:
    """A log counts whether or not it was sealed, so that a failure cannot be left out."""
    logs = [event.exhibit for event in events if isinstance(event, EvidenceLogged) and event.run == run.run]
    sealed = _last_manifest(events, run)
    return logs + [each for each in (sealed.exhibits if sealed else ()) if not each.command]


def _last_manifest(events: list[Event], run: Started) -> EvidenceSealed | None:
    return next((each for each in reversed(events) if isinstance(each, EvidenceSealed) and each.run == run.run), None)


def _state(army: Army, run: Started, exhibit: Exhibit) -> State:
    try:
        now = measure(army, run, exhibit.file)
    except (ArmyError, OSError):
        return "missing"
    return "intact" if replace(exhibit, sha256=now.sha256, size=now.size) == exhibit else "changed"


def _require_intact(army: Army, run: Started, exhibits: Sequence[Exhibit]) -> None:
    for each in exhibits:
        if (state := _state(army, run, each)) != "intact":
            raise ArmyError(
                "attached.evidence_changed" if state == "changed" else "attached.evidence_missing.gone",
                file=each.file,
                next=Phrase("attached.restore.log" if each.command else "attached.restore.file"),
            )
