"""Codex in the loop, through the real binary and army's own commands."""

import json
import os
import re
import shutil

import pytest
from support.cast import FIX, REGRESSION, deliver
from support.history import commit, real_fix
from support.responses import KEY, MODEL, PRICES, REPLY_USD

from army.agents.running import write_program
from army.core.forge_types import ELIGIBLE
from army.demo.model import Text
from army.ops import service_env
from army.reports.search import search

ROLES = ("pm", "worker", "auditor")


@pytest.fixture
def codex_alone(make_world, codex_binary, tmp_path):
    """A machine with no claude, where codex is on PATH and a key is all that is set."""
    world = make_world(real=True, codex=ROLES)
    del world.settings["codex"], world.settings["billing"], os.environ["ANTHROPIC_API_KEY"]
    world.configure(claude="no-such-claude")
    others = [each for each in os.get_exec_path() if not shutil.which("claude", path=each)]
    os.environ["PATH"] = os.pathsep.join((str(codex_binary.parent), *others))
    return world


def test_a_task_goes_from_issue_to_merge_on_codex_alone(codex_alone):
    world = codex_alone

    issue = world.ready()
    world.approve(issue)

    assert (world.state(issue), world.read("main", "totals.py")) == ("done", FIX)
    assert [request.role for request in world.responses.requests] == ["pm", "worker", "worker", "auditor"]
    assert world.model.requests == []
    assert world.view(issue).task.record.cost_usd == pytest.approx(4 * REPLY_USD)


@pytest.mark.slow
def test_claude_writes_and_codex_reviews(make_world):
    world = make_world("github", real=True, codex=["auditor"])

    issue = world.ready()
    world.approve(issue)

    assert (world.state(issue), world.read("main", "totals.py")) == ("done", FIX)
    assert {request.role for request in world.model.requests} == {"pm", "worker"}
    [review] = world.responses.requests
    assert (review.role, "+    return sum(items)" in review.prompt) == ("auditor", True)


@pytest.mark.slow
def test_what_codex_did_is_in_the_logs_the_search_and_the_costs(codex_alone):
    world = codex_alone
    world.worker.will(deliver(shell="echo a-needle-in-the-output"))
    issue = world.ready()

    logs = world.command("army", "logs", "shop", issue).stdout
    costs = world.command("army", "cost", "--by", "model").stdout

    assert all(part in logs for part in (f"Started {MODEL}", "> Bash: mkdir", "    a-needle-in", "verdict: LGTM"))
    assert "API-equivalent" not in costs
    assert re.search(r"gpt-5\.5 .*\$0\.04", costs), costs
    assert "a-needle-in" in str(search(world.army, "a-needle-in-the-output"))


@pytest.mark.slow
def test_a_label_picks_codex_and_one_without_a_price_holds_no_other_task(make_world):
    world = make_world(real=True, codex=["auditor"])
    world.configure(limits={"attempts": 1})
    priced, unpriced = (world.open_issue(labels=[ELIGIBLE, f"model:{each}"]) for each in (MODEL, "codex:gpt-next"))

    world.tick()

    assert world.state(priced) == "awaiting-approval"
    assert "`gpt-next` has no price" in world.reason(unpriced)
    assert {request.role for request in world.model.requests} == {"pm"}


@pytest.mark.slow
def test_doctor_the_watchdog_and_the_routines_need_no_claude(codex_alone):
    world = codex_alone
    world.cast.prose.usually = lambda _: Text("A quiet day.")
    world.open_issue()

    doctor = json.loads(world.command("army", "doctor", "--json").stdout)
    watchdog = json.loads(world.command("army-watchdog", "--json").stdout)
    briefing = world.command("army-run-briefing")

    passed = {each["name"]: each["message"] for each in doctor["findings"] if each["status"] == "ok"}
    assert (doctor["ready"], "claude" in str(doctor).lower()) == (True, False), doctor
    assert {"codex", "codex flags", "prices", "api", "login"} <= passed.keys()
    assert "OPENAI_API_KEY pays" in passed["billing"]
    assert (watchdog["healthy"], world.responses.url in str(watchdog)) == (True, True)
    assert briefing.returncode == 0, briefing.stderr
    assert "A quiet day." in "".join(path.read_text() for path in world.home.docs.rglob("*.md"))


UNFIT = {
    "no price": ({"prices": {}}, None, "prices", "has no price"),
    "no credential": ({}, "OPENAI_API_KEY", "billing", "codex login"),
    "no codex": ({"codex": "no-such-codex"}, None, "codex", "settings.codex"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("settings", "unset", "name", "words"), UNFIT.values(), ids=UNFIT)
def test_doctor_names_what_codex_lacks(codex_alone, settings, unset, name, words):
    codex_alone.configure(**settings)
    os.environ.pop(unset or "", None)

    doctor = json.loads(codex_alone.command("army", "doctor", "--json", "--quick").stdout)

    [failure] = [each for each in doctor["findings"] if each["status"] == "fail"]
    assert (failure["name"], words in failure["message"] + failure["fix"]) == (name, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "status", "words"), [(KEY, "ok", "OPENAI_API_KEY pays"), ("", "warn", "not logged in")]
)
def test_doctor_says_who_would_pay_for_a_label(make_world, codex_binary, key, status, words):
    world = make_world(real=True)
    world.configure(codex=str(codex_binary), prices=PRICES)
    os.environ["OPENAI_API_KEY"] = key

    doctor = json.loads(world.command("army", "doctor", "--json", "--quick").stdout)

    _, of_codex = (each for each in doctor["findings"] if each["name"] == "billing")
    assert (doctor["ready"], of_codex["status"], words in of_codex["message"]) == (True, status, True)


def test_army_run_refuses_a_reviewer_without_a_price_before_anything_is_spent(make_world):
    world = make_world(real=True, codex=["auditor"])
    world.configure(prices={})

    refused = world.command("army", "run", "shop", world.open_issue())

    assert (refused.returncode, "`gpt-5.5` has no price" in refused.stderr) == (2, True)
    assert (world.model.requests, world.army.ledger.holds()) == ([], [])


def test_the_services_get_the_key_though_only_a_label_would_use_it(world, user_home):
    os.environ.update(OPENAI_API_KEY=KEY, CODEX_HOME="logins")
    assert "OPENAI_API_KEY" not in service_env.capture(world.army)

    world.configure(prices=PRICES)
    captured = service_env.capture(world.army)

    assert (captured["OPENAI_BASE_URL"], captured["CODEX_HOME"]) == ("http://127.0.0.1:9", os.path.abspath("logins"))
    assert service_env.secrets_among(captured) == {"OPENAI_API_KEY": KEY}


@pytest.mark.slow
def test_doctor_refuses_a_reviewer_that_could_write(codex_alone, tmp_path):
    codex_alone.configure(sandbox=False)
    write_program(tmp_path / "broken/bwrap", "echo No permissions to create a namespace >&2; exit 1")
    os.environ["PATH"] = f"{tmp_path}/broken:{os.environ['PATH']}"

    doctor = codex_alone.command("army", "doctor", "--quick")
    codex_alone.open_issue()
    codex_alone.tick()

    assert (doctor.returncode, "Codex reads files with a shell" in doctor.stdout) == (1, True)
    assert ["No permissions" in hold.reason for hold in codex_alone.army.ledger.holds()] == [True]
    assert codex_alone.lines("triaged") == []


@pytest.mark.slow
def test_an_eval_scores_codex_and_counts_its_cost(codex_alone):
    world = codex_alone
    world.worker.usually = real_fix
    commit(world, "Count refunds", {"totals.py": FIX, "tests/test_refunds.py": REGRESSION})

    report = json.loads(world.command("army", "eval", "shop", "--yes", "--json").stdout)

    assert (report["solved"], report["cost_usd"]) == (1, pytest.approx(4 * REPLY_USD, abs=0.005))


@pytest.mark.slow
def test_pm_starts_codex_with_the_role_and_the_same_account(codex_alone):
    world = codex_alone
    shown = world.command("pm", "debug", "prompt-input", env=os.environ | {"HTTPS_PROXY": "http://127.0.0.1:9"})

    assert "The team's constitution" in shown.stdout, shown.stderr
