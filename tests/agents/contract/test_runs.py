"""How runs go and end."""

import json
import pickle
import subprocess
import sys
import uuid
from dataclasses import replace
from pathlib import Path

import pytest
from support.agents import LOOK, sent
from support.model import (
    bash,
    in_turn,
)
from support.processes import descendants, is_alive
from support.world import eventually

from army.agents.connect import render
from army.demo.model import HttpError, Output, Text

TOKEN = "ghp_" + "a1" * 18


def test_a_finished_run_gives_its_output_its_figures_and_a_transcript(agent):
    (agent.checkout / "config.txt").write_text(f'token = "{TOKEN}"')
    seen_meanwhile = []
    replies = in_turn(bash("cat config.txt"), Output({"status": "done", "summary": f"修好了 {TOKEN}"}))
    agent.model.script = lambda request: seen_meanwhile.append(agent.transcript.read_text()) or replies(request)

    result = agent.run_script("worker")

    assert (result.ending, result.output) == ("done", {"status": "done", "summary": "修好了 [masked]"})
    usage = result.usage
    assert (result.turns, usage.tokens, usage.input_tokens, usage.cached_tokens) == (2, 8200, 8000, 6000)
    assert usage.model == agent.model.requests[0].model
    assert 0 < usage.cost_usd < 0.1
    assert 0 < result.context_percent < 3
    assert "You are under test." in agent.model.requests[0].system
    assert "Bash: cat config.txt" in [each.tool for each in agent.activity]
    assert "Started " in "\n".join(render(seen_meanwhile[1].splitlines()))
    transcript = agent.transcript.read_text()
    assert TOKEN not in transcript
    assert "stream_event" not in {json.loads(line)["type"] for line in transcript.splitlines()}
    assert list(render(transcript.splitlines()))[3:] == [
        "> Bash: cat config.txt",
        '    token = "[masked]"',
        "status: done",
        "summary: 修好了 [masked]",
        "Ended: done.",
    ]
    assert agent.runtime.recorded_usage(agent.transcript) == replace(usage, duration_s=0)
    assert list(agent.transcript.parent.iterdir()) == [agent.transcript]


FAILURES = {
    "prose in place of the output": (Text("It looks fine."), {}, "without its structured output"),
    "output that does not fit": (Output({"decision": "maybe"}), {}, "did not fit its schema"),
    "a spent budget": (LOOK, {"budget_usd": 0.01}, "budget of $0.01"),
    "a request that the API rejects": (HttpError(400, "Bad image", "invalid_request_error"), {}, "Bad image"),
}


@pytest.mark.parametrize(("reply", "job", "words"), FAILURES.values(), ids=FAILURES)
def test_the_runs_own_failure_spends_an_attempt(agent, reply, job, words):
    agent.model.script = in_turn(reply)

    result = agent.run_script("pm", **job)

    assert (result.ending, result.output) == ("failed", None)
    assert words in result.reason


def test_instructions_and_the_prompt_reach_the_model_as_they_are(agent):
    odd = "He said \"'''\" \\n $HOME $(id) 中文 \x1b[0m\x7f\tend"

    assert agent.run("pm", system=f"Rules: {odd}", prompt=f"Task: {odd}").ending == "done"

    [request] = agent.model.requests
    assert (f"Rules: {odd}" in request.system, f"Task: {odd}" in request.prompt) == (True, True)


def test_the_effort_reaches_the_api(agent):
    agent.run("pm", effort="low")

    assert '"effort": "low"' in sent(agent)


def test_a_missing_program_holds_the_machine(agent):
    agent.set(**{agent.runtime.name: "no-such-program"})

    result = agent.run("pm")

    assert (result.ending, result.cause, result.usage.cost_usd) == ("held", "machine", 0)
    assert f"settings.{agent.runtime.name}" in result.reason


def test_a_full_disk_is_a_hold(agent):
    result = agent.run("pm", transcript=Path("/dev/full"))

    assert (result.ending, result.cause) == ("held", "disk")


def test_a_refused_connection_is_a_hold(agent, monkeypatch):
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")

    result = agent.run("pm")

    assert (result.ending, result.cause) == ("held", "api")


@pytest.mark.parametrize("limit", ["run_minutes", "silence_minutes"])
def test_a_hung_run_is_ended(agent, limit):
    agent.set(limits={limit: 0.015})

    result = agent.run("pm", Text("Too late.", delay=120))

    assert result.ending == "failed"
    assert f"limits.{limit}" in result.reason


def test_a_stopped_run_reports_its_cost_keeps_its_work_and_leaves_no_process(agent):
    work, asked = agent.checkout / "work", []

    def is_paused():
        asked.extend([descendants()] if work.exists() and any(each.tokens for each in agent.activity) else [])
        return "paused" if asked else None

    result = agent.run(
        "worker", bash("setsid sleep 100 & trap '' INT TERM; touch work; sleep 100"), should_stop=is_paused
    )

    assert (result.ending, result.reason, result.usage.tokens) == ("stopped", "paused", 4100)
    assert result.usage.cost_usd > 0
    assert work.exists()
    eventually(lambda: not any(map(is_alive, asked[0])), seconds=5)


@pytest.mark.slow
def test_killing_the_runner_kills_the_runtime_and_its_commands(agent, tmp_path):
    agent.model.script = in_turn(bash("touch started; sleep 100"))
    given = (agent.job("worker"), agent.confinement, agent.settings, agent.runtime)
    (tmp_path / "job").write_bytes(pickle.dumps(given))
    start = """import pickle; from army.jobs.worker import Workbench, run_worker
job, confinement, settings, runtime = pickle.load(open("job", "rb"))
run_worker(job, Workbench(job.cwd.parent, confinement, settings), runtime, lambda: None, id)"""

    with subprocess.Popen([sys.executable, "-c", start], cwd=tmp_path) as runner:
        try:
            eventually((agent.checkout / "started").exists)
            started = descendants(runner.pid)
        finally:
            runner.kill()

    assert len(started) > 2
    eventually(lambda: not any(map(is_alive, started)))


def test_a_chat_shows_its_reply_resumes_and_pays_for_each_run_once(agent):
    agent.model.script = in_turn(Text("Two tasks wait."), Text("The older one."))
    chat = {"schema": None, "session": str(uuid.uuid4())}

    first = agent.run_script("pm", prompt="What waits?", **chat)
    streamed = [each.text for each in agent.activity]
    second = agent.run_script("pm", prompt="Which first?", resume=True, **chat)

    assert "Two tasks wait." in streamed
    assert (first.text, second.text) == ("Two tasks wait.", "The older one.")
    assert agent.model.requests[1].role is None
    assert "What waits?" in agent.model.requests[1].prompt
    assert second.usage.cost_usd == pytest.approx(first.usage.cost_usd)
    assert second.usage.tokens == first.usage.tokens == 4100


def test_a_chat_goes_on_when_the_caller_is_wrong_about_its_session(agent):
    agent.model.script = in_turn(Text("First."), Text("Second."))
    chat = {"schema": None, "session": str(uuid.uuid4())}

    assert agent.run_script("pm", resume=True, **chat).text == "First."
    assert agent.run_script("pm", resume=False, **chat).text == "Second."


@pytest.mark.slow
def test_a_command_ends_after_check_minutes_and_the_run_goes_on(agent):
    agent.set(limits={"check_minutes": 0.05})

    result = agent.run("worker", bash("sleep 600"))

    assert (result.ending, agent.results[0].is_error) == ("done", True)
