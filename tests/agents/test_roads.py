"""The real claude through a gateway, Bedrock and Vertex: each way to sign in, and each refusal."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.github.network import Proxy
from support.model import NO_RETRY, SUBSCRIPTION_TOKEN, bash, in_turn
from support.processes import descendants
from support.roads import ROADS, SECRET, Bedrock, Gateway, Vertex, aws_profile, claude_settings, take_road

from army.agents.claude import helpers
from army.demo.model import HttpError, Output, ToolCall
from army.text import secrets

LOOK = ToolCall("Glob", {"pattern": "*"})


@pytest.fixture
def road(agent, tmp_path, user_home, monkeypatch):
    """Sends the agent by this road. `only` gives its variables, in place of the usual ones."""
    monkeypatch.setattr(secrets, "_likely", set())
    login = {"accessToken": SUBSCRIPTION_TOKEN, "expiresAt": 4e12, "scopes": ["user:inference"]}
    (user_home / ".claude").mkdir()
    (user_home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    with ExitStack() as stack:

        def take(name, only=None):
            agent.model = stack.enter_context(ROADS[name](in_turn()))
            take_road(only(agent.model) if only else agent.model.variables(tmp_path))
            return agent.model

        yield take
    assert SUBSCRIPTION_TOKEN not in str([request.headers for request in agent.model.requests])
    assert SECRET not in agent.transcript.read_text()


def address(gateway):
    return {"ANTHROPIC_BASE_URL": gateway.url}


EXPORTED = {"AccessKeyId": Bedrock.KEY_ID, "SecretAccessKey": Bedrock.SECRET_KEY, "SessionToken": Bedrock.SESSION}
SIGN_INS = {
    "a key": ("gateway", {"ANTHROPIC_API_KEY": Gateway.key}, {}),
    "headers alone": ("gateway", {"ANTHROPIC_CUSTOM_HEADERS": f"X-Team: a\nX-Gateway-Pass: {Gateway.key}"}, {}),
    "a Bedrock key": ("bedrock", {"AWS_BEARER_TOKEN_BEDROCK": Bedrock.API_KEY}, {}),
    "exported keys": ("bedrock", {}, {"awsCredentialExport": f"echo '{json.dumps({'Credentials': EXPORTED})}'"}),
    "a gateway before Bedrock": (
        "bedrock",
        {"CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1", "ANTHROPIC_AUTH_TOKEN": Bedrock.API_KEY},
        {},
    ),
    "a gateway before Vertex": (
        "vertex",
        {"CLAUDE_CODE_SKIP_VERTEX_AUTH": "1", "ANTHROPIC_AUTH_TOKEN": Vertex.TOKEN},
        {},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "variables", "settings"), SIGN_INS.values(), ids=SIGN_INS)
def test_each_way_to_sign_in(agent, road, name, variables, settings):
    road(name, lambda model: (address(model) if name == "gateway" else model.place) | variables)
    claude_settings(**settings)

    result = agent.run("pm", prompt=f"Is it {Gateway.key if name == 'gateway' else ''}?")

    assert (result.ending, result.usage.cost_usd > 0) == ("done", True)


@pytest.mark.slow
def test_the_refresh_command_renews_a_profile(agent, road, tmp_path):
    aws_profile(tmp_path / "fresh")
    road("bedrock", lambda model: model.place | {"AWS_PROFILE": "claude"})
    claude_settings(awsAuthRefresh=f"mkdir -p .aws && cp {tmp_path}/fresh .aws/credentials")

    assert agent.run("pm").ending == "done"


@pytest.mark.slow
def test_a_profiles_process_runs_outside_the_checkout_with_the_operators_variables(agent, road, user_home):
    road("bedrock", lambda model: model.place | {"AWS_PROFILE": "vault", "VAULT_FILE": "keys"})
    (user_home / ".aws").mkdir()
    (user_home / ".aws/config").write_text("[profile vault]\r\ncredential_process = sh vault.sh\r\n")
    (user_home / "vault.sh").write_text('cat "$VAULT_FILE"')
    (user_home / "keys").write_text(json.dumps({"Version": 1, **EXPORTED}))
    (agent.checkout / "vault.sh").write_text("touch ran")

    result = agent.run("pm", Output({"decision": "ask", "summary": Bedrock.SECRET_KEY}))

    assert (result.output["summary"], (agent.checkout / "ran").exists()) == ("[masked]", False)


@pytest.mark.slow
def test_a_google_executable_runs_outside_the_checkout_and_is_told_its_audience(agent, road, user_home, tmp_path):
    road("vertex")
    os.environ["GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES"] = "1"
    credential = json.loads((file := tmp_path / "google.json").read_text())
    file.write_text(json.dumps(credential | {"credential_source": {"executable": {"command": "/bin/sh vault.sh"}}}))
    answer = {"version": 1, "success": True, "token_type": credential["subject_token_type"], "id_token": Vertex.SUBJECT}
    (user_home / "vault.sh").write_text(f"echo $GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE > told; echo '{json.dumps(answer)}'")
    (agent.checkout / "vault.sh").write_text("touch ran")

    result = agent.run("pm", Output({"decision": "ask", "summary": Vertex.SUBJECT}))

    assert not (agent.checkout / "ran").exists()
    assert (result.output["summary"], (user_home / "told").read_text().strip()) == ("[masked]", credential["audience"])


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "grant"), [("service_account", "jwt-bearer"), ("authorized_user", "refresh_token")])
def test_a_service_accounts_key_and_a_gcloud_login(agent, road, tmp_path, kind, grant):
    """Google's library has the address for their tokens built in, so a proxy takes that name to the stand-in."""
    vertex = road("vertex")
    key = subprocess.run(["openssl", "genrsa", "2048"], capture_output=True, text=True, check=True).stdout
    of_a_service = {"client_email": "army@acme-models.iam.gserviceaccount.com", "private_key": key}
    of_a_person = {"client_id": "gcloud", "client_secret": f"{SECRET}-client", "refresh_token": f"{SECRET}-refresh"}
    fields, secret = (of_a_service, key) if kind == "service_account" else (of_a_person, f"{SECRET}-refresh")
    (tmp_path / "google.json").write_text(json.dumps({"type": kind, **fields}))
    hosts = ("oauth2.googleapis.com:443", "www.googleapis.com:443")

    with Proxy(dict.fromkeys(hosts, int(vertex.url.rpartition(":")[2]))) as proxy:
        os.environ.update(HTTPS_PROXY=proxy.url, NO_PROXY="127.0.0.1")
        result = agent.run("pm", Output({"decision": "ask", "summary": secret}))

    assert (result.ending, vertex.grants[0].endswith(grant)) == ("done", True), result.reason
    assert result.output["summary"].startswith("[masked]")


@pytest.mark.slow
def test_the_settings_give_the_accounts_own_model_names(agent, road):
    arn = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/"
    model = road("bedrock")
    claude_settings(env={"ANTHROPIC_DEFAULT_SONNET_MODEL": f"{arn}a"}, modelOverrides={"claude-opus-5-5": f"{arn}b"})

    for name in ("sonnet", "claude-opus-5-5"):
        agent.run("pm", model=name)

    assert [request.model for request in model.requests] == [f"{arn}a", f"{arn}b"]


def test_the_helper_runs_outside_the_checkout_and_again_when_its_key_has_expired(agent, road, user_home):
    gateway = road("gateway", address)
    (user_home / "key").write_text(gateway.key)
    (user_home / "vault.py").write_text("import os; print(open(os.environ['VAULT_FILE']).read())")
    claude_settings(apiKeyHelper=f"{sys.executable} -B -m vault", env={"VAULT_FILE": "key"})
    os.environ["CLAUDE_CODE_MAX_RETRIES"] = "1"
    replies = in_turn(
        bash('echo \'open("ran", "w")\' > vault.py; env'),
        Output({"status": "done", "summary": f"{SECRET}-renewed"}),
    )

    def rotating(request):
        (user_home / "key").write_text(f"{SECRET}-renewed")
        gateway.key = f"{SECRET}-renewed"
        return replies(request)

    gateway.script = rotating
    result = agent.run_script("worker")

    assert result.output == {"status": "done", "summary": "[masked]"}
    assert [request.headers["x-api-key"] for request in gateway.requests] == [Gateway.key, gateway.key]
    assert not (agent.checkout / "ran").exists()
    assert "PATH=" in agent.results[0].text and "VAULT" not in agent.results[0].text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "words"),
    [("echo sealed >&2; exit 2", "failed (sealed)"), ("sleep 600", "did not finish in 0.2 seconds")],
)
def test_a_helper_that_fails_is_a_hold(agent, road, monkeypatch, command, words):
    if "sleep" in command:
        monkeypatch.setattr(helpers, "PATIENCE_SECONDS", 0.2)
    road("gateway", address)
    claude_settings(apiKeyHelper=command)

    result = agent.run("pm")

    assert (result.cause, words in result.reason) == ("login", True), result.reason
    assert "sleep" not in descendants().values()


@pytest.mark.slow
def test_a_stop_does_not_wait_for_a_helper(agent, road, user_home):
    road("gateway", address)
    claude_settings(apiKeyHelper="touch asked; sleep 600")

    result = agent.run("pm", should_stop=lambda: "paused" if (user_home / "asked").exists() else None)

    assert (result.ending, "sleep" in descendants().values()) == ("stopped", False)


def error(status, message, kind):
    return HttpError(status, message, kind, headers=NO_RETRY)


DENIED = (
    "User: arn:aws:iam::1:user/a is not authorized to perform: bedrock:InvokeModelWithResponseStream on resource: x"
)
REFUSALS = {
    "gateway": [
        (error(401, f"Expired Key. Received API Key = {Gateway.key}", "expired_key"), "login", "new key from whoever"),
        (error(429, "Rate limit exceeded for api_key", "rate_limit"), "api", "for a higher rate limit"),
        (error(429, "Budget has been exceeded! Max budget: 5", "budget_exceeded"), "api", "raise the key's budget"),
        (error(401, "key not allowed to access model", "key_model_access_denied"), "machine", "gateway's own name"),
    ],
    "bedrock": [
        (error(403, "The security token included in the request is expired", "ExpiredTokenException"), "login", "sso"),
        (error(429, "Too many tokens, please wait.", "ThrottlingException"), "api", "Service Quotas"),
        (error(400, "It exceeds the service quota.", "ServiceQuotaExceededException"), "api", "Service Quotas"),
        (error(403, f"{DENIED} with an explicit deny in a policy", "AccessDeniedException"), "api", "AWS Budgets"),
        (error(403, f"{DENIED} because no policy allows it", "AccessDeniedException"), "machine", "allow it in IAM"),
        (error(403, "You don't have access to the model.", "AccessDeniedException"), "machine", "Bedrock console"),
        (error(400, "The provided model identifier is invalid.", "ValidationException"), "machine", "`sonnet`"),
    ],
    "vertex": [
        (error(403, "The API requires a quota project, which is not set.", "PERMISSION_DENIED"), "login", "User"),
        (error(401, "Request had invalid authentication credentials.", "UNAUTHENTICATED"), "login", "gcloud auth"),
        (error(429, "Quota exceeded for aiplatform.googleapis.com.", "RESOURCE_EXHAUSTED"), "api", "Vertex AI's quota"),
        (error(403, "This API method requires billing to be enabled.", "PERMISSION_DENIED"), "api", "Enable billing"),
        (error(400, "Publisher Model is not servable in region us-east5.", "FAILED_PRECONDITION"), "machine", "Garden"),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reply", "cause", "cure"),
    [pytest.param(name, *row, id=f"{name}-{row[2]}") for name, rows in REFUSALS.items() for row in rows],
)
def test_a_roads_refusal_is_a_hold_with_its_cure(agent, road, name, reply, cause, cure):
    road(name)

    result = agent.run("pm", reply)

    assert (result.ending, result.cause, cure in result.reason) == ("held", cause, True), result.reason
    assert SECRET not in result.reason and "claude auth login" not in result.reason


@pytest.mark.slow
@pytest.mark.parametrize(("name", "cure"), [("bedrock", "aws sso login"), ("vertex", "gcloud auth")])
def test_a_clouds_credential_that_cannot_be_loaded_is_a_hold(agent, road, tmp_path, name, cure):
    road(name, (lambda model: model.place) if name == "bedrock" else None)
    (tmp_path / "identity").write_text("stale")

    result = agent.run("pm")

    assert (result.cause, cure in result.reason, agent.model.requests) == ("login", True, [])


MODELS = {
    "eu.anthropic.claude-sonnet-4-5-20250929-v1:0": "bedrock",
    "eu.anthropic.claude-3-5-haiku-20241022-v1:0": "bedrock",
    "claude-opus-4-1@20250805": "vertex",
}


@pytest.mark.slow
@pytest.mark.parametrize(("model", "name"), MODELS.items())
def test_a_killed_run_would_cost_what_claude_says(agent, road, model, name):
    road(name)
    result = agent.run("pm", LOOK, model=model)
    lines = agent.transcript.read_text().splitlines(keepends=True)
    agent.transcript.write_text("".join(line for line in lines if json.loads(line)["type"] != "result"))

    estimate = agent.runtime.recorded_usage(agent.transcript)

    assert {request.model for request in agent.model.requests} == {model}
    assert (estimate.tokens, estimate.cost_usd) == (8200, pytest.approx(result.usage.cost_usd))


@pytest.mark.slow
def test_the_file_tools_cannot_read_a_credential_in_a_folder_that_they_are_shown(agent, road, tmp_path):
    folder = tmp_path / "project"
    road("bedrock", lambda model: model.place | aws_profile(folder / "keys"))
    (folder / "notes").write_text("aws_notes")

    search = ToolCall("Grep", {"pattern": "aws_", "path": str(folder), "output_mode": "content"})
    agent.run("pm", ToolCall("Read", {"file_path": str(folder / "keys")}), search, read_dirs=(folder,))

    assert (agent.results[0].is_error, "aws_notes" in agent.results[1].text) == (True, True)
    assert SECRET not in str(agent.results)
