"""Repositories as they come, and folders."""

import os
import socket
import subprocess

import pytest
from support.cast import BUG, FIX, SHOP, deliver, issue_of
from support.repos import run_git, write
from support.world import eventually

from army.core.errors import ArmyError
from army.home import Home
from army.wording import proof


@pytest.mark.slow
def test_the_default_branch_may_have_any_name_and_repo_may_be_a_url(github_world):
    world = github_world
    world.repo = world.hub.create_repo("acme/store", SHOP, default_branch="release/主干")
    world.configure(project={"repo": "https://github.com/acme/store.git"})
    world.approve(world.ready())
    assert world.read("release/主干", "totals.py") == FIX


@pytest.mark.slow
def test_a_local_task_follows_its_renamed_base(world):
    issue = world.ready()
    world.git("branch", "-m", "main", "master")
    world.approve(issue)
    assert (world.state(issue), world.read("master", "totals.py")) == ("done", FIX)


def test_an_ignored_file_is_delivered_only_after_git_add_force(world):
    world.push("main", {".gitignore": "*.log\n"})
    world.worker.will(deliver({"tests/sample.log": "kept\n", "debug.log": "litter\n"}, shell="git add -f tests"))
    world.ready()
    assert [name for name in world.files("army/issue-1") if name.endswith(".log")] == ["tests/sample.log"]


@pytest.mark.slow
def test_base_names_another_branch_to_merge_into(any_world):
    world = any_world
    world.git("branch", "develop", "main")
    world.configure(project={"base": "develop"})
    issue = world.ready()
    world.approve(issue)
    assert (world.read("develop", "totals.py"), world.read("main", "totals.py")) == (FIX, BUG)
    assert world.forge.issue(issue).progress == "done"


@pytest.mark.slow
def test_projects_that_share_a_repository_each_take_their_own_issues(make_world):
    world = make_world("github", files={"api/api.txt": "", "web/web.txt": ""})
    world.configure(project={"workdir": "api", "test": "ls api.txt"})
    world.projects["web"] = {"repo": "acme/shop", "workdir": "web", "test": "ls web.txt"}
    world.configure()
    world.worker.usually = lambda prompt: deliver({f"note-{issue_of(prompt)}": "x"})
    plain, named = world.open_issue(), world.open_issue(labels=["auto-eligible", "project:Web"])
    world.tick()
    with pytest.raises(ArmyError, match="is a task of web"):
        world.do("hold", named)
    world.approve(plain)
    world.approve(named, project="web")
    assert [(line["project"], line["issue"]) for line in world.lines("merged")] == [("shop", plain), ("web", named)]
    assert {(line["project"], line["command"]) for line in world.lines("checked")} == {
        ("shop", "ls api.txt"),
        ("web", "ls web.txt"),
    }


@pytest.mark.slow
def test_spaces_and_chinese_names_work_everywhere(world, tmp_path, monkeypatch):
    monkeypatch.setenv("ARMY_HOME", str(tmp_path / "我的 army"))
    world.home, world.path = Home.from_env(), world.path.rename(tmp_path / "我的 商店")
    world.configure(project={"path": str(world.path)})
    world.worker.will(deliver(deliver().files | {"说明 书.md": "退款会被计入。\n"}))
    issue = world.ready("退款 没有计入", "合计不对。")
    world.approve(issue)
    assert (world.path / "说明 书.md").read_text() == "退款会被计入。\n"
    assert "退款 没有计入" in world.git("log", "-1", "--format=%s")


@pytest.mark.slow
def test_copied_files_and_env_reach_the_tests_and_neither_they_nor_build_output_are_committed(world):
    write(world.path, {".env": "API_TOKEN=t0ps3cr3t-value-42\n"})
    test = 'ls built.bin && cat .env && test "$REGION" = eu && touch coverage.out'
    world.configure(project={"copy_files": [".env"], "env": {"REGION": "eu"}, "setup": "touch built.bin", "test": test})
    issue = world.ready()
    assert world.files("army/issue-1") == ["tests/test_refunds.py", "tests/test_sums.py", "totals.py"]
    assert "API_TOKEN=" in world.view(issue).task.check("test").check.tail
    assert "t0ps3cr3t" not in world.home.ledger.read_text() + world.auditor.prompts[0]


@pytest.mark.slow
def test_the_test_command_sees_no_token_and_nothing_of_the_home_directory(github_world, user_home):
    world = github_world
    (user_home / "diary").write_text("planted-in-home")
    os.environ["PLANTED"] = "planted-in-environment"
    world.configure(project={"test": f"env; cat /proc/*/environ {user_home}/diary {world.home.registry}; echo looked"})
    world.ready()
    log = "".join(path.read_text() for path in world.home.log.rglob("*-test-*.log"))
    assert "looked" in log and "PATH=" in log
    assert not any(secret in log for secret in ("planted-in", "GH_TOKEN=", "acme/shop"))


def test_a_submodule_is_checked_out_and_is_not_the_workers_to_change(world, tmp_path):
    world.make_repository(tmp_path / "library", {"rates.txt": "1\n"})
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", tmp_path / "library", "vendor")
    world.git("commit", "-qm", "Add the library")
    pinned = world.git("rev-parse", "main:vendor")
    world.configure(project={"test": "grep 1 vendor/rates.txt"})
    world.worker.will(deliver(shell="cd vendor && echo 2 > rates.txt && git commit -qam Mine"))
    world.approve(world.ready())
    assert (world.git("rev-parse", "main:vendor"), world.read("main", "totals.py")) == (pinned, FIX)
    assert "vendor" in world.worker.prompts[0]


@pytest.mark.slow
def test_large_files_go_through_lfs(world):
    world.git("lfs", "install")
    world.push("main", {".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "old\n"})
    world.configure(project={"test": "grep -x old old.bin"})
    world.worker.will(deliver({}, shell="head -c 11000000 /dev/zero > new.bin"))
    world.approve(world.ready())
    assert world.read("main", "new.bin").startswith("version https://git-lfs")
    assert (world.path / "new.bin").stat().st_size == 11_000_000


@pytest.mark.slow
def test_commits_carry_the_operators_identity_and_signature(world, user_home):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", user_home / "key"], check=True)
    for setting in (("gpg.format", "ssh"), ("user.signingkey", user_home / "key"), ("commit.gpgsign", "true")):
        world.git("config", *setting)
    issue = world.ready()
    delivered = world.head("army/issue-1")
    world.approve(issue)
    for commit in (delivered, "main"):
        text = world.git("cat-file", "commit", commit)
        assert "author Operator <operator@example.com>" in text and "BEGIN SSH SIGNATURE" in text


@pytest.mark.slow
def test_a_huge_diff_and_a_trusted_screenshot_reach_the_agents_as_files(github_world):
    world, readable = github_world, {}
    picture = b"\x89PNG\r\n\x1a\n the wrong total"
    world.worker.will(deliver({"data.csv": "row\n"}, shell="seq 100000 >> data.csv"))

    def looking(job, *rest):
        readable[job.role] = {path: path.read_bytes() for path in job.read_dirs[0].iterdir() if path.is_file()}
        return world.cast.follow_script(job, *rest)

    world.cast.plays = looking
    world.ready(body=f"![total]({world.hub.upload(picture)})")

    assert [str(path) in world.pm.prompts[0] for path, data in readable["pm"].items() if data == picture] == [True]
    (diff,) = [path for path, data in readable["auditor"].items() if b"+100000" in data]
    assert str(diff) in world.auditor.prompts[0] and len(world.auditor.prompts[0]) < 100_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        (lambda port: {}, "fail"),
        (lambda port: {"ports": [port]}, "pass"),
        (lambda port: {"test_network": True}, "pass"),
    ],
    ids=["neither", "ports", "test_network"],
)
def test_the_checks_reach_a_service_on_the_host_only_when_allowed(world, keys, outcome):
    with socket.create_server(("127.0.0.1", 0)) as service:
        port = service.getsockname()[1]
        greet = f"import socket; socket.create_connection(('127.0.0.1', {port}))"
        world.configure(project={"test": f'"$PYTHON" -c "{greet}"', **keys(port)})
        world.open_issue()
        world.tick()
    assert world.lines("checked")[0]["outcome"] == outcome


def test_a_project_with_ports_runs_one_job_at_a_time(world):
    world.configure(concurrency=2, project={"ports": [45432]})
    world.worker.usually = lambda _: deliver(hangs=True)
    for _ in range(2):
        world.open_issue()
    with world.dispatching(watch=True):
        assert world.cast.hanging.wait(60)
        polled = world.army.tick_file.stat().st_mtime_ns
        eventually(lambda: world.army.tick_file.stat().st_mtime_ns != polled)
        assert len(world.army.ledger.unfinished_runs()) == 1


@pytest.mark.slow
def test_a_refused_host_is_named_to_the_approver(make_world):
    world = make_world(real=True)
    with socket.create_server(("127.0.0.2", 0)) as registry:
        fetch = f"curl -s --noproxy '' http://127.0.0.2:{registry.getsockname()[1]}/; true"
        world.worker.will(deliver(shell=fetch))
        issue = world.ready()
    told = [finding.text for finding in proof.findings(world.view(issue).task)]
    assert any("allowed_domains" in text and "127.0.0.2" in text for text in told), told


@pytest.mark.parametrize(("kind", "with_git"), [("media", False), ("research", True)])
def test_a_folders_deliverables_are_written_on_approval_and_never_over_a_changed_file(world, tmp_path, kind, with_git):
    folder = tmp_path / "studio"
    folder.mkdir()
    write(folder, {"script.md": "Draft\n", ".gitignore": "*.mp4\n"})
    if with_git:
        run_git(folder, "init", "-q")
    world.configure(project={"path": str(folder), "worker_type": kind, "test": None})
    world.worker.will(deliver({"script.md": "Final\n"}, shell="head -c 11000000 /dev/zero > film.mp4"))
    world.configure(limits={"rounds": 1})
    issue = world.ready()
    assert (world.status(issue)["pr"], (folder / "film.mp4").exists()) == (None, False)

    write(folder, {"script.md": "Mine\n"})
    world.approve(issue)
    assert (world.state(issue), (folder / "script.md").read_text()) == ("blocked", "Mine\n")
    assert "script.md" in world.reason(issue)

    write(folder, {"script.md": "Draft\n"})
    world.worker.will(deliver({"script.md": "Final\n", "credits.md": "Us\n"}))
    world.do("retry", issue, "mei")
    world.tick()
    world.approve(issue)
    assert ((folder / "script.md").read_text(), (folder / "film.mp4").stat().st_size) == ("Final\n", 11_000_000)
    assert (folder / ".git").exists() == with_git
