"""`army cost`, and the runs that it counts."""

import json
import os
from dataclasses import replace

import pytest
from support.agents import plant
from support.cast import changes, deliver
from support.responses import KEY, MODEL, PRICES

from army.core.events import Started
from army.pipeline import housekeeping
from army.pipeline.runs import run_without_task
from army.reports.daily import priced
from army.reports.runs import runs

OLD = {"ts": "2026-03-01T17:30:00+00:00", "role": "worker", "task": "fix it", "issue": 7, "tokens": 500, "result": "ok"}


def by(report, grouping):
    return {row[grouping]: row for row in report[f"by_{grouping}"]}


@pytest.mark.slow
def test_every_grouping_adds_up_to_what_the_runs_cost(world, run):
    world.worker.will(deliver({"totals.py": "def total(items):\n    return sum(items)\n"}), deliver())
    world.auditor.will(changes())
    world.approve(world.ready())
    run_without_task(world.army, "chat", "pm", lambda job: replace(job, prompt="How is it going?"))

    report = json.loads(run("army", "cost", "--json").stdout)

    assert report["total"] == {
        "runs": 6,
        "tokens": 6 * 4100,
        "cost_usd": 1.5,
        "estimated_usd": 0,
        "unpriced_runs": 0,
        "cache_hit_rate": 0.75,
        "merges": 1,
        "cost_per_merge_usd": 1.5,
    }
    assert {role: row["runs"] for role, row in by(report, "role").items()} == {"pm": 2, "worker": 2, "auditor": 2}
    assert {task: row["cost_usd"] for task, row in by(report, "task").items()} == {"shop#1": 1.25, "(chat)": 0.25}
    assert by(report, "project")["shop"]["cost_per_merge_usd"] == 1.25
    assert by(report, "model")["scripted"]["runs"] == 6
    assert sum(row["cost_usd"] for row in report["by_day"]) == 1.5
    shown = run("army", "cost").stdout
    assert "Merged changes: 1, at $1.50 each" in shown
    assert "Cache hit rate: 75%" in shown
    assert "API-equivalent" not in shown

    world.configure(billing="subscription")
    assert "$1.50 API-equivalent" in run("army", "cost").stdout


ALL_CODEX = dict.fromkeys(("pm", "worker", "auditor"), MODEL)
LABELS = {
    "Codex alone, on a key": (ALL_CODEX, "subscription", "key", False),
    "Codex alone, on a plan": (ALL_CODEX, "api", "plan", True),
    "two subscriptions": ({"auditor": MODEL}, "subscription", "plan", True),
    "a key for the reviewer": ({"auditor": MODEL}, "subscription", "key", False),
    "a key that only a label uses": ({}, "subscription", "key", False),
    "a plan beside Claude's key": ({"auditor": MODEL}, "api", "plan", False),
}


@pytest.mark.parametrize(("models", "billing", "payer", "is_equivalent"), LABELS.values(), ids=LABELS)
def test_a_real_charge_is_never_called_api_equivalent(world, user_home, models, billing, payer, is_equivalent):
    world.configure(models=models, billing=billing, prices=PRICES)
    if payer == "key":
        os.environ["OPENAI_API_KEY"] = KEY
    else:
        del os.environ["OPENAI_BASE_URL"]
        plant(user_home / ".codex/auth.json", json.dumps({"tokens": {"access_token": "the-access-token"}}))

    assert priced(world.army, 1) == "$1.00" + " API-equivalent" * is_equivalent


def test_a_lost_run_is_counted_as_an_estimate(world, run):
    world.army.ledger.append(gone := Started(run="gone", role="pm", model="opus", purpose="briefing"))
    world.army.transcript(gone).parent.mkdir(parents=True)
    world.army.transcript(gone).write_text(
        '{"type": "usage", "id": "1", "model": "claude-opus", "input_tokens": 100000}\n'
    )
    housekeeping.record_lost_runs(world.army)

    assert "Estimated: $0.50 of the cost" in run("army", "cost").stdout
    assert [each.purpose for each in runs(world.army.ledger)] == ["briefing"]


def test_the_original_scripts_lines_are_counted_and_their_cost_is_unknown(run, append):
    append(
        "\ufeff" + json.dumps(OLD) + "\r",
        "",
        OLD | {"issue": "#7", "tokens": "1500"},
        OLD | {"ts": "last week", "role": ["pm"], "issue": "", "tokens": None, "duration_s": "NaN"},
        OLD | {"role": "redline", "result": "deny"},
        '{"ts": "torn',
    )
    os.environ["ARMY_TZ"] = "Asia/Shanghai"

    result = run("army", "cost", "--json")

    report = json.loads(result.stdout)
    assert (report["total"]["runs"], report["total"]["tokens"], report["total"]["cost_usd"]) == (3, 2000, None)
    assert list(by(report, "day")) == ["2026-03-02", "unknown"]
    assert by(report, "task")["#7"]["runs"] == 2
    assert json.loads(result.stderr)["code"] == "ledger_damaged"
    assert "Cost: unknown" in run("army", "cost").stdout
    assert "No agent has run since" in run("army", "cost", "--days", 7).stdout


def test_a_time_that_is_none_is_unknown(run, append):
    append(
        *(OLD | {"ts": time} for time in (1772386200000, -1e18, float("nan"), "n/a", "9999-12-31T23:59:59-12:00", None))
    )

    assert by(json.loads(run("army", "cost", "--json").stdout), "day")["unknown"]["runs"] == 6
    assert "Wrote" in run("army-dashboard").stdout


def test_the_overview_is_short_and_by_lists_all(run, append):
    append(*(OLD | {"issue": number, "role": "\x1b[2Jworker"} for number in range(1, 13)))

    overview, tasks = run("army", "cost").stdout, run("army", "cost", "--by", "task").stdout

    assert "and 2 more: army cost --by task" in overview
    assert "\x1b" not in overview
    assert (tasks.count("#"), "ROLE" in tasks) == (12, False)
