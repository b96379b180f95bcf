"""Settings, Feishu's refusals, and the commands that send."""

import json
import os
import re

import pytest
from click.testing import CliRunner
from support.cast import changes
from support.feishu import CHAT

from army.chat.base import Card
from army.chat.connect import open_channel, probe
from army.chat.feishu import api
from army.chat.feishu.settings import load_settings
from army.cli import feishu as commands
from army.core.errors import ArmyError, ConfigError, Refused, Unavailable
from army.home import Home
from army.text.secrets import mask

CLEAN = "FEISHU_APP_ID=cli_1\nFEISHU_APP_SECRET=s3cret${HOME}x\nFEISHU_APPROVERS=ou_a,ou_b\n"


def settings_from(content):
    home = Home.from_env()
    home.im_env.parent.mkdir(exist_ok=True)
    home.im_env.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(home)


def send():
    return open_channel(Home.from_env(), "feishu").send(Card(title="Hello"), os.urandom(8).hex())


def failure():
    with pytest.raises(ArmyError) as caught:
        send()
    return caught.value


def run(command, *args, **options):
    return CliRunner().invoke(getattr(commands, command), list(map(str, args)), **options)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "#!/bin/sh\nset -a\n# FEISHU_APP_ID: old\n" + CLEAN.replace("FEISHU", "export FEISHU"),
        CLEAN.replace("=", " = '").replace("\n", "'  # 注释\n"),
        CLEAN.replace(",", "， "),
    ],
)
def test_im_env_as_people_save_it(text):
    settings = settings_from(text)
    assert (settings.app_id, settings.app_secret, settings.approvers) == ("cli_1", "s3cret${HOME}x", {"ou_a", "ou_b"})
    assert mask("it is s3cret${HOME}x") == "it is [masked]"
    os.environ["FEISHU_APP_ID"] = "cli_2"
    assert settings_from(text).app_id == "cli_2"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "Line 1"),
        (CLEAN + "\nFEISHU_CHAT_ID: oc_1\n", "Line 5"),
        (CLEAN + "FEISHU_CHAT_ID＝oc_1\n", "Line 4"),
        (CLEAN + "FEISHU_CHAT_ID=“oc_1”\n", "FEISHU_CHAT_ID holds a space, a typographic quote"),
        (CLEAN + "FEISHU_WEBHOOK=open.example/hook/1\n", "must be a URL"),
        (CLEAN.replace("ou_b", "Mei <ou_b>"), "must be open ids"),
        ("FEISHU_APP_SECRET=s3cret", "FEISHU_APP_ID is not set"),
    ],
)
def test_a_broken_im_env_names_the_cause_and_no_secret(content, said):
    with pytest.raises(ConfigError, match=said) as caught:
        settings_from(content)
    assert "s3cret" not in caught.value.message


def test_a_token_is_reused_until_feishu_rejects_it(feishu):
    send(), send()
    assert len(feishu.tokens) == 1
    feishu.tokens.clear()
    send()
    assert (len(feishu.tokens), len(feishu.messages)) == (1, 3)


@pytest.mark.parametrize(
    ("fault", "error", "calls"),
    [
        ((429, 99991400, {"x-ogw-ratelimit-reset": 0}), None, 2),
        ((400, 230020, {}), None, 2),
        ((500, 2200, {}), None, 2),
        ((429, 99991400, {"x-ogw-ratelimit-reset": 55}), Unavailable, 1),
        ((429, 99991403, {}), Refused, 1),
        ((400, 230002, {}), Refused, 1),
    ],
)
def test_only_what_may_pass_is_tried_again(feishu, fault, error, calls):
    feishu.faults.append(fault)
    if error:
        assert isinstance(failure(), error)
    else:
        assert send() == feishu.messages[0].id
    assert len(feishu.calls) == calls


def test_the_webhook_is_signed_and_its_address_stays_secret(webhook):
    assert api.signature("1700000000", "secret") == "fiWS2+gh28DOydAv7hzONH/mDn9+b1Y4Y5ivXWXy8vA="
    os.environ["FEISHU_SECRET"] = "wrong"
    assert "FEISHU_SECRET" in failure().next
    os.environ["FEISHU_WEBHOOK"] = "http://127.0.0.1:9/hook/private-id"
    assert "private-id" not in str(failure().as_json())


def problems(*, send):
    found = list(probe(Home.from_env(), send=send))
    assert len(found) == 4
    return "\n".join(f"{each.status} {each.message} {each.fix}" for each in found if each.status != "ok")


def test_the_probe_tries_each_part_and_names_the_fix(feishu):
    os.environ.update(feishu.webhook_env)
    assert problems(send=False).startswith("warn Feishu webhook is set (not tried)")
    assert feishu.messages + feishu.posts == []
    assert problems(send=True) == ""
    assert (len(feishu.messages), len(feishu.posts)) == (1, 1)

    feishu.has_bot = False
    assert re.fullmatch("fail Feishu chat: .* Add the bot to the chat.*", problems(send=True))
    feishu.discovery_code = 1000040351
    assert re.match("fail Feishu app: .* set FEISHU_DOMAIN", problems(send=False))
    os.environ.update(FEISHU_APP_SECRET="another-secret", FEISHU_APPROVERS="")
    assert re.match("fail Feishu app: .*FEISHU_APP_SECRET.*\nfail Nobody may tap", problems(send=False))


def test_with_nothing_configured_the_commands_say_what_to_set():
    assert list(probe(Home.from_env(), send=True)) == []
    for command, args in (("bridge", ()), ("send", ("Hi",)), ("notify", ("Hi",)), ("approve_card", ("shop", 1))):
        result = run(command, *args)
        assert (result.exit_code, "next: Set FEISHU_APP_ID" in result.stderr) == (2, True)


def test_feishu_send(feishu, tmp_path):
    card = {"schema": "2.0", "body": {"elements": [{"tag": "markdown", "content": "Mine"}]}}
    (file := tmp_path / "card.json").write_text(json.dumps(card), encoding="utf-8-sig")

    first = run("send", "你好 <at user_id='all'></at>")
    run("send", "--md", "--chat", "oc_other", input="**Done**: [see](https://docs.example)\n")
    run("send", "--card", "--file", file)

    text, markdown, own = feishu.messages
    assert (first.stdout.strip(), text.kind, text.chat) == (text.id, "text", CHAT)
    assert text.text.replace("\u2060", "") == "你好 <at user_id='all'></at>" != text.text
    assert (markdown.chat, markdown.text) == ("oc_other", "**Done**: [see](https://docs.example)")
    assert own.content == card
    for args in (("--card", "{oops"), ("--md", "--card", "x"), ("--file", file, "x"), ("",)):
        assert run("send", *args).exit_code == 2
    feishu.down = True
    assert run("send", "Hi").exit_code == 1


def test_a_secret_in_a_raw_card_is_masked_and_the_card_stays_whole(feishu):
    os.environ["GH_TOKEN"] = secret = 'quoted"secret'
    # Masked as serialised JSON, the first is missed, and the second swallows what lies between two texts.
    texts = [f"It is {secret}", "https://ci.example", "mei@ci"]
    elements = [{"tag": "markdown", "content": text} for text in texts]

    run("send", "--card", json.dumps({"schema": "2.0", "body": {"elements": elements}}, separators=(",", ":")))

    assert feishu.messages[0].text.splitlines() == ["It is [masked]", *texts[1:]]


def test_feishu_notify_prefers_the_webhook(feishu):
    run("notify", "--title", "Backup", "It ran.")
    os.environ.update(feishu.webhook_env)
    run("notify", input="It ran again.\n")
    assert ([each.text for each in feishu.messages], feishu.posts) == (["Backup\nIt ran."], ["It ran again."])


def test_army_approve_card_runs_what_is_due_and_sends_the_card_once(github_world, feishu):
    world = github_world
    world.configure(limits={"rounds": 1})
    world.auditor.will(changes())
    world.open_issue()
    world.tick()
    refused = run("approve_card", "acme/shop", 2)
    assert (refused.exit_code, "The next step is retry" in refused.stderr) == (1, True)

    pushed = world.push("army/issue-1", {"extra.py": "x = 1\n"})
    for _ in range(2):
        assert f"shop#1 at {pushed[:7]}" in run("approve_card", "acme/shop", 2, 1).stdout
    _, card = feishu.messages
    assert card.value("merge")["sha"] == pushed

    assert run("approve_card", "--again", "acme/shop", 2).exit_code == 0
    assert feishu.messages[2].content == card.content
