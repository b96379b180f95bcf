"""`army doctor`, with the real claude, sandbox and hook."""

import json
import os
import platform
import shlex
from types import SimpleNamespace

import pytest
from support.feishu import Feishu
from support.model import SUBSCRIPTION_TOKEN, expired_login

from army.demo.model import Text
from army.ops import doctor
from army.switch import set_paused


@pytest.fixture
def examine(run, systemd):
    def once(*flags, code=0):
        found = json.loads(run("army", "doctor", "--json", *flags, code=code).stdout)
        assert found["ready"] == (code == 0)
        assert all(each["fix"] for each in found["findings"] if each["status"] != "ok")
        return [f"{each['status']} {each['name']}: {each['message']} {each['fix'] or ''}" for each in found["findings"]]

    return once


def has(found, start, *parts):
    assert any(line.startswith(start) and all(part in line for part in parts) for line in found), "\n".join(found)


def wrap_claude(world, tmp_path, script):
    (path := tmp_path / "claude").write_text(
        f'#!/bin/sh\n{script}\nexec {shlex.quote(world.settings["claude"])} "$@"\n'
    )
    path.chmod(0o755)
    world.configure(claude=str(path))


@pytest.mark.slow
def test_a_sound_installation_is_ready(make_world, examine):
    world = make_world("github", real=True)
    world.configure(limits={"day_runs": 4})
    with Feishu() as feishu:
        os.environ.update(feishu.env)
        found = examine()
        assert len(feishu.messages) == 1

    for start in ("git", "claude", "claude flags", "api", "login", "sandbox", "hook", "feishu"):
        has(found, f"ok {start}:")
    has(found, "ok billing", "ANTHROPIC_API_KEY pays")
    has(found, "ok shop", "Contents: write")
    has(found, "ok shop", "passed on main")
    has(found, "ok worst case", "$40.00 a day")
    has(found, "warn systemd", "army install-systemd")
    assert len(world.model.requests) == 1
    assert [(line["event"], line["role"]) for line in world.lines()] == [("started", "auditor"), ("stopped", "auditor")]


def test_each_failure_is_found_though_others_come_before_it(make_world, examine):
    world = make_world("github", real=True)
    world.cast.prose.usually = lambda _: expired_login()
    world.hub.denied = {"pulls:write", "actions:write"}
    world.projects["gone"] = {"path": str(world.path.with_name("gone"))}
    world.configure(project={"test": "echo 2 tests failed; exit 1"})
    os.environ.update(FEISHU_APP_ID="cli_1")

    found = examine(code=1)

    has(found, "fail login", "Get a new key")
    has(found, "fail shop", "Pull requests: write", "Give the token this permission")
    has(found, "warn shop", "Actions: write")
    has(found, "fail shop", "fails on main", "2 tests failed", ".log")
    has(found, "fail gone")
    has(found, "fail feishu", "FEISHU_APP_SECRET")
    has(found, "warn channel", "GitHub does not notify you")

    world.cast.prose.usually = lambda _: Text("ready")
    has(examine(code=1), "ok login")
    assert world.army.ledger.holds() == []


def test_who_is_billed(make_world, examine, monkeypatch):
    world = make_world(real=True)
    world.configure(billing="subscription")
    has(examine("--quick", code=1), "fail billing", "not Anthropic's", "Unset ANTHROPIC_BASE_URL")

    monkeypatch.setattr("army.agents.claude.account.ANTHROPIC", world.model.url)
    has(examine("--quick", code=1), "fail login", "ANTHROPIC_API_KEY is withheld")

    os.environ.update(CLAUDE_CODE_OAUTH_TOKEN=SUBSCRIPTION_TOKEN)
    found = examine("--quick")
    has(found, "ok billing", "The subscription pays", "withheld")
    has(found, "ok worst case", "$100.00 API-equivalent")
    has(found, "warn login", "No request was made")
    assert (world.model.requests, world.lines()) == ([], [])


def test_an_old_claude(make_world, examine, tmp_path):
    world = make_world(real=True)
    wrap_claude(world, tmp_path, '[ "$1" = --version ] && exec echo 2.0.1\nset -- --a-flag-it-lacks "$@"')

    found = examine("--quick", code=1)

    has(found, "warn claude", "2.0.1 is older")
    has(found, "fail claude flags", "unknown option", "claude update")


def test_a_sandbox_or_a_hook_that_does_not_work(world, examine, systemd, monkeypatch):
    world.configure(claude="/nowhere/claude")
    (bwrap := systemd.directory / "bwrap").write_text("#!/bin/sh\necho 'No permissions' >&2; exit 1\n")
    bwrap.chmod(0o755)
    monkeypatch.setattr("army.redlines.hook.command", lambda: "true")
    monkeypatch.setenv("ARMY_TZ", "Beijing")

    found = examine("--quick", code=1)

    has(found, "fail claude", "not found")
    has(found, "fail sandbox", "No permissions")
    has(found, "fail hook", "lets a force push pass")
    has(found, "fail day", "Asia/Shanghai")

    shows_all = "--ro-bind ~ ~"
    bwrap.write_text(f'#!/bin/bash\nfor a; do [ "$a" = -- ] && ((!n++)) && b+=({shows_all}); b+=("$a"); done\n')
    bwrap.write_text(f'{bwrap.read_text()}exec /usr/bin/bwrap "${{b[@]}}"\n')
    has(examine("--quick", code=1), "fail sandbox", "can see")


def test_warnings_leave_it_ready(make_world, examine, append, monkeypatch, tmp_path):
    world = make_world(real=True)
    world.configure(sandbox=False)
    os.environ["ARMY_REDLINE_ENFORCE"] = "0"
    append("{damaged")
    set_paused(True)
    (tmp_path / "BAT0").mkdir()
    monkeypatch.setattr(doctor, "POWER_SUPPLIES", tmp_path)

    found = examine()

    for name in ("sandbox", "hook", "ledger", "switch", "login", "shop", "channel", "suspend"):
        has(found, f"warn {name}:")
    assert world.model.requests == []
    monkeypatch.setattr(platform, "release", lambda: "6.6.87.2-microsoft-standard-WSL2")
    has(examine("--quick"), "warn wsl")


@pytest.mark.slow
def test_it_tries_the_services_environment_and_not_the_shells(make_world, run, examine, systemd):
    world = make_world("github", real=True)
    token = os.environ.pop("GH_TOKEN")
    (gh := systemd.directory / "gh").write_text("#!/bin/sh\nexit 1\n")
    gh.chmod(0o755)
    run("army", "install-systemd")
    os.environ["GH_TOKEN"] = token
    systemd.fails("is-active army-report.timer")

    found = examine("--quick", code=1)

    has(found, "warn environment", "lack this shell's GH_TOKEN")
    has(found, "fail shop", "There is no token")
    has(found, "fail systemd", "army-report.timer")
    has(found, "warn systemd", "The last tick failed")

    systemd.fails("is-failed")
    run("army", "install-systemd")
    found = examine()
    has(found, "ok systemd")
    has(found, "ok linger")
    assert len(world.model.requests) == 1


def test_an_empty_install_says_what_to_do_first(run, systemd, user_home, claude_binary):
    (user_home / "army").mkdir()
    (user_home / "army/projects.yaml").write_text(f"settings:\n  claude: {claude_binary}\n")
    shown = run("army", "doctor", code=1).stdout
    assert "fix: Run `army init` in your repository." in shown
    assert "\nNot ready: 2 problems" in shown


def test_it_looks_at_every_disk_that_can_stop_a_run(world, tmp_path, monkeypatch):
    (checkouts := tmp_path / "checkouts").mkdir()
    world.configure(project={"worktree_base": str(checkouts)})
    monkeypatch.setattr("shutil.disk_usage", lambda place: SimpleNamespace(free=2**20 if place == checkouts else 2**40))
    (found,) = doctor._state(world.army)
    assert (found.status, found.name, "only 1 MB" in found.message) == ("fail", "disk", True)
