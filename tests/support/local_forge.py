"""A local or folder forge, with a clone that stands for army's mirror."""

import subprocess
import sys

from army.config.schema import Project
from army.forge.connect import open_forge
from army.home import Home

BRANCH = "army/issue-1"

# Merges, and dies without any clean-up just before its Nth git call, database connection or rename.
_KILLED_MERGE = """
import os, sys
from army.config.schema import Project
from army.forge.connect import open_forge
from army.home import Home

project, branch, sha, target_head = sys.argv[1:]
forge = open_forge(Project.model_validate_json(project).model_copy(update={"name": "shop"}), Home.from_env())
pull = forge.pull(branch)
for line in sys.stdin:
    left = int(line)
    if os.fork() == 0:
        def die(event, _):
            global left
            if event in ("subprocess.Popen", "sqlite3.connect", "os.rename") and (left := left - 1) == 0:
                os._exit(9)
        sys.addaudithook(die)
        forge.merge(pull, branch=branch, sha=sha, target_head=target_head, title="Fix totals", message="Why.")
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def git(where, *args):
    done = subprocess.run(["git", "-C", where, *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(root, files):
    """None deletes."""
    for name, text in files.items():
        if text is None:
            (root / name).unlink()
        else:
            if (root / name).is_dir():
                (root / name).rmdir()
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)


def commit(root, files, message="Change"):
    write(root, files)
    git(root, "add", "-A", "--force", "--", *files)
    git(root, "commit", "-qm", message)
    return git(root, "rev-parse", "HEAD")


def new_repository(path, files, branch="main"):
    path.mkdir(parents=True)
    git(path, "init", "-qb", branch)
    commit(path, files, "Start")
    return path


def files_in(root):
    found = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.relative_to(root).parts)
    return {str(path.relative_to(root)): path.read_text() for path in found}


def forge_at(path, name="shop", **keys):
    return open_forge(Project(name=name, path=path, **keys), Home.from_env())


class Proposal:
    """A pushed branch with an open pull request."""

    def __init__(self, path, files, **keys):
        self.project = Project(name="shop", path=path, **keys)
        self.forge = open_forge(self.project, Home.from_env())
        self.target_head = self.forge.branch_head("main")
        self.clone = path.with_name(path.name + "-clone")
        git(path.parent, "clone", "-qb", "main", self.forge.remote().url, self.clone)
        self.push(files)
        self.pull = self.forge.open_pull(BRANCH, "main", "Fix totals", "Why.")

    def push(self, files=None):
        self.sha = commit(self.clone, files) if files else git(self.clone, "rev-parse", "HEAD")
        git(self.clone, "push", "-q", "origin", f"HEAD:refs/heads/{BRANCH}")

    def merge(self, target_head=None):
        seen = {"sha": self.sha, "target_head": target_head or self.target_head}
        return self.forge.merge(self.pull, branch=BRANCH, title="Fix totals", message="Why.", **seen)

    def killed_merges(self):
        """Start the merge again and again, each killed one step later than the last, until one gets through."""
        argv = [sys.executable, "-c", _KILLED_MERGE, self.project.model_dump_json(), BRANCH, self.sha, self.target_head]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as merger:
            for step in range(1, 200):
                print(step, file=merger.stdin, flush=True)
                if (code := int(merger.stdout.readline())) == 0:
                    return
                assert code == 9
                yield step
