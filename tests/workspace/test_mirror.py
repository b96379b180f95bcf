import shutil
import subprocess
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.github import GitHub
from support.github.forges import new_forge
from support.repos import run_git, write

from army.core.checks import FileChange
from army.core.errors import ArmyError, Moved, Refused, Unavailable
from army.core.forge_types import Remote
from army.workspace.publish_gate import inspect

BRANCH = "army/issue-1"


def made(repo, message="Fix", parent=None):
    repo.mirror.fetch(repo.base)
    return repo.mirror.commit(repo.mirror.tree(repo.base), [parent or repo.base], message)


def test_commits_that_are_here_need_no_forge(repo):
    newer = repo.commit({"a": "1"})
    repo.mirror.fetch(newer)
    repo.mirror.remote = lambda: pytest.fail("asked the forge")
    repo.mirror.fetch(newer, repo.base)
    assert repo.mirror.merge_base(newer, repo.base) == repo.base


def test_a_commit_that_is_gone_has_moved_and_a_forge_that_is_gone_is_unavailable(repo):
    with pytest.raises(Moved):
        repo.mirror.fetch("1" * 40)
    shutil.rmtree(repo.path)
    with pytest.raises(Unavailable):
        repo.mirror.fetch(repo.base)


def test_a_push_is_a_fast_forward_from_the_expected_commit_and_can_be_repeated(repo):
    first = made(repo)
    second, rival = made(repo, "More", first), made(repo, "Rival", first)
    for sha, expected in ((first, None), (first, None), (second, first), (second, first)):
        repo.mirror.push(sha, BRANCH, expected=expected)
    for expected in (None, first, second):
        with pytest.raises(Moved):
            repo.mirror.push(rival, BRANCH, expected=expected)
    assert repo.git("rev-parse", BRANCH) == second
    repo.git("branch", "-D", BRANCH)
    with pytest.raises(Moved):
        repo.mirror.push(second, BRANCH, expected=first)


def test_the_operators_hooks_do_not_run(repo, tmp_path):
    for name in ("pre-receive", "update", "post-receive", "reference-transaction"):
        write(repo.path, {f".git/hooks/{name}": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
        (repo.path / ".git/hooks" / name).chmod(0o755)
    repo.mirror.push(made(repo), BRANCH, expected=None)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("branch", "cause"), [(BRANCH, "checked out in your repository"), ("army", "in the way")])
def test_a_push_that_the_operators_branches_prevent_names_the_cause(repo, branch, cause):
    repo.git("config", "receive.denyCurrentBranch", "updateInstead")
    repo.git("checkout", "-qb", branch)
    with pytest.raises(Refused, match=cause):
        repo.mirror.push(made(repo), BRANCH, expected=repo.base if branch == BRANCH else None)


@pytest.mark.parametrize(
    ("said", "error", "words"),
    [
        ("GH006: Protected branch update failed", Refused, "protection rule"),
        ("refusing to allow an OAuth App to create or update workflow", Refused, "may not change workflows"),
        ("No, just no", Refused, "No, just no"),
        ("Internal Server Error", Unavailable, "Internal Server Error"),
    ],
)
def test_what_a_forge_says_to_a_push_is_classified(repo, said, error, words):
    sha = made(repo)
    write(repo.path, {".git/hooks/pre-receive": f"#!/bin/sh\necho '{said}'\nexit 1\n"})
    (repo.path / ".git/hooks/pre-receive").chmod(0o755)
    served = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{repo.path}.insteadOf"}
    repo.mirror.remote = lambda: Remote("http://127.0.0.1:9/r", served | {"GIT_CONFIG_VALUE_0": "http://127.0.0.1:9/r"})
    with pytest.raises(error, match=words):
        repo.mirror.push(sha, BRANCH, expected=None)


@pytest.mark.parametrize(("status", "error"), [(403, Refused), (502, Unavailable)])
def test_an_http_failure_is_classified(repo, status, error):
    class Forge(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

    sha = made(repo)
    with HTTPServer(("127.0.0.1", 0), Forge) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        repo.mirror.remote = lambda: Remote(f"http://127.0.0.1:{server.server_port}/r.git")
        with pytest.raises(error, match=str(status)):
            repo.mirror.push(sha, BRANCH, expected=None)


def test_what_a_killed_process_left_is_no_obstacle(repo):
    write(repo.mirror.path, {"config.lock": ""})
    sha, newer = made(repo), repo.commit({"a": "1"})
    write(repo.mirror.path, {f"refs/army/{newer}.lock": "", "packed-refs.lock": ""})
    write(repo.path, {f".git/refs/heads/{BRANCH}.lock": ""})
    repo.mirror.fetch(newer)
    repo.mirror.push(sha, BRANCH, expected=None)
    assert (repo.git("rev-parse", BRANCH), repo.mirror.read(newer, "a")) == (sha, "1")


def test_threads_share_a_new_mirror(repo):
    with ThreadPoolExecutor(4) as pool:
        shas = set(pool.map(lambda number: made(repo, f"Fix {number}"), range(4)))
    run_git(repo.mirror.path, "gc", "-q", "--prune=now")
    assert len(shas) == 4 and not repo.mirror.missing(*shas)


def test_a_commit_has_the_operators_identity_and_signature_and_saved_work_has_neither(repo, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for name, value in {"user.name": "梅", "gpg.format": "ssh", "user.signingkey": key, "commit.gpgsign": "1"}.items():
        repo.git("config", name, value)
    signed = run_git(repo.mirror.path, "cat-file", "commit", made(repo))
    assert "author 梅 <operator@example.com>" in signed and "SSH SIGNATURE" in signed
    key.unlink()
    with pytest.raises(ArmyError, match="signing failed"):
        made(repo)
    saved = repo.mirror.save(repo.mirror.tree(repo.base), repo.base)
    assert "SIGNATURE" not in run_git(repo.mirror.path, "cat-file", "commit", saved)


def test_a_diff_is_against_the_merge_base_and_attributes_hide_nothing(repo):
    sha = repo.commit({".gitattributes": "* -diff\n", "app.txt": "one\n二\n", "a.png": b"\0\1"}, on=repo.base)
    target = repo.commit({"later.txt": "x"})
    repo.mirror.fetch(sha, target)
    diff = repo.mirror.diff(target, sha)
    assert "+二" in diff and "Binary files" in diff and "later.txt" not in diff
    assert repo.mirror.changes(target, sha)[1:] == (
        FileChange(path="a.png"),
        FileChange(path="app.txt", added=1, removed=2),
    )


def test_read_follows_links_inside_the_repository_only(repo):
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    (repo.path / "out").symlink_to("/etc/passwd")
    write(repo.path, {"AGENTS.md": "\ufeffBe kind\n"})
    sha = repo.commit({})
    repo.mirror.fetch(sha)
    found = [repo.mirror.read(sha, path) for path in ("./CLAUDE.md", "out", "lib", "missing")]
    assert found == ["Be kind\n", None, None, None]


def test_over_http_the_token_serves_one_git_process_and_is_stored_nowhere(repo, tmp_path, monkeypatch):
    with GitHub(tmp_path / "github") as hub:
        for name, value in hub.env.items():
            monkeypatch.setenv(name, value)
        hub.create_repo("acme/shop", {"app.py": "one\n"})
        forge = new_forge()
        repo.mirror.remote, repo.base = forge.remote, forge.branch_head("main")
        sha = made(repo)
        repo.mirror.push(sha, BRANCH, expected=None)
        assert forge.branch_head(BRANCH) == sha
        with pytest.raises(Moved):
            repo.mirror.fetch("1" * 40)
        repo.checkout(sha)
        stored = b"".join(file.read_bytes() for file in repo.home.root.rglob("*") if file.is_file())
        header = next(value for value in forge.remote().env.values() if "uthorization" in value)
    assert header.split()[-1].encode() not in stored


@pytest.mark.slow
@pytest.mark.parametrize(("fate", "undone"), [("new file", False), ("deleted file", True)])
def test_a_huge_file_is_named_in_a_diff_and_never_read(repo, fate, undone):
    old, new = repo.base, repo.commit({"data.csv": b"1,2,3,4\n" * 5_000_000, "z.py": "one\n"})
    if undone:
        old, new = new, repo.commit({"data.csv": None, "z.py": "two\n"})
    repo.mirror.fetch(new)

    tracemalloc.start()
    diff = repo.mirror.diff(old, new)
    found = inspect(repo.mirror, repo.project, tree=repo.mirror.tree(new), tip=old, target_head=old, merged=None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert f"b/data.csv\n{fate} mode 100644\n\\ Left out by army: the content of this 40.0 MB file\n" in diff
    assert diff.endswith("+two\n" if undone else "+one\n") and peak < 5_000_000
    assert found.refusals == (
        () if undone else ("data.csv is 40.0 MB, and the limit is 10. Remove it, or use Git LFS.",)
    )


def test_a_long_patch_is_cut_and_still_names_every_file(repo):
    sha = repo.commit({f"{number}.txt": f"{number:09}\n" * 150_000 for number in range(8)})
    repo.mirror.fetch(sha)

    files = repo.mirror.diff(repo.base, sha).split("diff --git ")[1:]

    assert [each[:7] for each in files] == [f"a/{number}.txt" for number in range(8)]
    assert files[0].endswith(
        f"+000000000\n\\ Left out by army: the last {150_000 - files[0].count('+000'):,} lines of this file's patch\n"
    )
    assert files[-1].endswith("\\ Left out by army: the patch is over 5 MB\n") and len("".join(files)) < 6_001_000


def test_a_repair_brings_the_tags_back(repo):
    repo.git("tag", "v1")
    repo.mirror.fetch(repo.base)
    (repo.mirror.path / "config").write_text("[")
    repo.mirror.fetch(repo.base)
    assert run_git(repo.mirror.path, "describe", "--tags", repo.base) == "v1"
