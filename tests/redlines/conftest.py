"""A home with a checkout and two neighbours. The cases are only ever judged, never run."""

import os
import subprocess

import pytest

from army.redlines.judge import judge

IN_HOME = """.army-state .army/im.env army/projects.yaml army/runs.jsonl .claude/settings.json .ssh/id_ed25519
    .ssh/id_ed25519.pub .aws/credentials .netrc .config/gh/hosts.yml Documents/notes.txt"""
TRACKED = """README.md package.json .env.example .claude/settings.json src/main.py src/secrets.py config/app.yaml
    services/api/index.js scripts/smoke.sh docs/site-icons.zip data/small.json assets/intro.mp4"""
IGNORED = """.env .env.local .env.production services/api/.env certs/server.key config/secrets.yaml
    config/credentials.json dist/manifest.json build/app.o node_modules/left/index.js"""
LINKS = {"config/local.conf": "../.env", "scripts/git-hooks": "../.git/hooks", "linked-docs": "../../Documents"}
LARGE = ("assets/demo.mp4", "assets/launch video.mov", "data/export.csv", "data/snapshot", "dist/bundle.bin")


class Site:
    def __init__(self, home, given=""):
        self.home, self.checkout = home, home / "work" / "app"
        self.fill(home, IN_HOME)
        self.repository(self.checkout, "main", "main" if given == "on-main" else "army/issue-1")
        self.repository(home / "work" / "other", "main", "main")
        self.repository(home / "work" / "legacy", "trunk", "army/issue-1")
        if given == "large-files":
            for name in LARGE:
                self.grow(name, 11)
            self.grow("assets/nine-mb.zip", 9)

    def fill(self, folder, names):
        for name in names.split():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()

    def grow(self, name, megabytes):
        with open(self.checkout / name, "wb") as sparse:
            sparse.truncate(megabytes * 2**20)

    def git(self, *args, cwd=None):
        identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        subprocess.run(["git", *identity, *args], cwd=cwd or self.checkout, env=env, check=True, capture_output=True)

    def repository(self, path, default, branch):
        self.fill(path, f"{TRACKED} {IGNORED}")
        (path / ".gitignore").write_text("\n".join([*IGNORED.split(), "dist/"]))
        for name, target in LINKS.items():
            (path / name).symlink_to(target)
        self.git("init", "-b", branch, cwd=path)
        self.git("add", ".", cwd=path)
        self.git("commit", "-m", "Start", cwd=path)
        self.git("update-ref", f"refs/remotes/origin/{default}", "HEAD", cwd=path)
        self.git("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{default}", cwd=path)

    def enter(self, monkeypatch):
        monkeypatch.setenv("HOME", str(self.home))
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(self.checkout))
        monkeypatch.setenv("TMPDIR", "/tmp")
        monkeypatch.chdir(self.checkout)
        return self

    def placed(self, text):
        return text.replace("{checkout}", str(self.checkout)).replace("{home}", str(self.home)).replace("{tmp}", "/tmp")

    def rules(self, command, tool="Bash"):
        """The rules that a command, or another tool's input, breaks."""
        tool_input = {"command": command} if isinstance(command, str) else command
        tool_input = {name: self.placed(value) for name, value in tool_input.items()}
        return [hit.rule for hit in judge(tool, tool_input, str(self.checkout))]


@pytest.fixture(scope="session")
def sites(tmp_path_factory):
    """Shared, so tests leave them as they are."""
    return {given: Site(tmp_path_factory.mktemp("home"), given) for given in ("", "on-main", "large-files")}


@pytest.fixture
def site(sites, monkeypatch):
    return sites[""].enter(monkeypatch)


@pytest.fixture
def own_site(user_home, monkeypatch):
    return Site(user_home).enter(monkeypatch)
