"""Whose failure it was. claude's exit code and `subtype` do not say: it calls a usage limit a success."""

import re

from army.agents.claude.account import Account
from army.agents.claude.launch import as_typed
from army.agents.claude.stream import Stream
from army.agents.running import cut_short, failed, held
from army.catalogue import Phrase
from army.config.schema import Settings
from army.core.jobs import AgentJob, AgentResult, HoldCause
from army.process.supervise import Exit
from army.text.escape import one_line

_USAGE_LIMIT = re.compile(r"hit your .{0,30}limit|usage limit", re.IGNORECASE)
# The API gives status 400 and `invalid_request_error` for these too, so only its words tell them from a bad request.
# An AWS budget stops spending with a policy that denies.
_SPEND_LIMIT = re.compile(
    r"(?i)\b(usage limits?|spend(ing)? (limit|cap)|extra usage|budget|quota(?! project)|explicit deny)\b"
)
_CLOUD_QUOTA = re.compile(r"\b(quota(?! project)|throttl|too many (requests|tokens))", re.IGNORECASE)
"""A cloud's quota is a rate, and no sum of money."""
_NOT_THIS_MODEL = re.compile(
    r"(?i)access (to )?(the |this )?model|model access is denied|invalid model name|not servable"
    r"|not authorized to perform: bedrock:InvokeModel"
)
"""Gateways and clouds say so with status 400, 401 or 403."""
_NO_CREDIT = re.compile(r"\b(credits?|billing|payment)\b", re.IGNORECASE)
_ACCOUNT = re.compile(r"\b(account|organi[sz]ation|workspace|subscription|credential|API key|terms)\b", re.IGNORECASE)


def classify(
    job: AgentJob, settings: Settings, account: Account, exit: Exit, stream: Stream, stderr: str
) -> AgentResult:
    result = stream.result
    text = result.get("result") or ""
    output = result.get("structured_output")
    # An answer is paid for, so it counts however the process ended after giving it.
    if stream.has_answered and (isinstance(output, dict) if job.schema else text.strip()):
        return AgentResult(ending="done", output=output, text=text)
    if exit.cut and exit.cut != "lingered":
        return cut_short(settings.limits, exit, stream.api_error)
    if stream.has_answered:
        reason = Phrase("agent.no_output" if job.schema else "agent.no_reply")
        return AgentResult(ending="failed", reason=reason, text=text)
    said = one_line(text or " ".join(result.get("errors") or ()) or stderr[-2000:] or f"exit code {exit.code}", 500)
    if "ENOSPC" in said:
        return held("disk", Phrase("agent.disk_full", said=said))
    if stream.model is None:
        return held("machine", Phrase("agent.did_not_start", said=said))
    if result.get("terminal_reason") == "api_error":
        return _api_failure(job, settings, account, stream, said)
    reasons = {
        "error_max_budget_usd": Phrase("agent.budget_spent", budget=job.budget_usd),
        "error_max_turns": Phrase("agent.turns_spent"),
        "error_max_structured_output_retries": Phrase("agent.output_never_fit", said=said),
    }
    return failed(reasons.get(result.get("subtype", ""), Phrase("agent.ended_early", said=said)))


def _api_failure(job: AgentJob, settings: Settings, account: Account, stream: Stream, said: str) -> AgentResult:
    status, road = stream.result.get("api_error_status"), account.road
    # On a cloud, claude puts advice of its own before the API's words. army gives the advice that fits a service.
    said = said.rpartition(" · API Error: ")[2]

    def hold(cause: HoldCause, what: str, cure: str) -> AgentResult:
        remedy = Phrase(f"account.cure.{cure}.{'gateway' if account.skips_cloud_login else road}")
        return held(cause, Phrase(f"account.refused.{what}", said=said, model=job.model, cure=remedy))

    is_limit = stream.rate_limit.get("status") == "rejected" or (road == "anthropic" and _USAGE_LIMIT.search(said))
    if status == 429 and is_limit:
        return held("usage_limit", Phrase("agent.usage_limit", said=said), stream.rate_limit.get("resetsAt"))
    if stream.api_error == "cloud_credential_error":
        return hold("login", "credential", "credential")
    is_cloud = road in ("bedrock", "vertex")
    if (_CLOUD_QUOTA.search(said) and is_cloud) or (status == 429 and not _SPEND_LIMIT.search(said)):
        return hold("api", "throttled", "throttled")
    # The message names the month's end, but the hold is tried again sooner: a person may raise the limit.
    if _SPEND_LIMIT.search(said):
        return hold("api", "spend_limit", "spend_limit")
    if stream.api_error == "billing_error" or status == 402 or _NO_CREDIT.search(said):
        return hold("api", "no_credit", "spend_limit")
    if stream.api_error == "model_not_found" or status == 404 or _NOT_THIS_MODEL.search(said):
        return hold("machine", "model", "model")
    if stream.api_error == "authentication_failed" or status in (401, 403):
        if road == "anthropic" and not account.setup.payers:
            return held("login", Phrase("agent.logged_out", said=said, claude=as_typed(settings)))
        return hold("login", "credential", "credential")
    if status in (400, 413, 422) or stream.api_error in ("invalid_request", "max_output_tokens"):
        if _ACCOUNT.search(said):
            return held("login", Phrase("agent.account_refused", said=said))
        # About this very request, such as a broken image. Holding all work for it would never end.
        return failed(Phrase("agent.request_refused", said=said))
    return held("api", Phrase("agent.api_failed", said=said))
