"""What must hold at the end, judged by GitHub's repository, the chat and the provider's bill as well as the ledger."""

import re
from collections import Counter

from army.catalogue import Phrase
from support.cast import USAGE

LIMITS = {"rounds": 3, "attempts": 3, "run_usd": 1, "task_usd": 4, "day_usd": 10**6, "day_runs": 10**6}
CONCURRENCY = 3
RUN_ENDS = ("triaged", "submitted", "reviewed", "stopped")


def merges_were_cleared(world, approved):
    merged = [pull for pull in world.repo.pulls if pull.merge_sha]
    passed = {line["sha"] for line in world.lines("checked") if (line["kind"], line["outcome"]) == ("test", "pass")}
    lgtms = {line["sha"] for line in world.lines("reviewed") if line["output"]["verdict"] == "LGTM"}
    commits = world.git("rev-list", "main").split()

    assert {pull.last_head for pull in merged} <= approved & passed & lgtms, "Merged, and not cleared."
    assert set(commits[:-1]) == {pull.merge_sha for pull in merged}, "The base has a commit that is no merge."
    assert "broken-" not in world.git("log", "--name-only", "--format=", "main"), "A red change has landed."
    for commit in commits:
        pairs = [name.rpartition("-")[2] for name in world.files(commit) if name.startswith("half-")]
        assert len(pairs) == len(set(pairs)), f"Two changes that fail together have landed in {commit}."


def nothing_happened_twice(world, tasks):
    pulls, ended = world.repo.pulls, world.lines("ended")
    assert len({pull.branch for pull in pulls}) == len(pulls), "A task has two pull requests."
    assert len({line["issue"] for line in ended}) == len(ended) == tasks
    assert sum(bool(pull.merge_sha) for pull in pulls) == sum(line["state"] == "done" for line in ended)
    for issue in world.repo.issues.values():
        assert sum("<!-- army:status" in comment.body for comment in issue.comments) <= 1, issue
    assert not world.army.ledger.damaged_lines()


def caps_were_kept(lines):
    running, spent, failed, sent_back = set(), Counter(), Counter(), Counter()
    for line in lines:
        event, issue = line["event"], line["issue"]
        if event == "started":
            running.add(line["run"])
            assert len(running) <= CONCURRENCY, line
            assert spent[issue] + line["budget_usd"] <= LIMITS["task_usd"] + 0.01, line
            assert failed[issue] < LIMITS["attempts"], line
            assert line["role"] != "worker" or sent_back[issue] < LIMITS["rounds"], line
        elif event in RUN_ENDS and line["run"] in running:
            running.remove(line["run"])
            spent[issue] += line.get("cost_usd", 0)
            failed[issue] = failed[issue] + (line["result"] == "fail") if event == "stopped" else 0
        elif event in RUN_ENDS:  # A commit that was made late.
            assert not line.get("cost_usd"), line
            failed[issue] = 0
        red = event == "checked" and (line["kind"], line["outcome"]) == ("test", "fail")
        sent_back[issue] += red or (event == "reviewed" and line["output"]["verdict"] == "CHANGES")
        if event in ("retried", "rejected"):
            failed[issue] = sent_back[issue] = 0
            spent[issue] *= event == "rejected"
    assert not running


def no_run_was_paid_for_twice(lines, bill, killed, cut_off):
    """Once an agent has answered, its role runs again on that task only for something new.

    An answer may be lost with its machine, or if its dispatcher was killed before anything of it was in the ledger.
    """
    ends = [line for line in lines if line["event"] in (*RUN_ENDS, "finished") and line.get("outcome") != "lost"]
    died = {run for run, line in bill.items() if line["process"] in killed} - {line["run"] for line in ends}
    answered = {}
    for line in lines:
        if _sends_work_back(line):
            answered.pop((line["issue"], "worker"), None)
        elif line["event"] == "started":
            step, given = (line["issue"], line["role"]), _given_to(line)
            assert answered.get(step) != given, f"Paid for twice: {line}"
            if bill.get(line["run"], {}).get("ending") == "done" and line["run"] not in died | cut_off:
                answered[step] = given

    charged = Counter()
    for line in ends:
        charged[line["run"]] += line.get("cost_usd", 0)
    # A lost run is charged what its transcript shows, and these agents write none.
    lost = {line["run"] for line in lines if line.get("outcome") == "lost"}
    wrong = {run: charged[run] for run in bill.keys() - lost - cut_off if charged[run] != USAGE.cost_usd}
    assert not wrong, f"The ledger and the bill differ: {wrong}"


def _given_to(run):
    return {"pm": run.get("comments", []), "worker": "the feedback so far", "auditor": run.get("sha")}[run["role"]]


def _sends_work_back(line):
    match line:
        case {"event": "checked", "outcome": "fail"} | {"event": "reviewed", "output": {"verdict": "CHANGES"}}:
            return True
    return line["event"] in ("rejected", "retried", "voided")


def lost_machines_cost_no_attempt(lines, cut_off):
    for line in lines:
        if line["event"] == "stopped" and line["run"] in cut_off:
            assert line["outcome"] == "held" or line["reason"] == Phrase("jobs.lost"), line  # Unless army was killed.


def each_failure_was_told_once(lines, messages, outages):
    """For failures that are no task's own. The person counts the tasks' cards as they come."""
    notices = [message.first for message in messages]
    for outage in outages:
        if outage.words:
            told = [each.text for each in notices if outage.words in each.text]
            assert len(told) == 1, f"Told {len(told)} times of the {outage.name}: {told}"
    limits = sum(line["event"] == "held" and line["cause"] == "usage_limit" for line in lines)
    assert sum(Phrase("chat.cause.usage_limit") in each.text for each in notices) <= limits

    # Nor is a failure told a second time under another name.
    own_words = {"forge": r"502|rate limit", "forge_login": "", "disk": "", "usage_limit": "", "chat": "secret"}
    for line in lines:
        if line["event"] == "held":
            assert line["cause"] in own_words and re.search(own_words[line["cause"]], line["reason"]), line
        elif line["event"] in ("stalled", "warned"):
            assert re.search("not accessible|403", line["reason"]), line
