"""Who pays for codex, what that costs, and how its account's troubles end a run."""

import base64
import json
import os
import time
import uuid

import pytest
from support.agents import LOOK, plant
from support.model import bash, in_turn
from support.responses import KEY, MODEL

from army.agents.base import NoAccount
from army.agents.codex import account
from army.config.schema import Settings
from army.core.jobs import Quota
from army.demo.model import HttpError, Output

RESET = int(time.time()) + 3600
ACCESS = "the-chatgpt-access-token"
OWNER = {
    "https://api.openai.com/auth": {"chatgpt_user_id": "mei", "chatgpt_account_id": "mei", "chatgpt_plan_type": "plus"}
}
CLAIMS = base64.urlsafe_b64encode(json.dumps(OWNER).encode()).decode().rstrip("=")
CHATGPT = {
    "auth_mode": "chatgpt",
    "tokens": {
        "id_token": f"e30.{CLAIMS}.c2ln",
        "access_token": ACCESS,
        "refresh_token": "the-refresh-token",
        "account_id": "mei",
    },
    "last_refresh": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
}
STORED_KEY = {"auth_mode": "apikey", "OPENAI_API_KEY": "the-stored-key"}
VERDICT = {"verdict": "LGTM", "summary": "Good."}
GATEWAY = "https://gateway.example/v1"

PAYERS = {
    "a key alone": (None, True, "", "subscription", "key"),
    "a login alone": (CHATGPT, False, "", "api", "plan"),
    "both, by default": (CHATGPT, True, "", "subscription", "plan"),
    "both, with billing: api": (CHATGPT, True, "", "api", "key"),
    "both, at a gateway": (CHATGPT, True, GATEWAY, "subscription", "key"),
    "a login at OpenAI's own address": (CHATGPT, False, "https://api.openai.com/v1/", "subscription", "plan"),
    "a login at a gateway": (CHATGPT, False, GATEWAY, "subscription", "login_at_gateway"),
    "a stored key at a gateway": (STORED_KEY, False, GATEWAY, "subscription", "stored key"),
    "an address without its scheme": (None, True, "gateway.example/v1", "api", "bad_address"),
    "nothing": (None, False, "", "api", "no_login"),
    "a file that is no login": (["half"], False, "", "api", "no_login"),
}


@pytest.mark.parametrize(("stored", "has_key", "address", "billing", "payer"), PAYERS.values(), ids=PAYERS)
def test_who_pays(user_home, stored, has_key, address, billing, payer):
    os.environ.update(OPENAI_BASE_URL=address, OPENAI_API_KEY=KEY * has_key)
    if stored:
        plant(user_home / ".codex/auth.json", json.dumps(stored))

    try:
        chosen = account.choose(Settings(billing=billing))
    except NoAccount as error:
        assert error.code == payer
    else:
        assert ("plan" if chosen.is_subscription else "stored key" if chosen.login else "key") == payer


@pytest.fixture
def login(agent, user_home, monkeypatch):
    """A ChatGPT login's file. army sends it only to OpenAI, so codex gets the stand-in's address behind its back."""
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    url = agent.model.url
    agent.set(billing="subscription")
    agent.wrap_codex(
        f"""sed -i -e 's#https://chatgpt.com/backend-api/codex#{url}/v1#' -e '1i chatgpt_base_url = "{url}"' """
        f'"$CODEX_HOME/config.toml"; export CODEX_REFRESH_TOKEN_URL_OVERRIDE={url}/oauth/token'
    )
    return plant(user_home / ".codex/auth.json", json.dumps(CHATGPT))


def quota(percent, window="primary", resets_at=RESET):
    return {f"x-codex-{window}-used-percent": str(percent), f"x-codex-{window}-reset-at": str(resets_at)}


@pytest.mark.slow
def test_a_login_pays_reports_its_quota_and_is_masked(agent, login):
    plant(agent.checkout / "leak", ACCESS)

    result = agent.run("pm", bash("cat leak", headers=quota(40) | quota(85, "secondary", RESET + 9000)))

    assert {request.headers["authorization"] for request in agent.model.requests} == {f"Bearer {ACCESS}"}
    assert (result.ending, result.quota) == ("done", Quota(percent=85, resets_at=RESET + 9000))
    assert (ACCESS in agent.transcript.read_text(), "[masked]" in agent.transcript.read_text()) == (False, True)


@pytest.mark.slow
def test_a_refreshed_login_is_saved_in_the_operators_own_file(agent, login):
    def expired(request):
        return Output(VERDICT) if "refreshed" in request.headers["authorization"] else HttpError(401, "Expired")

    agent.model.script = expired

    result = agent.run_script("auditor")

    assert result.ending == "done", result.reason
    assert json.loads(login.read_text())["tokens"]["refresh_token"] == "refreshed-refresh-token"


@pytest.mark.slow
def test_a_usage_limit_is_held_until_its_reset(agent, login):
    result = agent.run(
        "pm", HttpError(429, "The usage limit has been reached", "usage_limit_reached", headers=quota(100))
    )

    assert (result.ending, result.cause, result.resets_at) == ("held", "usage_limit", RESET)


@pytest.mark.slow
def test_a_key_that_codex_login_stored_is_used(agent, user_home, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    plant(user_home / ".codex/auth.json", json.dumps(STORED_KEY))

    assert agent.run("pm").ending == "done"
    assert agent.model.requests[0].headers["authorization"] == "Bearer the-stored-key"


@pytest.mark.slow
def test_the_key_and_the_address_may_be_in_im_env(agent, user_home):
    plant(user_home / ".army/im.env", "".join(f"{name}={os.environ.pop(name)}\n" for name in agent.model.env))

    assert agent.run("pm").ending == "done"
    assert agent.model.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_login_is_not_sent_to_a_gateway(agent, user_home, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    plant(user_home / ".codex/auth.json", json.dumps(CHATGPT))

    result = agent.run("pm")

    assert (result.ending, result.cause, agent.model.requests) == ("held", "login", [])


ENDINGS = {
    "a wrong key": (HttpError(401, f"Incorrect API key provided: {KEY}"), "login", "codex login"),
    "no credit": (HttpError(429, "You exceeded your current quota", "insufficient_quota"), "api", "spend limit"),
    "a gateway's budget": (HttpError(400, "Budget has been exceeded!", "budget_exceeded"), "api", "spend limit"),
    "a plain rate limit": (HttpError(429, "Slow down", "rate_limit_exceeded"), "api", "429"),
    "an unknown model": (HttpError(404, "No such thing", "model_not_found"), "machine", f"`{MODEL}`"),
    "an effort that the model lacks": (HttpError(400, "Unsupported: reasoning.effort"), "machine", "settings.effort"),
    "an address without the API": (HttpError(404, "Not found"), "api", "ends in /v1"),
    "a full context": (HttpError(400, "Your input is too long", "context_length_exceeded"), None, "refused"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("reply", "cause", "words"), ENDINGS.values(), ids=ENDINGS)
def test_whose_failure_a_refusal_is(agent, reply, cause, words):
    result = agent.run("pm", reply, effort="max")

    assert (result.ending, result.cause, result.usage.cost_usd) == ("held" if cause else "failed", cause, 0)
    assert words in result.reason
    assert KEY not in result.reason + agent.transcript.read_text()


def test_a_model_without_a_price_is_refused_before_any_request(agent):
    result = agent.run("pm", model="codex:gpt-next")

    assert (result.ending, result.cause, agent.model.requests) == ("held", "machine", [])
    assert "prices: {gpt-next: {input:" in result.reason


@pytest.mark.slow
def test_answers_without_a_count_of_tokens_are_not_free_and_not_endless(agent, monkeypatch):
    monkeypatch.setattr("army.agents.codex.run.MAX_TURNS", 3)
    agent.model.usage, agent.model.script = None, in_turn(LOOK)

    result = agent.run_script("pm")

    assert (result.ending, result.usage.cost_usd, "limit of turns" in result.reason) == ("failed", None, True)


@pytest.mark.slow
def test_only_research_can_search_the_web(agent):
    for web in (False, True):
        agent.run("worker", web=web)

    assert ["web_search" in request.tools for request in agent.model.requests] == [False, True]


@pytest.mark.slow
def test_only_a_recent_chat_leaves_its_home_behind(agent, user_home):
    homes, session = user_home / "army/cache/codex", str(uuid.uuid4())
    os.utime(plant(homes / "killed-long-ago/config.toml").parent, (0, 0))

    agent.run("pm")
    agent.run("pm", session=session)

    assert [each.name for each in homes.iterdir()] == [session]
