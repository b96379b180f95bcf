"""The bare repository behind a stand-in repository."""

import os
import subprocess
import tempfile


def environment(by="GitHub"):
    person = {"NAME": by, "EMAIL": f"{by.lower()}@example.com"}
    identity = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in person.items()}
    return {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | identity


class GitStore:
    def __init__(self, path, default_branch):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--bare", "--quiet", "--template=", f"--initial-branch={default_branch}")
        with (path / "config").open("a") as config:  # Without gc, every ref stays a file that `head` can read.
            config.write("[gc]\nauto = 0\n[receive]\nautogc = false\n[uploadpack]\nallowAnySHA1InWant = true\n")

    def run(self, *args, stdin=b"", by="GitHub", env=None):
        command = ["git", f"--git-dir={self.path}", *args]
        return subprocess.run(command, input=stdin, capture_output=True, env=environment(by) | (env or {}))

    def git(self, *args, **options):
        done = self.run(*args, **options)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def head(self, branch):
        try:
            return (self.path / "refs/heads" / branch).read_text().strip()
        except OSError:
            return None

    def read(self, revision, path):
        """A file's text, or None."""
        done = self.run("cat-file", "blob", f"{revision}:{path}")
        return done.stdout.decode() if done.returncode == 0 else None

    def log(self, revision):
        """The messages along the first parents, newest first."""
        messages = self.git("log", "--first-parent", "-z", "--format=%B", revision, "--").split("\0")
        return [message.strip() for message in messages if message]

    def contains(self, head, commit):
        return self.run("merge-base", "--is-ancestor", commit, head).returncode == 0

    def merged_tree(self, ours, theirs):
        """None on a conflict."""
        done = self.run("merge-tree", "--write-tree", ours, theirs)
        return done.stdout.decode().strip() if done.returncode == 0 else None

    def commit(self, tree, parents, message, by="GitHub"):
        return self.git("commit-tree", tree, *(f"-p{parent}" for parent in parents), stdin=message.encode(), by=by)

    def tree_with(self, parent, files):
        """`files` maps a path to text, to bytes, or to None for deleting it."""
        entries = ""
        for path, content in files.items():
            if content is None:
                entries += f"0 {'0' * 40}\t{path}\0"
            else:
                data = content if isinstance(content, bytes) else content.encode()
                mode = "100755" if data.startswith(b"#!") else "100644"
                entries += f"{mode} {self.git('hash-object', '-w', '--stdin', stdin=data)}\t{path}\0"
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            if parent:
                self.git("read-tree", parent, env=env)
            self.git("update-index", "-z", "--index-info", stdin=entries.encode(), env=env)
            return self.git("write-tree", env=env)

    def run_in_checkout(self, sha, command):
        with tempfile.TemporaryDirectory() as scratch:
            self.git(f"--work-tree={scratch}", "checkout", sha, "--", ".", env={"GIT_INDEX_FILE": f"{scratch}/.index"})
            return subprocess.run(["sh", "-c", command], cwd=scratch, env=environment(), capture_output=True, text=True)
