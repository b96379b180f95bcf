"""Which account pays for claude's requests, by which road they go, and what claude is given for that."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import urlsplit

from army.agents.base import NoAccount
from army.config import claude_setup
from army.config.claude_setup import ADDRESS, BEDROCK, HEADERS, KEY_HELPER, KEYS, VERTEX, Setup
from army.config.credentials import mask_secrets, setups
from army.config.schema import Settings
from army.core.errors import ConfigError
from army.text.secrets import mask

Road = Literal["anthropic", "gateway", "bedrock", "vertex"]

ANTHROPIC = "https://api.anthropic.com"
_LOGIN = "CLAUDE_CODE_OAUTH_TOKEN"
CREDENTIALS = (*KEYS, _LOGIN)
_NO_KEY = "none"
"""For a gateway that wants only headers. Without any key, claude would send it the stored login."""

_ON_ANY_ROAD = (
    "|".join(KEYS) + r"|CLAUDE_CODE_(API_KEY_HELPER_TTL_MS|CLIENT_(CERT|KEY|KEY_PASSPHRASE)|CERT_STORE)"
    r"|NODE_EXTRA_CA_CERTS|(?i:(https?|no)_proxy)"
)
_ON_OTHER_ROADS = (
    rf"{_ON_ANY_ROAD}|{HEADERS}|ANTHROPIC_(BETAS|DEFAULT_\w+|SMALL_FAST_MODEL\w*)|(DIS|EN)ABLE_PROMPT_CACHING\w*"
    r"|CLAUDE_CODE_(DISABLE_EXPERIMENTAL_BETAS|MAX_OUTPUT_TOKENS|ATTRIBUTION_HEADER)|MAX_THINKING_TOKENS|API_TIMEOUT_MS"
)
_PASSED: dict[Road, str] = {
    "anthropic": rf"{_ON_ANY_ROAD}|{ADDRESS}|{_LOGIN}",
    "gateway": rf"{_ON_OTHER_ROADS}|{ADDRESS}",
    "bedrock": rf"{_ON_OTHER_ROADS}|(AWS|ANTHROPIC_BEDROCK|CLAUDE_CODE_AWS)_\w+"
    r"|CLAUDE_CODE_(USE_(BEDROCK|MANTLE)|SKIP_(BEDROCK|MANTLE)_AUTH)",
    "vertex": rf"{_ON_OTHER_ROADS}|(ANTHROPIC_VERTEX|VERTEX_REGION|CLOUDSDK|GCE_METADATA|GOOGLE_CLOUD)_\w+"
    r"|GOOGLE_(APPLICATION_CREDENTIALS|EXTERNAL_ACCOUNT_\w+)|GCLOUD_PROJECT|CLOUD_ML_REGION|METADATA_SERVER_DETECTION"
    r"|CLAUDE_CODE_(USE_VERTEX|SKIP_VERTEX_AUTH|GOOGLE_CREDENTIAL_HOSTS|SKIP_GOOGLE_CREDENTIAL_CHECK)",
}
"""The variables that claude is given with `billing: api`."""
_CLOUDS: dict[str, Road] = {BEDROCK: "bedrock", VERTEX: "vertex"}
_MUST_EXIST = ("GOOGLE_APPLICATION_CREDENTIALS", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY")


@dataclass(frozen=True)
class Account:
    road: Road = "anthropic"
    variables: dict[str, str] = field(default_factory=dict, repr=False)
    """Those that claude is given for it."""
    setup: Setup = Setup()
    """Empty with `billing: subscription`."""
    problem: NoAccount | None = None
    """Why no request may be sent."""

    def checked(self) -> "Account":
        if self.problem:
            raise self.problem
        return self

    @property
    def url(self) -> str:
        """Where its requests go."""
        given = self.variables.get
        if self.road == "bedrock":
            region = given("AWS_REGION") or given("AWS_DEFAULT_REGION", "us-east-1")
            own = given("ANTHROPIC_BEDROCK_BASE_URL") or given("AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
            return own or given("AWS_ENDPOINT_URL", f"https://bedrock-runtime.{region}.amazonaws.com")
        if self.road == "vertex":
            return given("ANTHROPIC_VERTEX_BASE_URL", "https://aiplatform.googleapis.com")
        return given(ADDRESS, ANTHROPIC)

    @property
    def skips_cloud_login(self) -> bool:
        """A gateway stands before the cloud, and signs in to it."""
        return self.setup.is_on(f"CLAUDE_CODE_SKIP_{self.road.upper()}_AUTH")


def choose(settings: Settings) -> Account:
    """A key or a cloud outranks a login in claude, so they pass only when the operator chose to pay."""
    if settings.billing == "subscription":
        return _subscription()
    try:
        setup = claude_setup.load()
    except ConfigError as error:
        return Account(
            variables=_subscription().variables,
            problem=NoAccount("account.bad_setup", why=error.message, next=error.next),
        )
    mask_secrets(setup)
    direct: Road = "gateway" if _is_gateway(setup.variables.get(ADDRESS, "")) else "anthropic"
    road = next((road for switch, road in _CLOUDS.items() if setup.is_on(switch)), direct)
    variables = {name: value for name, value in setup.variables.items() if re.fullmatch(_PASSED[road], name)}
    if road == "gateway" and HEADERS in variables and not setup.payers:
        variables[KEYS[0]] = _NO_KEY
    account = Account(road, variables, setup)
    return replace(account, problem=_problem(account))


def _subscription() -> Account:
    given = {name: value for name in (ADDRESS, _LOGIN) if (value := os.environ.get(name, "").strip())}
    if _is_gateway(address := given.get(ADDRESS, "")):
        problem = NoAccount("agent.login_at_gateway", gateway=mask(address))
        return Account("gateway", {ADDRESS: address}, problem=problem)
    return Account(variables=given)


def _problem(account: Account) -> NoAccount | None:
    setup, variables = account.setup, account.variables
    # claude sends both keys, and a gateway before a cloud has a key of its own.
    kinds = {"key" if name in KEYS else name for name in setup.payers}
    if len(kinds - ({"key", KEY_HELPER} if account.skips_cloud_login else set())) > 1:
        return NoAccount("account.unclear_account", names=", ".join(located(setup, name) for name in setup.payers))
    if other := next((name for name in kinds - _CLOUDS.keys() if name in claude_setup.CLOUDS), None):
        return NoAccount("account.unknown_cloud", name=located(setup, other))
    if account.road == "gateway" and not setup.payers and HEADERS not in variables:
        return NoAccount("agent.login_at_gateway.no_key", gateway=mask(account.url))
    if name := next((name for name in _MUST_EXIST if name in variables and not os.path.isfile(variables[name])), None):
        return NoAccount("account.no_credential_file", name=located(setup, name), path=variables[name])
    return None


def pinned_families() -> set[str]:
    """The aliases, such as `sonnet`, for which the operator has named the account's own model."""
    names = (name for setup in setups()[:1] for name in setup.variables)
    return {found[1].lower() for name in names if (found := re.fullmatch(r"ANTHROPIC_DEFAULT_(\w+)_MODEL", name))}


def located(setup: Setup, name: str) -> str:
    """A variable or a helper, with the file that sets it."""
    return f"{name} ({setup.places[name]})" if name in setup.places else name


def _is_gateway(address: str) -> bool:
    """Whether ANTHROPIC_BASE_URL is any other than Anthropic's own."""
    try:
        scheme, host, *_ = urlsplit(address.lower())
    except ValueError:
        return True
    return bool(address) and f"{scheme}://{host.removesuffix(':443')}" != ANTHROPIC
