import json

from click.testing import CliRunner

from army.cli.redline import redline


def check(*args):
    return CliRunner().invoke(redline, ["check", *args])


def test_a_denial_shows_the_rule_and_the_commands_as_they_would_run(site):
    result = check('B=main; sudo git push origin "$B"')
    assert result.exit_code == 1
    assert result.output == (
        "Denied by push-protected: it changes the protected branch main on the remote.\n"
        "Work on your own branch; a person approves the merge.\n"
        "\nIt would run:\n  sudo git push origin main\n  git push origin main\n"
    )
    assert (site.home / "army" / "runs.jsonl").read_text() == ""


def test_an_allowed_command_as_json(site):
    result = check("rm -rf $OUT", "--json")
    assert result.exit_code == 0
    assert json.loads(result.output) == {"decision": "allow", "hits": [], "runs": ["rm -rf <unknown>"]}


def test_a_command_over_a_limit_is_explained(site):
    assert "nested over 100 deep" in check("$(" * 200).output


def test_an_empty_command_is_a_usage_error(site):
    assert check(" ").exception.code == "no_command"
