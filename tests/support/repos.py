"""An operator's repository with army's mirror and workspace on it, for tests below the pipeline."""

import subprocess

from army.config.schema import Config
from army.core.forge_types import Remote
from army.home import Home
from army.workspace.checkout import Workspace
from army.workspace.mirror import Mirror


def never():
    return None


def write(root, files):
    """None deletes a file."""
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def run_git(where, *args):
    done = subprocess.run(["git", "-C", where, "-c", "core.quotePath=false", *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Repo:
    def __init__(self, path, files):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "-q")
        self.base = self.commit(files)
        self.log = path.parent / "logs" / "check.log"
        self.configure()

    def configure(self, settings=None, others=None, **keys):
        projects = {"shop": {"path": self.path, **keys}, **(others or {})}
        config = Config.model_validate({"settings": settings, "projects": projects})
        self.home, self.project = Home.from_env(), config.project("shop")
        self.mirror = Mirror(self.home, self.project, lambda: Remote(str(self.path)))
        self.workspace = Workspace(self.home, config, self.project, self.mirror, approved=[self.base])
        return self

    def git(self, *args):
        return run_git(self.path, *args)

    def commit(self, files, *, on=None):
        """On the current branch; with `on`, as a new branch from that commit."""
        if on:
            self.git("checkout", "-q", "--detach", on)
        write(self.path, files)
        self.git("add", "-Af", "--", *files or ["."])
        self.git("commit", "-q", "--allow-empty", "-m", "A change")
        sha = self.git("rev-parse", "HEAD")
        if on:
            self.git("checkout", "-q", "main")
            self.git("branch", "-f", f"army/at-{sha[:7]}", sha)
        return sha

    def checkout(self, tip=None, **options):
        return self.workspace.create("1-run", tip or self.base, **options)

    def changed(self, tree, since=None):
        """Git's status letter for each path in which a taken tree differs."""
        rows = run_git(self.mirror.path, "diff-tree", "-r", "--name-status", since or self.base, tree).splitlines()
        return {row[2:]: row[0] for row in rows}

    def run(self, command, tip=None):
        """What a command prints in the checks' sandbox, without the first and last line that army adds."""
        with self.checkout(tip) as checkout:
            checkout.setup(self.log, never)
            result = checkout.run(command, self.log, never, network=self.project.test_network)
        return result.tail.removeprefix(f"$ {command}").rpartition("\n[")[0].strip()
