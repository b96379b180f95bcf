"""Claude's account as `army doctor` tells of it, and as the services get it."""

import json
import os
import ssl
import time

import pytest
from support.github.network import private_certificate
from support.model import SUBSCRIPTION_TOKEN, wrapped
from support.roads import SECRET, Bedrock, Gateway, claude_settings, take_road

from army.agents.connect import runtime_for
from army.config.schema import Settings
from army.ops import service_env
from army.ops.doctor_agents import second_models
from army.ops.watchdog import probe_api

BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": "http://127.0.0.1:9"}
KEY, LOGIN = {"ANTHROPIC_API_KEY": "dummy-key"}, {"CLAUDE_CODE_OAUTH_TOKEN": SUBSCRIPTION_TOKEN}
FINDINGS = {
    "a key": ("api", KEY, {}, "ok", "ANTHROPIC_API_KEY pays for each token, straight to Anthropic"),
    "a cloud beside it": ("api", KEY | BEDROCK, {}, "fail", "more than one account"),
    "another account in the settings": ("api", KEY, {"env": BEDROCK}, "warn", "which army leaves out"),
    "a helper that fails": ("api", {}, {"apiKeyHelper": "echo sealed >&2; false"}, "fail", "failed (sealed)"),
    "a cloud that is not used": ("subscription", LOGIN, {"env": BEDROCK}, "warn", "The subscription pays"),
    "and no login": ("subscription", {}, {"env": BEDROCK}, "fail", "settings.json) is withheld"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("billing", "variables", "settings", "status", "words"), FINDINGS.values(), ids=FINDINGS)
def test_who_pays(claude_binary, monkeypatch, billing, variables, settings, status, words):
    monkeypatch.setattr("army.agents.claude.account.ANTHROPIC", os.environ["ANTHROPIC_BASE_URL"])
    os.environ.update(variables, AWS_EC2_METADATA_DISABLED="true")
    claude_settings(**settings)

    *_, last = runtime_for(Settings(claude=str(claude_binary), billing=billing), "opus").probe()

    assert (last.status, words in last.message) == (status, True), last


@pytest.mark.slow
def test_a_cloud_that_is_chosen_behind_armys_back_is_found(claude_binary, tmp_path):
    os.environ.update(KEY)
    exports = " ".join(f"{name}={value}" for name, value in (BEDROCK | {"AWS_EC2_METADATA_DISABLED": "true"}).items())
    settings = Settings(claude=wrapped(claude_binary, f"export {exports}", tmp_path), billing="api")

    *_, last = runtime_for(settings, "opus").probe()

    assert (last.status, "through `bedrock`" in last.message) == ("fail", True), last


@pytest.mark.slow
@pytest.mark.parametrize("road", [Gateway, Bedrock])
def test_the_services_reach_the_model_by_the_shells_road(make_world, run, systemd, user_home, tmp_path, road):
    world = make_world(real=True)
    run("army", "install-systemd")  # with the key that the road then replaces
    with road(world.cast.script) as service:
        variables = service.variables(tmp_path) | {"ANTHROPIC_CUSTOM_HEADERS": f"X-Team: it's\nX-Pass: {SECRET}"}
        take_road(variables)
        for _ in range(2):
            said = run("army", "install-systemd").output
        for name in variables:
            del os.environ[name]

        found = json.loads(run("army", "doctor", "--json").stdout)["findings"]

    assert [each["status"] for each in found if each["name"] in ("billing", "api", "login")] == ["ok"] * 3
    assert [(each.headers["x-team"], each.headers["x-pass"]) for each in service.requests] == [("it's", SECRET)]
    assert SECRET not in said + "".join(path.read_text() for path in user_home.glob(".config/systemd/user/*.*"))
    assert (user_home / service_env.SECRETS_FILE).read_text().count("X-Pass") == 1


def test_a_credentials_file_is_carried_by_its_full_path(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.environ.update(CLAUDE_CODE_USE_VERTEX="1", GOOGLE_APPLICATION_CREDENTIALS="key.json", AWS_CONFIG_FILE="aws")

    carried = service_env.capture(world.army)

    assert carried["GOOGLE_APPLICATION_CREDENTIALS"] == str(tmp_path / "key.json")
    assert "AWS_CONFIG_FILE" not in carried


@pytest.mark.parametrize("delay", [0, 0.3], ids=["asked at once", "it hangs up before it is asked"])
def test_a_gateway_that_wants_a_clients_certificate_is_up(tmp_path, monkeypatch, delay):
    def late(connection, data, send=ssl.SSLSocket.sendall):
        time.sleep(delay)
        send(connection, data)

    monkeypatch.setattr(ssl.SSLSocket, "sendall", late)
    context, certificate = private_certificate(tmp_path, "localhost")
    context.verify_mode = ssl.CERT_REQUIRED
    with Gateway(None) as gateway:
        variables = {"ANTHROPIC_BASE_URL": gateway.use_tls(context), "NODE_EXTRA_CA_CERTS": str(certificate)}
        claude_settings(env=variables | {"ANTHROPIC_AUTH_TOKEN": gateway.key})

        found = probe_api([runtime_for(Settings(billing="api"), "opus")])

    assert (found.status, gateway.url in found.message) == ("ok", True), found


def test_a_second_model_that_the_same_hold_would_stop_is_pointed_out(world):
    world.configure(fallback_models={"worker": "sonnet", "pm": "codex:gpt-5.5"})

    (found,) = second_models(world.army)

    assert (found.status, "The worker's `sonnet` is never used" in found.message) == ("warn", True)
