"""Which account pays for Claude, from what is set in the environment, `im.env` and Claude's settings."""

import json
import os

import pytest

from army.agents.claude import account
from army.agents.connect import cheaper_models, runtime_for
from army.config.credentials import credential_paths
from army.config.schema import Settings
from army.text import secrets

URL, KEY, TOKEN, HEADERS = (f"ANTHROPIC_{each}" for each in ("BASE_URL", "API_KEY", "AUTH_TOKEN", "CUSTOM_HEADERS"))
BEDROCK, VERTEX = {"CLAUDE_CODE_USE_BEDROCK": "1"}, {"CLAUDE_CODE_USE_VERTEX": "1"}
GATEWAY, OTHER = {URL: "http://127.0.0.1:9/a"}, {URL: "http://127.0.0.1:9/b"}
LOGIN = {"CLAUDE_CODE_OAUTH_TOKEN": "login"}


@pytest.fixture
def set_up(user_home, monkeypatch):
    monkeypatch.setattr(secrets, "_likely", set())
    del os.environ[URL]
    os.environ.pop("NODE_EXTRA_CA_CERTS", None)

    def set_up(shell=(), im_env="", env=None, billing="api", text=None, **settings):
        os.environ.update(shell)
        for name, data in (
            (".army/im.env", im_env),
            (".claude/settings.json", json.dumps({"env": env or {}, **settings}) if text is None else text),
        ):
            (user_home / name).parent.mkdir(exist_ok=True)
            (user_home / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return account.choose(Settings(billing=billing))

    return set_up


CHOSEN = {
    "a key, without what is meant for a cloud": (
        {"shell": {KEY: "k", "AWS_PROFILE": "dev", "ANTHROPIC_DEFAULT_OPUS_MODEL": "x"}},
        "anthropic",
        {KEY: "k"},
    ),
    "a gateway, without the login": ({"shell": GATEWAY | LOGIN | {TOKEN: "t"}}, "gateway", GATEWAY | {TOKEN: "t"}),
    "headers alone get a key that keeps the login back": (
        {"shell": GATEWAY | {HEADERS: "a: b"}},
        "gateway",
        GATEWAY | {HEADERS: "a: b", KEY: "none"},
    ),
    "the address in the settings, the key in the shell": (
        {"shell": {KEY: "k"}, "env": GATEWAY},
        "gateway",
        GATEWAY | {KEY: "k"},
    ),
    "a cloud, without the other's variables or the login": (
        {"shell": BEDROCK | LOGIN | GATEWAY | {"AWS_REGION": "r", "CLOUD_ML_REGION": "x", "GH_TOKEN": "x"}},
        "bedrock",
        BEDROCK | {"AWS_REGION": "r"},
    ),
    "a switch that is off": ({"shell": {"CLAUDE_CODE_USE_BEDROCK": "0", KEY: "k"}}, "anthropic", {KEY: "k"}),
    "im.env as Windows saves it, under the shell": (
        {"shell": {"AWS_REGION": "a"}, "im_env": "\ufeffexport CLAUDE_CODE_USE_BEDROCK=1\r\nAWS_REGION='b'\r\n"},
        "bedrock",
        BEDROCK | {"AWS_REGION": "a"},
    ),
    "the settings over the shell, with a mark and a number": (
        {
            "shell": {"AWS_PROFILE": "dev"},
            "text": '\ufeff{"env": {"CLAUDE_CODE_USE_BEDROCK": 1, "AWS_PROFILE": "claude"}}',
        },
        "bedrock",
        BEDROCK | {"AWS_PROFILE": "claude"},
    ),
    "nothing else from the settings": (
        {"env": VERTEX | {"CLAUDE_CODE_SHELL": "x", "NODE_OPTIONS": "x", "CLAUDE_CODE_GOOGLE_CREDENTIAL_HOSTS": "x"}},
        "vertex",
        VERTEX,
    ),
    "a gateway before a cloud has a key of its own": (
        {"env": VERTEX | {"CLAUDE_CODE_SKIP_VERTEX_AUTH": "true", TOKEN: "t", KEY: ""}},
        "vertex",
        VERTEX | {"CLAUDE_CODE_SKIP_VERTEX_AUTH": "true", TOKEN: "t"},
    ),
    # As released.
    "a subscription ignores them all": (
        {"billing": "subscription", "shell": BEDROCK | LOGIN | {KEY: "k"}, "env": GATEWAY, "apiKeyHelper": "x"},
        "anthropic",
        LOGIN,
    ),
    "a key stays though the settings have a cloud": ({"shell": {KEY: "k"}, "env": BEDROCK}, "anthropic", {KEY: "k"}),
    "and goes to no gateway with another key": (
        {"shell": {KEY: "k"}, "env": GATEWAY, "apiKeyHelper": "x"},
        "anthropic",
        {KEY: "k"},
    ),
    "nor to another gateway": ({"shell": GATEWAY | {KEY: "k"}, "env": OTHER}, "gateway", GATEWAY | {KEY: "k"}),
    "and needs no readable settings": ({"shell": {KEY: "k"}, "text": "{,}"}, "anthropic", {KEY: "k"}),
}


@pytest.mark.parametrize(("given", "road", "variables"), CHOSEN.values(), ids=CHOSEN)
def test_the_account_and_what_claude_is_given(set_up, given, road, variables):
    chosen = set_up(**given).checked()

    assert (chosen.road, chosen.variables, chosen.setup.helpers) == (road, variables, {})


REFUSED = {
    "two clouds": ({"shell": BEDROCK | VERTEX}, "CLAUDE_CODE_USE_BEDROCK, CLAUDE_CODE_USE_VERTEX"),
    "a cloud and a key": ({"shell": {KEY: "k"}, "im_env": "CLAUDE_CODE_USE_VERTEX=1"}, r"im.env\), ANTHROPIC_API_KEY"),
    "a key and a helper": ({"env": {KEY: "k"}, "apiKeyHelper": "x"}, r"apiKeyHelper \(.*settings.json"),
    "another cloud": ({"shell": {"CLAUDE_CODE_USE_FOUNDRY": "1"}}, "FOUNDRY chooses a cloud that army does not"),
    "a gateway without a key": ({"env": GATEWAY}, "would send it your login"),
    "a missing file": ({"shell": VERTEX | {"GOOGLE_APPLICATION_CREDENTIALS": "~/k"}}, "/home/k, which is not a file"),
    "broken settings": ({"text": '{"env": {},}'}, "settings.json cannot be read: .* line 1"),
    "settings of another shape": ({"apiKeyHelper": ["x"]}, "value of the wrong kind"),
    "a broken line": ({"im_env": "ANTHROPIC_API_KEY k"}, "(?i)line 1"),
    "im.env in UTF-16": ({"im_env": "ANTHROPIC_API_KEY=k".encode("utf-16")}, "UTF-8"),
}


@pytest.mark.parametrize(("given", "words"), REFUSED.values(), ids=REFUSED)
def test_a_set_up_that_is_unclear_is_refused(set_up, given, words):
    with pytest.raises(account.NoAccount, match=words):
        set_up(**given).checked()


@pytest.mark.parametrize(
    ("shell", "url"),
    [
        (BEDROCK | {"AWS_REGION": "eu-west-1"}, "https://bedrock-runtime.eu-west-1.amazonaws.com/v1/models"),
        (VERTEX | {"ANTHROPIC_VERTEX_BASE_URL": "http://127.0.0.1:9/v1"}, "http://127.0.0.1:9/v1/models"),
    ],
)
def test_the_watchdog_is_given_the_roads_address(set_up, shell, url):
    set_up(shell)

    assert runtime_for(Settings(billing="api"), "opus").api_url() == url


def test_secrets_are_masked_wherever_they_are_set_and_plain_values_are_not(set_up, tmp_path):
    (file := tmp_path / "aws").write_text("[a]\nregion = eu-central-1\naws_secret_access_key = in/the+file\n")
    headers = "x-provider: anthropic\nx-pass: Bearer in-header\nx-tenant: in-a-long-header"
    set_up(
        BEDROCK | {"AWS_SHARED_CREDENTIALS_FILE": str(file)},
        im_env="AWS_SESSION_TOKEN=in-im-env",
        env={HEADERS: headers, "AWS_SECRET_ACCESS_KEY": "minioadmin"},
    )
    text = "in/the+file in-header in-a-long-header in-im-env minioadmin x-amz-security-token:of-a-role ya29." + "a" * 30

    assert secrets.mask(text).split() == [*["[masked]"] * 5, "x-amz-security-token:[masked]", "[masked]"]
    assert secrets.mask("anthropic eu-central-1") == "anthropic eu-central-1"
    assert secrets.credentials_in("password: minioadmin") == []


def test_a_helpers_script_and_files_are_hidden_but_not_its_interpreter(set_up, user_home):
    for name in ("key.sh", "key file", "team"):
        (user_home / name).write_text("text")
    set_up(apiKeyHelper='/bin/sh ~/key.sh "$HOME/key file" --team=$(cat ~/team)')

    hidden = credential_paths()

    assert {user_home / "key.sh", user_home / "key file", user_home / "team"} <= set(hidden)
    assert [path for path in hidden if not path.is_relative_to(user_home)] == []


def test_so_are_those_of_a_command_in_a_clouds_own_file(set_up, tmp_path):
    script, cache, aws, google = (tmp_path / name for name in ("vault.sh", "token", "aws", "google.json"))
    script.write_text("text")
    aws.write_text(f"[profile a]\r\ncredential_process = {script} a\r\n")
    executable = {"command": f"{script} a", "output_file": str(cache)}
    google.write_text(json.dumps({"credential_source": {"executable": executable}}))

    set_up(env=BEDROCK | {"AWS_CONFIG_FILE": str(aws)})
    assert script in credential_paths()

    set_up(env={"CLAUDE_CODE_USE_VERTEX": "1", "GOOGLE_APPLICATION_CREDENTIALS": str(google)})
    assert {script, cache} <= set(credential_paths())


HINTS = {
    "opus": ("haiku", "sonnet"),
    "claude-sonnet-5-6[1m]": ("haiku",),
    "eu.anthropic.claude-opus-5-5": ("sonnet",),
    "claude-opus-4-1@20250805": ("sonnet",),
    "arn:aws:bedrock:eu-west-1:1:application-inference-profile/abc": (),
    "codex:opus": (),
}


@pytest.mark.parametrize(("model", "cheaper"), HINTS.items())
def test_the_pm_may_choose_only_a_model_that_the_account_is_known_to_have(set_up, model, cheaper):
    set_up(env=BEDROCK | {"ANTHROPIC_DEFAULT_SONNET_MODEL": "eu.anthropic.claude-sonnet-5-6"})

    assert cheaper_models(model) == cheaper
