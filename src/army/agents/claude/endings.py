"""Whose failure it was. claude's exit code and `subtype` do not say: it calls a usage limit a success."""

import re

from army.agents.claude.stream import Stream
from army.core.jobs import AgentJob, AgentResult, HoldCause
from army.core.limits import Limits
from army.process.supervise import Exit
from army.text.escape import one_line

_USAGE_LIMIT = re.compile(r"hit your .{0,30}limit|usage limit", re.IGNORECASE)


def classify(job: AgentJob, limits: Limits, exit: Exit, stream: Stream, stderr: str) -> AgentResult:
    result = stream.result
    text = result.get("result") or ""
    output = result.get("structured_output")
    answered = exit.code == 0 and result.get("is_error") is False
    if answered and (isinstance(output, dict) if job.schema else text.strip()):
        return AgentResult(ending="done", output=output, text=text)
    if exit.cut:
        return _cut_short(limits, exit, stream)
    if answered:
        wanted = "its structured output" if job.schema else "a reply"
        return AgentResult(ending="failed", reason=f"The agent ended without {wanted}.", text=text)
    said = one_line(text or " ".join(result.get("errors") or ()) or stderr[-2000:] or f"exit code {exit.code}", 500)
    if "ENOSPC" in said:
        return held("disk", f"The disk is full: {said}")
    if stream.model is None:
        return held("machine", f"claude could not start: {said}")
    if result.get("terminal_reason") == "api_error":
        return _api_failure(job, stream, said)
    reasons = {
        "error_max_budget_usd": f"The run spent its budget of ${job.budget_usd:.2f}.",
        "error_max_turns": "The run reached its limit of turns.",
        "error_max_structured_output_retries": f"The agent's output did not fit its schema: {said}",
    }
    return _failed(reasons.get(result.get("subtype", ""), f"claude ended early: {said}"))


def held(cause: HoldCause, reason: str, resets_at: float | None = None) -> AgentResult:
    return AgentResult(ending="held", cause=cause, reason=reason, resets_at=resets_at)


def _failed(reason: str) -> AgentResult:
    return AgentResult(ending="failed", reason=reason)


def _cut_short(limits: Limits, exit: Exit, stream: Stream) -> AgentResult:
    if exit.cut == "stopped":
        return AgentResult(ending="stopped", reason=exit.reason)
    if exit.cut == "timeout":
        return _failed(f"The run took longer than {limits.run_minutes:g} minutes (limits.run_minutes).")
    if stream.api_error:
        return held("api", f"The API kept failing ({stream.api_error}) until the run was ended.")
    return _failed(f"The agent was silent for {limits.silence_minutes:g} minutes (limits.silence_minutes).")


def _api_failure(job: AgentJob, stream: Stream, said: str) -> AgentResult:
    status = stream.result.get("api_error_status")
    if status == 429 and (stream.rate_limit.get("status") == "rejected" or _USAGE_LIMIT.search(said)):
        return held("usage_limit", said, stream.rate_limit.get("resetsAt"))
    if stream.api_error == "billing_error" or status == 402:
        return held("api", f"The account is out of credit ({said}). Add credit in the Anthropic Console.")
    if stream.api_error == "authentication_failed" or status in (401, 403):
        return held(
            "login",
            f"claude is not logged in ({said}). Run `claude auth login`, "
            "or set ANTHROPIC_API_KEY together with `billing: api` in projects.yaml.",
        )
    if stream.api_error == "model_not_found" or status == 404:
        return held("machine", f"The API does not know the model `{job.model}`, or the account may not use it.")
    # About this very request, such as a broken image. Holding all work for it would never end.
    if status in (400, 413, 422) or stream.api_error in ("invalid_request", "max_output_tokens"):
        return _failed(f"The API refused the run's request: {said}")
    return held("api", said)
