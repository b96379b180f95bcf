"""Putting the dashboard into the operator's site repository, once a day."""

import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from army import env
from army.core.errors import ArmyError, ConfigError
from army.git.identity import commit_as_operator
from army.git.run import GitError, git, resolve, run_git
from army.home import replace_file
from army.pipeline.army import Army
from army.switch import pause_reason
from army.text.escape import for_terminal, one_line
from army.timezone import local_date

log = logging.getLogger(__name__)

RETRY_SECONDS = 15 * 60
_NETWORK_SECONDS = 60
_failed_at: dict[Path, float] = {}
"""By installation. A resident dispatcher asks after every poll, and must not stall on a dead remote each time."""


@dataclass(frozen=True)
class SiteRepository:
    path: Path
    page: str
    remote: str

    @classmethod
    def from_env(cls) -> "SiteRepository":
        if not is_configured():
            raise ConfigError("report.no_site")
        path = Path(env.location("ARMY_SITE_DIR", ""))
        named = os.path.expanduser(os.environ.get("ARMY_SITE_PAGE") or "army/index.html")
        page = Path(os.path.normpath(path / named))
        if path not in page.parents or ".git" in page.relative_to(path).parts or page.is_dir():
            raise ConfigError("report.bad_site.page", page=named, path=path)
        return cls(path, str(page.relative_to(path)), os.environ.get("ARMY_SITE_REMOTE") or "origin")

    def talk(self, *args: str) -> str:
        """With the operator's own configuration, which holds their credentials for the site."""
        return run_git(self.path, *args, operator=True, timeout=_NETWORK_SECONDS).stdout.decode(errors="replace")


def is_configured() -> bool:
    return bool(os.environ.get("ARMY_SITE_DIR"))


def sync_if_due(army: Army) -> None:
    """For the end of a live tick. A failure is only logged: the site must never hold up the work."""
    failed_at = _failed_at.get(army.home.root)
    if not is_configured() or pause_reason() or (failed_at and time.monotonic() < failed_at + RETRY_SECONDS):
        return
    try:
        sync(army)
    except (ArmyError, OSError) as error:
        _failed_at[army.home.root] = time.monotonic()
        log.warning("%s", for_terminal(f"{error} {getattr(error, 'next', '')}"))


def sync(army: Army) -> str | None:
    """The commit that was pushed, or None if today's page is there already."""
    site, today = SiteRepository.from_env(), local_date()
    # The remote's history says whether today is done. The stamp only saves asking it on every tick.
    stamp, done = army.home.cache / "published", f"{today} {site.path} {site.page}"
    with army.lock("publish"):
        if stamp.exists() and stamp.read_text(encoding="utf-8") == done:
            return None
        try:
            pushed = _publish(army, site, f"Publish army's log of {today}")
        except GitError as error:
            why = one_line(error.stderr, 400)
            raise ArmyError("report.publish_failed.git", path=site.path, why=why, remote=site.remote) from None
        replace_file(stamp, done)
        return pushed


def _publish(army: Army, site: SiteRepository, subject: str) -> str | None:
    """The commit is made on the remote's tip, so neither staged files nor unpushed commits go out with it."""
    from army.reports.public import dashboard

    branch = _branch(site)
    tip = None
    if site.talk("ls-remote", "--", site.remote, branch):
        site.talk("fetch", "--quiet", "--", site.remote, branch)
        tip = resolve(site.path, "FETCH_HEAD")
    elif resolve(site.path, "HEAD"):
        raise ArmyError("report.publish_failed.new_branch", remote=site.remote, branch=branch, path=site.path)
    if tip and git(site.path, "log", "-1", "--format=%s", tip, "--", site.page) == subject:
        return None
    page = dashboard.write(army)
    with TemporaryDirectory(prefix="army-") as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(site.path, "read-tree", tip or "--empty", env=index)
        blob = git(site.path, "hash-object", "-w", "--no-filters", "--", str(page))
        git(site.path, "update-index", "--add", "--cacheinfo", f"100644,{blob},{site.page}", env=index)
        tree = git(site.path, "write-tree", env=index)
    commit = commit_as_operator(site.path, tree, [tip] if tip else [], f"{subject}\n")
    site.talk("push", "--quiet", "--no-follow-tags", "--", site.remote, f"{commit}:{branch}")
    _follow(site, commit, page)
    return commit


def _branch(site: SiteRepository) -> str:
    top = run_git(site.path, "rev-parse", "--show-toplevel", ok=(0, 128), operator=True).stdout
    if not top or not site.path.samefile(os.fsdecode(top).removesuffix("\n")):
        raise ConfigError("report.bad_site.checkout", path=site.path)
    if not (name := git(site.path, "branch", "--show-current")):
        raise ArmyError("report.publish_failed.detached", path=site.path)
    return git(site.path, "config", "--default", f"refs/heads/{name}", f"branch.{name}.merge")


def _follow(site: SiteRepository, commit: str, written: Path) -> None:
    """Bring the checkout along, unless it has commits of its own or edits in the way. Those stay as they are."""
    if resolve(site.path, "HEAD") and git(site.path, "rev-list", "-1", f"{commit}..HEAD"):
        return
    if written.resolve() == (site.path / site.page).resolve():  # Then the edit in the way is army's own.
        run_git(site.path, "checkout", "--quiet", commit, "--", site.page, ok=(0, 1, 128), operator=True)
    run_git(site.path, "merge", "--quiet", "--ff-only", commit, ok=(0, 1, 128), operator=True)
