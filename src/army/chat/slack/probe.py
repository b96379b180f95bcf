"""Trying the Slack settings, for `army doctor`."""

from collections.abc import Callable, Iterator
from functools import partial

from army.chat.base import Card, Section
from army.chat.slack.api import Api, header
from army.chat.slack.channel import Slack
from army.chat.slack.manifest import SCOPES
from army.chat.slack.settings import Settings
from army.core.errors import ArmyError
from army.core.findings import Finding, fail, ok, warn
from army.home import Home

_TEST = Card(title="army doctor", sections=(Section("", "This channel is reachable."),))
_REINSTALL = "Paste `army bridge --manifest` under App Manifest, and reinstall the app."


def probe(home: Home, settings: Settings, *, send: bool) -> Iterator[Finding]:
    api = Api(home, settings)
    ask = f"Mention the app in the channel while `army bridge` runs, and put its answer in {home.im_env}."
    if settings.app_token:
        yield _tried("app token", partial(_app_token, api))
    else:
        fix = "Make an app-level token with the scope connections:write. docs/slack.md has the steps."
        yield fail("slack", "No tap or message arrives, since SLACK_APP_TOKEN is not set.", fix)
    try:
        login = api.call("auth_test")
    except ArmyError as error:
        yield fail("slack", f"Slack bot token: {error.message}", error.next)
        return
    yield ok("slack", f"Slack bot token: {login.get('user')} in {login.get('team')}.")
    yield _scopes(header(login, "x-oauth-scopes"))
    if not settings.channel:
        yield fail("slack", "No card is sent, since SLACK_CHANNEL is not set.", ask)
    else:
        yield (found := _tried("channel", partial(_channel, api, settings.channel)))
        if send and found.status == "ok":
            yield _tried("test message", partial(_post, Slack(home, settings)))
    if not settings.approvers:
        yield fail("slack", "Nobody may tap or talk, since SLACK_APPROVERS is not set.", ask)
    for person in sorted(settings.approvers):
        yield _tried(f"approver {person}", partial(_approver, api, person))


def _app_token(api: Api) -> Finding:
    api.socket_url()  # Opening it would take a share of the bridge's taps.
    return ok("slack", "Slack app token: in order.")


def _scopes(granted: str | None) -> Finding:
    if granted is None:
        return warn("slack", "Slack did not list the token's scopes.", "Compare them with `army bridge --manifest`.")
    missing = [scope for scope in SCOPES if scope not in granted.replace(" ", "").split(",")]
    if not missing:
        return ok("slack", "Slack scopes: all are granted.")
    listed = ", ".join(f"{scope} ({SCOPES[scope]})" for scope in missing)
    return (fail if "chat:write" in missing else warn)("slack", f"Slack scopes: the app lacks {listed}.", _REINSTALL)


def _channel(api: Api, channel: str) -> Finding:
    found = api.call("conversations_info", channel=channel)["channel"]
    name = f"#{found.get('name', channel)}"
    if found.get("is_archived"):
        return fail("slack", f"Slack channel: {name} is archived.", "Unarchive it, or change SLACK_CHANNEL.")
    if not (found.get("is_member") or found.get("is_im")):
        return fail("slack", f"Slack channel: the app is not in {name}.", "Write `/invite @army` there.")
    return ok("slack", f"Slack channel: {name}.")


def _post(slack: Slack) -> Finding:
    slack.send(_TEST, "")
    return ok("slack", "Slack test message: sent.")


def _approver(api: Api, person: str) -> Finding:
    found = api.call("users_info", user=person)["user"]
    if found.get("deleted") or found.get("is_bot"):
        return fail("slack", f"Slack approver {person} is deactivated, or a bot.", "Take it out of SLACK_APPROVERS.")
    return ok("slack", f"Slack approver {person}: {found.get('name')}.")


def _tried(what: str, attempt: Callable[[], Finding]) -> Finding:
    try:
        return attempt()
    except ArmyError as error:
        return fail("slack", f"Slack {what}: {error.message}", error.next)
