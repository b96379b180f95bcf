"""Whose failure it was. codex exits 1 for every failure, and 0 for any answer or none."""

import json
import re

from army.agents.codex import output
from army.agents.codex.stream import Stream
from army.agents.running import cut_short, failed, held
from army.catalogue import Phrase
from army.core.errors import ArmyError
from army.core.faults import is_disk_full
from army.core.jobs import AgentJob, AgentResult
from army.core.limits import Limits
from army.process.supervise import Exit
from army.text.escape import one_line
from army.text.secrets import mask_all

_USAGE_LIMIT = re.compile(r"hit your usage limit", re.IGNORECASE)
_NO_MONEY = re.compile(r"status 402|\b(quota|budget|credits?|billing|spend(ing)? (limit|cap))\b", re.IGNORECASE)
_LOGGED_OUT = re.compile(r"status 40[13]|access token|(log|sign) in again", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(r"model\b.*\b(does not exist|not found|not supported)|invalid model", re.IGNORECASE)
_TOO_MUCH = re.compile(r"ran out of room|status 4(13|22)")


def classify(job: AgentJob, limits: Limits, exit: Exit, stream: Stream) -> AgentResult:
    # An answer is paid for, so it counts however the process ended after giving it.
    if stream.has_answered:
        return _answer(job, stream.message)
    if exit.cut and not stream.ending:
        return cut_short(limits, exit, stream.api_error)
    said = stream.ending.get("error", {}).get("message") or stream.stderr.strip() or f"exit code {exit.code}"
    if is_disk_full(Exception(said)):
        return held("disk", Phrase("agent.disk_full", said=one_line(said, 500)))
    if stream.ending:
        return _api_failure(job, stream, said)
    if not stream.has_started:
        return held("machine", Phrase("codex.did_not_start", said=one_line(said, 500)))
    return failed(Phrase("codex.ended_early", said=one_line(said, 500)))


def _answer(job: AgentJob, text: str) -> AgentResult:
    if not job.schema:
        return AgentResult(ending="done", text=text) if text.strip() else failed(Phrase("agent.no_reply"))
    if (found := output.decode(text)) is None:
        return AgentResult(ending="failed", reason=Phrase("agent.no_output"), text=text)
    found = mask_all(found)  # JSON's escapes can hide a secret from the mask.
    try:
        output.validate(job.role, found)
    except ArmyError as error:
        return failed(Phrase("agent.output_never_fit", said=error.message))
    return AgentResult(ending="done", output=found)


def _api_failure(job: AgentJob, stream: Stream, message: str) -> AgentResult:
    # For status 400, and only then, codex passes on the response's body as it is.
    refusal = output.decode(message)
    said = one_line(_words_of(refusal) if refusal else message, 500)
    if _USAGE_LIMIT.search(said):
        resets_at = stream.quota.resets_at if stream.quota and stream.quota.percent >= 100 else None
        return held("usage_limit", Phrase("agent.usage_limit", said=said), resets_at)
    if refusal and job.effort and "reasoning.effort" in message:
        return held("machine", Phrase("codex.unknown_effort", model=job.model, effort=job.effort, said=said))
    if stream.error_code == "model_not_found" or _UNKNOWN_MODEL.search(said):
        return held("machine", Phrase("agent.unknown_model", model=job.model))
    if _NO_MONEY.search(said):
        return held("api", Phrase("agent.spend_limit", said=said))
    if stream.error_code == "unauthorized" or _LOGGED_OUT.search(said):
        return held("login", Phrase("codex.logged_out", said=said))
    if "status 404" in said:
        return held("api", Phrase("codex.no_api", said=said))
    if refusal or _TOO_MUCH.search(said) or stream.error_code.endswith(("_policy", "bad_request", "invalid_prompt")):
        # About this very request. Holding all work for it would never end.
        return failed(Phrase("agent.request_refused", said=said))
    return held("api", Phrase("agent.api_failed", said=said))


def _words_of(refusal: dict[str, object]) -> str:
    match refusal:
        case {"error": {"message": str(text)}} | {"detail": str(text)}:
            return text
    return json.dumps(refusal, ensure_ascii=False)
