import pytest

from army.text.escape import for_agent, for_github, for_terminal, one_line
from army.text.secrets import credentials_in, mask, remember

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
        ("Tidy [skip ci]", "[skip ci]"),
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
        (" ```\ncode\n```\n<!-- after an indented fence -->", " ```\ncode\n```\n"),
        ("\u200b```\n<!-- no fence was drawn -->", "```\n"),
        ("```\r```\n<!-- the fence was closed -->", "```\n```\n"),
        ("[Bug]: crash (Linux)", "[Bug]: crash (Linux)"),
        ("[//]: # (and that)", ""),
        ("<div>\n`<!-- no code in HTML -->`", "<div>\n``"),
        ("- item\n  ```\n  <!-- code -->\n  ```", "- item\n  ```\n  <!-- code -->\n  ```"),
        ("See [a].\n\n[a]: /shown\n[b]: /x 'and\nthat'\n[a]: /again", "See [a].\n\n[a]: /shown\n\n\n"),
        (f"{TOKEN[:6]}\u200b{TOKEN[6:20]}<!-- -->{TOKEN[20:]}", "[masked]"),
    ],
)
def test_an_agent_reads_what_the_person_saw(text, shown):
    assert for_agent(text) == shown


def test_the_operators_own_secrets_are_masked_whatever_their_format(monkeypatch):
    monkeypatch.setenv("FEISHU_APP_SECRET", "from-the-environment")
    remember("learned-from-a-file", "short")
    assert mask("from-the-environment learned-from-a-file short") == "[masked] [masked] short"
    assert credentials_in("x = 'learned-from-a-file'") == [("one of the operator's own secrets", "learned-from-a-file")]


@pytest.mark.parametrize("line", ["FEISHU_APP_SECRET={}\n", "\ufeffexport FEISHU_SECRET = '{}' # ours\r\n"])
def test_the_secrets_in_im_env_are_known_without_anyone_loading_it(user_home, line):
    (user_home / ".army").mkdir()
    (user_home / ".army/im.env").write_text(line.format("from-im-env") + "FEISHU_CHAT_ID=oc_12345678", encoding="utf-8")
    assert mask("from-im-env oc_12345678") == "[masked] oc_12345678"


@pytest.mark.parametrize("before", ["TOKEN_", "line\\n", "="])
def test_a_token_is_found_after_anything_but_a_word(before):
    assert mask(before + TOKEN) == before + "[masked]"
    assert credentials_in("task-ant-colony-optimisation-with-pheromones") == []


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", "\\r\\n", '\\n" +\n    "'])
def test_a_private_key_is_masked_however_its_lines_are_joined(joint):
    header = "-----BEGIN RSA PRIVATE " + "KEY-----"
    assert "QUJD" not in mask(joint.join([header, "QUJD" * 16, "QUJD" * 16, "-----END"]))
    assert credentials_in(f"'{header}{joint}' + body") == []


def test_a_password_in_a_url_is_masked_but_is_no_reason_to_refuse_a_commit():
    url = "postgres://test:test@localhost/shop"
    assert (mask(url), credentials_in(url)) == ("postgres://[masked]@localhost/shop", [])
    assert credentials_in(TOKEN) == [("a GitHub token", TOKEN)]


def test_one_line_is_cut_to_its_width():
    assert (one_line(" a\n\tb "), one_line("abcdef", 4)) == ("a b", "abc…")
