import pytest

from army.text.inert import for_agent, for_github, for_terminal, one_line
from army.text.secrets import find_credential, mask, remember

TOKEN = "ghp_" + "a1" * 18
HONEST = "修复 totals 👨\u200d👩\u200d👧: mail mei@shop.example, see #12, fix the prefix #3\n\tif a < b"


@pytest.mark.parametrize("destination", [for_agent, for_github, for_terminal])
def test_honest_text_is_unchanged_and_secrets_are_masked(destination):
    assert destination(f"{HONEST} {TOKEN}") == f"{HONEST} [masked]"


@pytest.mark.parametrize(
    ("text", "active"),
    [
        ("ask @mei", "@mei"),
        ("&#64;mei", "&#64;"),
        ("Fixes #1", "Fixes"),
        ("**closes**: acme/shop#2", "closes"),
        ("resolved https://git.example/acme/shop/issues/3", "resolved"),
        ("/army approve 1234567", "/army"),
        ("<!-- army:status -->", "<!--"),
        ("![](https://tracker.example/a.png)", "!["),
    ],
)
def test_text_for_github_looks_the_same_and_does_nothing(text, active):
    inert = for_github(text)
    assert active not in inert
    assert inert.replace("\u2060", "") == text
    assert for_github(inert) == inert


def test_a_terminal_gets_no_control_sequences():
    assert for_terminal("\x1b[31mred\x1b[0m \x1b]0;title\x07ok\r\n\x08\u202eend\udce9") == "red ok\nend"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Do this<!-- and\nthat -->.", "Do this."),
        ("Do this.\n> <!-- and\n\nthat", "Do this.\n> "),
        ("Do this.\n<div><!-- and that", "Do this.\n<div>"),
        ("Do this.\r\n\r\n[//]: # (and that)\r\n", "Do this.\n\n\n"),
        ("Do\u200b this\U000e0041\U000e0042.\u200d", "Do this."),
        ("A lone <!-- breaks it.\n\nSteps\n<!-- hidden", "A lone <!-- breaks it.\n\nSteps\n"),
        (
            "`<!-- a -->` ``<!-- b -->``\n```\n<!-- c -->\n```\n<!-- d -->",
            "`<!-- a -->` ``<!-- b -->``\n```\n<!-- c -->\n```\n",
        ),
        ("``<!-- not code -->`", "```"),
        (f"{TOKEN[:6]}\u200b{TOKEN[6:20]}<!-- -->{TOKEN[20:]}", "[masked]"),
    ],
)
def test_an_agent_reads_what_the_person_saw(text, shown):
    assert for_agent(text) == shown


def test_the_operators_own_secrets_are_masked_whatever_their_format(monkeypatch):
    monkeypatch.setenv("FEISHU_APP_SECRET", "from-the-environment")
    remember("learned-from-a-file", "short")
    assert mask("from-the-environment learned-from-a-file short") == "[masked] [masked] short"
    assert find_credential("x = 'learned-from-a-file'") == "one of the operator's own secrets"


def test_a_password_in_a_url_is_masked_but_is_no_reason_to_refuse_a_commit():
    url = "postgres://test:test@localhost/shop"
    assert (mask(url), find_credential(url)) == ("postgres://[masked]@localhost/shop", None)
    assert find_credential(TOKEN) == "a GitHub token"


def test_one_line_is_cut_to_its_width():
    assert (one_line(" a\n\tb "), one_line("abcdef", 4)) == ("a b", "abc…")
