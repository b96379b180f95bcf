"""Who would pay for claude's requests, and by which road, for `army doctor`."""

import json
from typing import Any

from army.agents.claude import account, helpers, launch
from army.agents.claude.account import Account, located
from army.config import claude_setup
from army.config.claude_setup import HEADERS, KEY_HELPER, KEYS, Setup
from army.config.credentials import setups
from army.config.schema import Settings
from army.core.findings import Finding, fail, ok, warn
from army.process.programs import ask, said
from army.text.secrets import mask

_PROVIDERS = {"anthropic": "firstParty", "gateway": "firstParty", "bedrock": "bedrock", "vertex": "vertex"}
"""claude's names for the roads."""
_AWS_SOURCES = ("AWS_BEARER_TOKEN_BEDROCK", "awsCredentialExport", "AWS_PROFILE", "AWS_ACCESS_KEY_ID")
"""claude takes the first that is set."""


def examine(settings: Settings, program: str) -> Finding:
    chosen, claude = account.choose(settings), launch.as_typed(settings)
    # As in a run, it loads none of the user's settings.
    done = ask(program, "--restricted", "auth", "status", env=launch.claude_environment(chosen))
    if done.returncode and KEY_HELPER not in chosen.setup.helpers:
        cure = f"Run `{claude} auth login`; or use Codex, or `billing: api` with an account, as in docs/models.md."
        return fail("login", f"claude is not logged in.{_withheld(settings)}", cure)
    try:
        status = json.loads(done.stdout)
    except ValueError:
        return warn("billing", f"`claude auth status` does not say who pays: {said(done)}", f"Run `{claude} update`.")
    if (provider := status.get("apiProvider", "firstParty")) != _PROVIDERS[chosen.road]:
        message = f"claude would go through `{provider}`, which its managed settings or its script must have chosen."
        report = warn if settings.billing == "api" and not chosen.setup.payers else fail
        return report("billing", message, "Set up the same account for army, as in docs/models.md.")
    if chosen.setup.payers or chosen.road != "anthropic":
        return _paid_by_token(chosen)
    return _logged_in(settings, status)


def _logged_in(settings: Settings, status: dict[str, Any]) -> Finding:
    """army gives claude no key, so it uses the account that it has stored."""
    source, owner = status.get("apiKeySource"), f" of {status['email']}" if status.get("email") else ""
    payer = f"The API account behind {source} pays for each token" if source else f"The subscription{owner} pays"
    payer += ", straight to Anthropic."
    if bool(source) == (settings.billing == "api"):
        if _unused(settings).keys() - KEYS:
            return warn("billing", payer + _withheld(settings), "To use that account, set `billing: api`.")
        return ok("billing", payer + _withheld(settings))
    surprise = f"`billing` is `{settings.billing}`, but: {payer}"
    if source:
        cure = f"Log in with the subscription (`{launch.as_typed(settings)} auth login`), or set `billing: api`."
        return fail("billing", surprise, cure)
    return warn("billing", surprise, "Set ANTHROPIC_API_KEY, or `billing: subscription`.")


def _unused(settings: Settings) -> dict[str, Setup]:
    """What would choose an account with `billing: api`."""
    return {name: each for each in setups() for name in each.payers} if settings.billing == "subscription" else {}


def _withheld(settings: Settings) -> str:
    names = (located(setup, name) for name, setup in _unused(settings).items())
    return "".join(f" {name} is withheld, since `billing` is `subscription`." for name in names)


def _paid_by_token(chosen: Account) -> Finding:
    setup = chosen.setup
    if (command := setup.helpers.get(KEY_HELPER)) and (failure := helpers.run(KEY_HELPER, command, setup)[1]):
        return fail("login", failure, "Then run `army doctor` again.")
    message = mask(f"{_payer(chosen)} pays for each token, {_way(chosen)}.")
    if setup.left_out:
        message += f" {claude_setup.settings_file()} sets up another account, which army leaves out."
        return warn("billing", message, f"To use that one instead, unset {', '.join(setup.payers)}.")
    if setup.payers.keys() >= set(KEYS):
        return warn("billing", f"{message} claude sends both keys.", "Unset the one that is not meant.")
    return ok("billing", message)


def _payer(chosen: Account) -> str:
    setup, given = chosen.setup, chosen.variables
    if chosen.road in ("anthropic", "gateway") or chosen.skips_cloud_login:
        keys = [name for name in setup.payers if name not in claude_setup.CLOUDS] or given.keys() & {HEADERS}
        names = " and ".join(located(setup, name) for name in keys)
        return f"The API account behind {names}" if names else "The gateway's own account"
    if chosen.road == "vertex":
        project = given.get("ANTHROPIC_VERTEX_PROJECT_ID")
        return f"The Google Cloud project `{project}`" if project else "The Google Cloud project of your credentials"
    if not (source := next((name for name in _AWS_SOURCES if name in given | setup.helpers), None)):
        return "The AWS account of the default profile, or of this machine's role,"
    profile = f", `{given[source]}`," if source == "AWS_PROFILE" else ""
    return f"The AWS account behind {located(setup, source)}{profile}"


def _way(chosen: Account) -> str:
    if chosen.road == "anthropic":
        return "straight to Anthropic"
    if chosen.road == "gateway":
        return f"through the gateway at {chosen.url}"
    given = chosen.variables.get
    if chosen.road == "bedrock":
        cloud, region, own = "Amazon Bedrock", given("AWS_REGION"), given("ANTHROPIC_BEDROCK_BASE_URL")
    else:
        cloud, region, own = "Google Vertex AI", given("CLOUD_ML_REGION"), given("ANTHROPIC_VERTEX_BASE_URL")
    return f"through {cloud}" + (f" in {region}" if region else "") + (f", at {own}" if own else "")
