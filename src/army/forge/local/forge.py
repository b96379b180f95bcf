"""The local forge: issues and pull requests in SQLite, branches in the repository at the project's `path`."""

import os
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from sqlite3 import Connection, Row
from typing import Literal
from zlib import crc32

from army.config.schema import Project
from army.core.errors import Moved, Refused
from army.core.findings import Finding
from army.core.forge_types import BRANCH_PREFIX, Ci, CiJob, Issue, Pull, Remote, Snapshot, Standing
from army.forge.base import ForgeTraits
from army.forge.local.issues import FIRST_PULL, LocalIssues, storable
from army.forge.local.repository import LocalRepository
from army.git.branches import read_branches
from army.home import Home
from army.process.locks import Lock
from army.text.escape import for_terminal


class LocalForge(LocalIssues):
    def __init__(self, project: Project, home: Home) -> None:
        super().__init__(project, home)
        self._home = home
        self._git = LocalRepository(self._path)
        self.traits = ForgeTraits(is_remote=False, has_pull_pages=False, identity=str(self._path), escape=for_terminal)

    def probe(self) -> Iterator[Finding]:
        """It has no login and no permissions."""
        return iter(())

    def default_branch(self) -> str:
        with self._database.reading() as db:
            row = db.execute("SELECT branch FROM default_branches WHERE project = ?", (self._name,)).fetchone()
        earlier = row["branch"] if row else None
        return read_branches(self._path).default(earlier=earlier, base=self._project.base)

    def remote(self) -> Remote:
        return Remote(str(self._path))

    def branch_head(self, branch: str) -> str | None:
        return self._git.heads().get(branch)

    def delete_branch(self, branch: str) -> None:
        self._settle(branch)
        self._git.delete_branch(branch)

    def create_issue(self, key: str, title: str, body: str, labels: Sequence[str] = ()) -> int:
        # From the first issue on something depends on the default branch, so it must stop following the checkout.
        default = self.default_branch()
        with self._database.writing() as db:
            db.execute("INSERT OR REPLACE INTO default_branches VALUES (?, ?)", (self._name, default))
        return super().create_issue(key, title, body, labels)

    def reader(self, *, of_poll: bool = False) -> "LocalForge":
        return self

    def refresh(self, snapshots: Sequence[Snapshot]) -> list[Snapshot]:
        heads, base = self._git.heads(), self._project.base or self.default_branch()
        with self._database.reading() as db:
            unmoved = (seen for seen in snapshots if (seen.base, seen.head) == (base, heads.get(seen.branch)))
            same = [new for seen in unmoved if seen.target in heads and (new := self._reread(db, seen))]
        moved: dict[str, set[str]] = {}
        for seen in same:
            if seen.head and seen.target_head != heads[seen.target]:
                moved.setdefault(seen.target, set()).add(seen.head)
        # Someone may have merged a branch by hand.
        doubtful = {head for target, own in moved.items() for head in self._git.may_have_landed(own, heads[target])}
        return [replace(seen, target_head=heads[seen.target]) for seen in same if seen.head not in doubtful]

    def pull(self, branch: str) -> Pull | None:
        with self._database.reading() as db:
            if not (pull := self._stored_pull(db, branch)) or pull.state != "open":
                return pull
            row = self._require(db, pull.number)
        state, merge_sha = self._fate(row, heads := self._git.heads())
        base = self._target(row, heads) if state == "open" else pull.base
        return replace(pull, base=base, state=state, merge_sha=merge_sha)

    def pull_as_issue(self, number: int) -> Issue | None:
        pull = self.pull(branch) if (branch := self.pull_branch(number)) else None
        return pull.as_issue() if pull and pull.number == number else None

    def pull_branch(self, number: int) -> str | None:
        with self._database.reading() as db:
            query = "SELECT branch FROM pulls WHERE project = ? AND number = ?"
            row = db.execute(query, (self._name, number)).fetchone()
        return row["branch"] if row else None

    def open_pull(self, branch: str, target: str, title: str, body: str) -> Pull:
        self._settle(branch)
        heads = self._git.heads()
        if missing := next((name for name in (branch, target) if name not in heads), None):
            raise Refused("local.branch_missing", path=self._path, branch=missing)
        with self._database.writing() as db:
            query = "SELECT 1 FROM pulls WHERE project = ? AND branch = ? AND state = 'open'"
            if not db.execute(query, (self._name, branch)).fetchone():
                (last,) = db.execute("SELECT max(number) FROM pulls WHERE project = ?", (self._name,)).fetchone()
                values = (self._name, last + 1 if last else FIRST_PULL, branch, target, storable(title), storable(body))
                db.execute("INSERT INTO pulls VALUES (?, ?, ?, ?, ?, ?, 'open', ?, NULL)", (*values, heads[branch]))
        opened = self.pull(branch)
        assert opened
        return opened

    def edit_pull(self, number: int, title: str, body: str) -> None:
        self._update("pulls", number, title=storable(title), body=storable(body))

    def close_pull(self, number: int) -> None:
        with self._lock():
            if (row := self._row(number))["state"] == "open":
                state, merge_sha = self._fate(row, self._git.heads())
                self._update("pulls", number, state="merged" if state == "merged" else "closed", merge_sha=merge_sha)

    def request_reviewers(self, number: int, logins: Sequence[str]) -> None:
        """There are no accounts to ask."""

    def set_status(self, sha: str, state: Literal["pending", "success", "failure"], description: str) -> None:
        """There is no page to show it on. But it announces a new head, which must be known once the branch is gone."""
        rows = [(sha, self._name, branch) for branch, head in self._git.heads().items() if head == sha]
        with self._database.writing() as db:
            db.executemany("UPDATE pulls SET head = ? WHERE project = ? AND branch = ? AND state = 'open'", rows)

    def ci(self, sha: str, *, expected: bool = False) -> Ci:
        return Ci()

    def ci_log(self, job: CiJob) -> str:
        return "The local forge has no CI."

    def rerun_ci(self, sha: str, jobs: Sequence[CiJob]) -> bool:
        return False

    def standing(self, pull: Pull) -> Standing:
        """A branch here has no rules, and so no admins and no merge queue."""
        return Standing()

    def is_admin(self, login: str) -> bool:
        return False

    def enqueue(self, pull: Pull, sha: str) -> None:
        raise AssertionError("no rule asks for it")

    def dequeue(self, pull: Pull) -> None:
        raise AssertionError("nothing is queued")

    def merge(self, pull: Pull, *, branch: str, sha: str, target_head: str, title: str, message: str) -> str:
        from army.forge.local.merge import merged_commit

        with self._lock():
            self._settle(branch)
            row = self._row(pull.number)
            if row["state"] == "merged":
                return str(row["merge_sha"])
            target = self._target(row, heads := self._git.heads())
            for name, seen in ((branch, sha), (target, target_head)):
                if heads.get(name) != seen:
                    raise Moved("local.moved", branch=name, sha=seen[:7])
            if row["state"] == "closed":
                raise Refused("local.pull_closed", branch=branch)
            text = f"{title}\n\n{message}".strip() + "\n"
            new = merged_commit(self._git.path, self._project.merge_method, sha, target_head, text)
            # Written first, so that after a crash `_fate` can tell from the base's history whether it landed.
            self._update("pulls", pull.number, head=sha, merge_sha=new)
            self._update_files(target, target_head, new)
            self._git.move_branch(target, target_head, new, f"army: merge {branch}")
            self._update("pulls", pull.number, state="merged")
            return new

    def _update_files(self, branch: str, old: str, new: str) -> None:
        """Comes before the branch moves: it can refuse, and it can be done again."""
        from army.forge.local.worktree import update_checkout

        for checkout, rebasing in self._git.checkouts(branch).items():
            if rebasing:
                raise Refused("local.checkout_busy", branch=branch, path=checkout)
            update_checkout(checkout, old, new)

    def _fate(self, row: Row, heads: dict[str, str]) -> tuple[Literal["open", "merged", "closed"], str | None]:
        """What became of a pull request that is open in the database: people merge and delete branches by hand."""
        head, target_head = heads.get(row["branch"]), heads.get(self._target(row, heads))
        if target_head is None:
            return "closed", None
        if row["merge_sha"] and self._git.merge_base(row["merge_sha"], target_head) == row["merge_sha"]:
            return "merged", row["merge_sha"]
        if not self._git.has_landed(head or row["head"], target_head):
            return "open" if head else "closed", None
        # A branch that was reset onto its target is in the target too.
        return ("closed", None) if self._git.has_no_trace(row["head"], target_head) else ("merged", target_head)

    def _target(self, row: Row, heads: Container[str]) -> str:
        """A pull request follows a base that was renamed, as on GitHub."""
        if row["base"] in heads or row["base"].startswith(BRANCH_PREFIX):
            return str(row["base"])
        return self._project.base or self.default_branch()

    def _settle(self, branch: str) -> None:
        """Record an ending that `pull` only infers, before the evidence changes. Reading never writes."""
        if (pull := self.pull(branch)) and pull.state != "open":
            self._update("pulls", pull.number, state=pull.state, merge_sha=pull.merge_sha)

    def _reread(self, db: Connection, seen: Snapshot) -> Snapshot | None:
        """With its text, labels and comments as they are now. None if more than those has changed."""
        issue = self._issue(db, seen.issue.number)
        pull = self._stored_pull(db, seen.branch) if seen.pull or seen.head else None
        if (issue, pull) == (seen.issue, seen.pull):
            return seen
        old, new = (each and (each.number, each.base, each.state, each.merge_sha) for each in (seen.pull, pull))
        if not issue or issue.created_at != seen.issue.created_at or old != new:
            return None
        return replace(seen, issue=issue, pull=pull, shown_for="")

    def _stored_pull(self, db: Connection, branch: str) -> Pull | None:
        query = """SELECT number, base, state, title, body, merge_sha FROM pulls
            WHERE project = ? AND branch = ? ORDER BY number DESC LIMIT 1"""
        if not (row := db.execute(query, (self._name, branch)).fetchone()):
            return None
        return Pull(**row, labels=self._labels(db, row["number"]), comments=self._comments(db, row["number"]))

    def _row(self, number: int) -> Row:
        with self._database.reading() as db:
            return self._require(db, number)

    def _lock(self) -> Lock:
        """One for each `path`, which projects may share."""
        return Lock(self._home.run / f"forge-{crc32(os.fsencode(self._path.resolve())):08x}.lock")
