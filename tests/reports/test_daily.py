"""The briefing and the report."""

import json
import os
import time
from datetime import timedelta

import pytest
from markdown_it import MarkdownIt
from support.cast import ask, changes, deliver
from support.model import outage

from army.attached import messages, team
from army.demo.model import Text
from army.reports.briefing import BRIEFING
from army.reports.daily import deliver as deliver_routine
from army.switch import set_paused
from army.timezone import local_time

HIT = {"role": "redline", "result": "deny", "task": "force-push: it rewrites main", "project": "shop", "issue": 1}


@pytest.fixture
def today():
    """In a zone where it is about noon, so that no test straddles midnight."""
    os.environ["ARMY_TZ"] = f"Etc/GMT{time.gmtime().tm_hour - 12:+d}"
    return local_time(time.time()).date()


def written(world, folder, day):
    return (world.home.docs / folder / f"{day:%Y/%m/%d}.md").read_text()


def section(text, heading):
    return text.split(f"## {heading}\n")[1].split("\n## ")[0].strip()


def test_the_report_has_the_programs_figures_and_the_models_remarks(world, run, append, chat, today):
    world.worker.will(deliver({"totals.py": "def total(items):\n    return sum(items)\n"}), deliver())
    world.auditor.will(changes("No test covers a refund."))
    world.approve(world.ready())
    append(HIT | {"ts": time.time()}, HIT | {"ts": time.time() - 86400})
    world.cast.prose.usually = lambda _: Text("One round was wasted.")

    run("army-run-report")

    text = written(world, "reports", today)
    headline = "Runs: 5 (0 failed). Merged: 1. Sent back: 1. Red-line hits: 1. Cost: $1.25."
    assert text.startswith(f"# Report for {today}\n\n{headline}\n\n> One round was wasted.\n")
    assert "worker: 2 (0 failed), 8,200 tokens" in section(text, "Runs")
    assert "No test covers a refund." in section(text, "Rework")
    assert "shop#1 (deny) force-push: it rewrites main" in section(text, "Red-line hits")
    assert "Per merged change: $1.25" in section(text, "Cost")
    assert headline in world.cast.prose.prompts[0]
    assert (world.lines("started")[-1]["role"], world.lines("started")[-1]["purpose"]) == ("auditor", "report")
    (summary,) = [post for post in map(str, chat.posts) if "Report for" in post]
    assert headline in summary
    assert "One round was wasted." in summary


def test_the_briefing_says_what_was_done_what_is_next_and_what_waits(world, today):
    world.approve(world.ready("Merged one"))
    world.pm.will(ask("Which currency?"))
    world.open_issue("Unclear one")
    world.tick()
    world.open_issue("New one", labels=["auto-eligible", "P0"])
    world.configure(limits={"day_usd": 1.1})
    team.join(world.army, "coder", "worker")
    messages.post(world.army, "coder", "May I drop Python 3.10?", person=False, to="human", question=True)

    path, _ = deliver_routine(world.army, BRIEFING, today + timedelta(1))

    text = path.read_text()
    assert "Done yesterday: 1. Planned today: 1. Waiting for you: 2. Risks: 1." in text
    assert section(text, "Done yesterday") == "- shop#1 Merged one: merged into main\n- Agent runs: 4. Cost: $1.00."
    assert section(text, "Planned today") == "- shop#3 New one (P0, triage, pm): it is new"
    assert "the PM asks: Which currency?" in section(text, "Waiting for you")
    assert "May I drop Python 3.10?" in section(text, "Waiting for you")
    assert "near day_usd or day_runs: $1.00 / $1.10" in section(text, "Risks")


def test_once_a_day(world, run, chat, today):
    run("army-run-briefing")
    first = written(world, "briefings", today)
    world.open_issue()

    again = json.loads(run("army-run-briefing", today, "--json").stdout)

    assert (again["written"], written(world, "briefings", today)) == (False, first)
    assert (len(world.cast.prose.prompts), len(chat.posts)) == (1, 1)


@pytest.mark.parametrize("trouble", ["outage", "no claude", "cap"])
def test_without_a_model_the_facts_still_go_out(make_world, run, append, chat, today, trouble):
    world = make_world(real=True)
    world.cast.prose.usually = lambda _: outage()
    if trouble == "no claude":
        world.configure(claude="/nowhere/claude")
    if trouble == "cap":
        append({"ts": time.time(), "event": "stopped", "run": "r", "role": "pm", "outcome": "done", "cost_usd": 100})

    run("army-run-report")

    text = written(world, "reports", today)
    assert "> No remarks from a model: " in text
    assert "## Rework" in text
    assert any("Red-line hits: 0." in str(post) for post in chat.posts)


def test_the_real_claude_gets_the_role_and_no_way_to_write(make_world, run, today):
    world = make_world(real=True)
    world.configure(language="zh")
    world.cast.prose.usually = lambda _: Text("今天没有要紧的事。")

    run("army-run-briefing")

    (request,) = world.model.requests
    assert "writing the morning briefing" in request.system
    assert sorted(request.tools) == ["Glob", "Grep", "Read"]
    assert "> 今天没有要紧的事。\n\n## 昨日完成\n\n无。" in written(world, "briefings", today)


def test_titles_and_remarks_stay_text(world, run, today):
    title = "<img src=x> ![a](http://x.test/a) *b* `c` &amp; __init__"
    world.open_issue(title)
    world.cast.prose.usually = lambda _: Text("[click](http://x.test)\n<script>x</script>\x1b[2J")

    run("army-run-briefing")

    text = written(world, "briefings", today)
    inline = [child for token in MarkdownIt().parse(text) for child in token.children or ()]
    assert {token.type for token in inline} == {"text", "softbreak"}
    assert any(title in token.content for token in inline)
    assert "\x1b" not in text


def test_a_day_begins_in_army_tz(world, run, append):
    os.environ["ARMY_TZ"] = "Asia/Shanghai"
    append(*({"ts": f"2026-03-01T{hour}:00:00Z", "role": "worker", "result": "fail"} for hour in (15, 16, 17)))

    run("army-run-report", "2026-03-02")

    assert "Runs: 2 (2 failed)" in (world.home.docs / "reports/2026/03/02.md").read_text()


def test_a_late_timer_writes_the_report_that_it_missed(world, run, today):
    late = json.loads(run("army-run-report", "--due", "22:00", "--json").stdout)
    on_time = json.loads(run("army-run-report", "--due", "09:00", "--json").stdout)

    assert (late["date"], on_time["date"]) == (str(today - timedelta(1)), str(today))


def test_nothing_is_written_while_paused_or_for_a_bad_date(world, run, today):
    assert "%Y-%m-%d" in run("army-run-report", "3/2/2026", code=2).stderr
    assert f"today is {today}" in run("army-run-report", today + timedelta(1), code=2).stderr
    set_paused(True)
    assert "paused" in run("army-run-briefing").stdout
    assert (world.home.docs.exists(), world.lines()) == (False, [])
