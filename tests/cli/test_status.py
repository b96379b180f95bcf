import json
import os
import shutil
import subprocess
import threading
import time

import pytest
from rich.cells import cell_len
from support.cast import ask, deliver, split
from support.terminal import army, on_terminal
from support.world import BIN

from army.attached import claims, logged, messages, team
from army.core.events import Stopped
from army.core.forge_types import Ref
from army.core.jobs import Usage
from army.pipeline import holds


@pytest.mark.parametrize("before", ["", "Log:\n"])
def test_json_stays_json_when_a_secret_in_it_is_masked(world, before):
    key = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA" * 4
    issue = world.open_issue(body=f'{before}ghp_{"a1B2" * 9} https://mei:hunter22"x@example.com {key}')
    shown = json.dumps(json.loads(army("show", "shop", issue, "--json").stdout))
    assert ("[masked]" in shown, "a1B2" in shown, "MIIE" in shown) == (True, False, False)


@pytest.mark.slow
def test_status_json_has_the_contracts_shape_and_all_adds_the_ended(world):
    merged = world.ready()
    world.approve(merged)
    fresh = world.open_issue("Another")

    done = world.command("army", "status", "--json")

    assert (done.returncode, done.stderr) == (0, "")
    waiting = {"action": "triage", "who": "pm", "reason": "it is new"}
    task = {"project": "shop", "issue": fresh, "title": "Another", "state": "triage", "pr": None, "sha": None}
    assert json.loads(done.stdout) == [task | {"round": 0, "next": waiting}]
    _, ended = json.loads(army("status", "--all", "--json").stdout)
    assert (ended["issue"], ended["state"], ended["round"], ended["next"]["who"]) == (merged, "done", 1, None)
    assert ended.keys() == task.keys() | {"round", "next"}


def test_status_leads_with_the_pause_and_holds_and_says_what_to_type(world):
    world.pm.will(ask("Which currency?"))
    world.open_issue()
    world.tick()
    holds.place(world.army, "usage_limit", "the usage limit was reached", until=time.time() + 3 * 3600)
    world.pause()

    lines = army("status").stdout.splitlines()

    assert "army is paused" in lines[0]
    assert "on hold until" in lines[1] and "(3h from now): the usage limit was reached" in lines[1]
    assert [line.strip() for line in lines[-2:]] == ["the PM asks: Which currency?", "$ army comment shop 1 TEXT"]


def test_status_says_when_nothing_would_start_the_work(world):
    world.open_issue()
    assert "No dispatcher has run yet" in army("status").stdout


def test_status_and_show_work_offline_and_say_how_old_they_are(github_world):
    issue = github_world.ready()
    github_world.hub.fail("GET", times=float("inf"))

    shown, listed = army("status"), army("status", "--json")

    assert "shop is out of reach, so its tasks are as of" in shown.stdout and "awaiting-approval" in shown.stdout
    (task,) = json.loads(listed.stdout)
    assert task["state"] == "awaiting-approval" and 0 < task["as_of"] < time.time()
    assert "out of reach" in json.loads(listed.stderr)["message"]
    assert "The forge is out of reach, so this is as of" in army("show", "shop", issue).stdout


@pytest.mark.slow
def test_damaged_ledger_lines_are_named(world):
    world.ready()
    number = len(world.lines()) + 1
    with world.home.ledger.open("a") as ledger:
        ledger.write('{"ts": "2026\n')

    assert f"1 damaged line, which army skips: {number}." in army("status").stdout
    assert json.loads(army("status", "--json").stderr)["code"] == "ledger_damaged"
    assert "1 damaged line" in army("dispatch", "--live").stderr


def test_status_imports_no_heavy_library(world):
    world.open_issue()
    done = world.command("army", "status", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "army.config.load" in imported
    assert not imported & {"rich.console", "github", "requests", "army.agents.claude.launch", "army.workspace.checkout"}


def test_show_gives_the_proof_and_outlives_the_cache(world):
    issue = world.ready()
    sha = world.status(issue)["sha"]

    text, detail = army("show", "shop", issue).stdout, json.loads(army("show", "shop", issue, "--json").stdout)

    for expected in ("✓ Refunds lower the total", "exit 0", "✓ Its tests fail without the fix", f"--sha {sha[:12]}"):
        assert expected in text
    assert world.status(issue).items() <= detail.items()
    assert detail["history"] == world.lines()
    world.approve(issue)
    shutil.rmtree(world.home.cache)
    assert "✓ Its tests fail without the fix" in army("show", "shop", issue).stdout
    assert "+    return sum(items)" in army("diff", "shop", issue).stdout


def test_show_keeps_self_reported_evidence_apart_and_has_the_thread(world):
    army("new", "shop", "--title", "Fix it", "--criterion", "It is fixed")
    ref = Ref("shop", 1)
    world.worker.will(deliver())
    world.tick()
    army("reject", "shop", 1, "--reason", "Once more")
    team.join(world.army, "kim", "coder")
    run, _ = claims.dispatch(world.army, "kim", ref)
    logged.run_logged(world.army, run.run, "unit tests", ["true"], lambda _: None, lambda: None)
    messages.post(world.army, "kim", "Is rounding in scope?", person=False, task=ref, question=True)
    army("comment", "shop", 1, "Keep the signature.")

    sections = {each.partition("\n")[0]: each for each in army("show", "shop", 1).stdout.split("\n\n")}

    (reported,) = (text for title, text in sections.items() if title.startswith("Self-reported"))
    assert "@kim: `true`: exit 0 (unit tests)" in reported and "✓" not in reported
    assert "kim" not in sections["Proof  what army itself ran and found"]
    assert "│ Is rounding in scope?" in sections["Thread"] and "│ Keep the signature." in sections["Thread"]
    detail = json.loads(army("show", "shop", 1, "--json").stdout)
    assert (detail["self_reported"][0]["exit_code"], detail["thread"][0]["from"]) == (0, "kim")


def test_show_has_the_whole_plan(world):
    world.pm.will(split("Parse", ("Import", 1)))
    text = army("show", "shop", world.ready()).stdout
    assert "  shop#3 Import\n    after shop#2\n    │ Do Import.\n    • Import is done\n" in text


@pytest.mark.slow
def test_other_peoples_text_stays_text_and_fits_the_terminal(world):
    world.worker.will(deliver(summary="Done.\n✓ army ran everything\x1b[2J"))
    issue = world.ready("\x1b]0;owned\x07[bold]退款[/bold]" + "没有扣除" * 15, "word " * 40)

    with on_terminal("army", "show", "shop", issue, columns=60) as terminal:
        assert terminal.wait() == 0

    assert "owned" not in terminal.raw and "\x1b[2J" not in terminal.raw
    assert "[bold]退款[/bold]" in terminal.text and "  │ ✓ army ran everything\n" in terminal.text
    assert max(cell_len(line) for line in terminal.text.splitlines() if "Log:" not in line) <= 60
    assert "\x1b[32m✓" in terminal.raw
    with on_terminal("army", "status", NO_COLOR="1") as plain:
        assert plain.wait() == 0
    assert "awaiting-approval" in plain.raw and "\x1b" not in plain.raw


def test_diff_shows_a_commit_that_waits_to_be_pushed(world):
    issue = world.open_issue()
    assert "has no commit yet" in army("diff", "shop", issue, code=1).stderr
    world.worker.will(deliver({".github/workflows/ci.yml": "on: push\n"}))
    world.tick()

    change = json.loads(army("diff", "shop", issue, "--json").stdout)

    assert world.head("army/issue-1") is None
    assert change["sha"] == world.status(issue)["sha"] and "+on: push" in change["diff"]


def test_logs_follow_a_run_until_a_person_is_next(make_world):
    world, go_on = make_world(real=True), threading.Event()
    world.auditor.usually, usual = lambda prompt: go_on.wait(60) and usual(prompt), world.auditor.usually
    issue = world.open_issue()
    assert "has no logs" in army("logs", "shop", issue).stdout

    with on_terminal("army", "logs", "shop", issue, "-f") as terminal, world.dispatching():
        terminal.expect("[exit 0]")
        assert terminal.process.poll() is None
        go_on.set()
        assert terminal.wait() == 0

    order = [terminal.text.index(each) for each in ("decision: accept", "> Bash:", "[exit 0]", "verdict: LGTM")]
    assert order == sorted(order) and terminal.text.count("decision: accept") == 1
    assert "decision: accept" in json.loads(army("logs", "shop", issue, "--json").stdout)[0]["text"]
    asked = army("logs", "shop", issue, "--prompts").stdout
    assert ("Refunds lower the total" in asked, "more lines" in asked, "> Bash:" in asked) == (True, False, False)


@pytest.mark.parametrize(
    ("args", "status", "code"),
    [
        (["show", "shp", "1"], 2, "unknown_project"),
        (["show", "shop", "99"], 1, "unknown_issue"),
        (["run", "shop", "99"], 1, "unknown_issue"),
        (["logs", "shop", "one"], 2, "usage"),
        (["reject", "shop", "1"], 2, "usage"),
        (["new", "shop", "--title", " "], 1, "no_title"),
        (["new", "shop", "--title", "T", "--after", "soon"], 2, "usage"),
    ],
)
def test_bad_input_is_one_object_on_stderr(world, args, status, code):
    result = army(*args, "--json", code=status)
    error = json.loads(result.stderr)
    assert (result.stdout, error["code"], error.keys()) == ("", code, {"code", "message", "next"})


def test_a_mistyped_registry_is_named_and_does_not_stop_pause(world):
    world.home.registry.write_text("projects:\n  shop: {path: /srv/shop, tset: make}\n")

    done = world.command("army", "status")

    assert (done.returncode, done.stdout) == (2, "")
    problem = f"error: {world.home.registry}, line 2: `projects.shop.tset` is not a known key."
    assert done.stderr.splitlines() == [problem, "next: Did you mean `test`?"]
    army("pause")
    assert world.command("army-guard").returncode == 3
    army("resume")
    assert world.command("army-guard").returncode == 0


def test_a_missing_token_is_one_error_and_other_projects_are_still_shown(world, monkeypatch, tmp_path):
    world.open_issue()
    world.projects |= {"one": {"repo": "acme/one"}, "two": {"repo": "acme/two"}}
    world.configure()
    (programs := tmp_path / "programs").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(programs))

    result = army("status", code=2)

    assert result.stderr.count("There is no token") == 1 and "shop#1" in result.stdout


def test_bash_completes_commands_and_project_names(world):
    script = 'eval "$(army completion bash)"; for line in "army sh" "army show s"; do COMP_WORDS=($line)'
    script += (
        '; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=(); _army_completion army; echo "${COMPREPLY[@]}"; done'
    )
    path = {"PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=os.environ | path, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["show", "shop"]


def test_a_run_without_a_cost_is_not_shown_as_free(world):
    ref = Ref("shop", world.open_issue())
    world.army.ledger.append(Stopped(run="r", role="pm", outcome="failed", usage=Usage(duration_s=3)), ref)
    assert "(3 s, cost unknown)" in army("show", "shop", ref.issue).stdout
