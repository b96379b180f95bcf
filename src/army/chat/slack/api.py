"""Slack's Web API: waiting when it says to, and telling whose failure a refusal is."""

import time
from contextlib import suppress
from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web import SlackResponse

from army.catalogue import Phrase
from army.chat.slack.settings import Settings
from army.core.clock import is_within
from army.core.errors import ArmyError, CardRefused, Refused, Unavailable
from army.home import Home, replace_file
from army.text.escape import for_terminal, one_line

TIMEOUT_SECONDS = 10
RETRY_SECONDS = (0.5, 2.0)
LONGEST_WAIT_SECONDS = 10

_LIMITED = {"ratelimited", "rate_limited"}
_PASSING = {"fatal_error", "internal_error", "request_timeout", "service_unavailable", "team_added_to_org"}
_CONTENT = {
    "cannot_reply_to_message",
    "invalid_arguments",
    "invalid_blocks",
    "invalid_blocks_format",
    "msg_blocks_too_long",
    "msg_too_long",
    "no_text",
    "thread_not_found",
}
"""About what was sent, or the message that it replies to."""
_FIXES = {
    **dict.fromkeys(("account_inactive", "invalid_auth", "not_authed", "token_expired", "token_revoked"), "token"),
    "not_allowed_token_type": "token",
    "missing_scope": "scope",
    "channel_not_found": "channel",
    "is_archived": "archived",
    "is_inactive": "archived",
    "not_in_channel": "invite",
    "user_not_found": "member",
}
"""About the app or its channel, with the fix. Any other refusal to change a message is about that message."""


class Api:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._waits = home.run / "slack"
        self._app_token = settings.app_token
        self.client = WebClient(settings.bot_token, settings.api_url, TIMEOUT_SECONDS, retry_handlers=[])
        self.client.proxy = None  # The SDK's choice ignores NO_PROXY. Left alone, urllib follows all the variables.

    def call(self, method: str, **arguments: Any) -> SlackResponse:
        """`method` is the SDK's name for it, such as `chat_update`."""
        for pause in (*RETRY_SECONDS, None):
            self._wait_as_asked(method)
            try:
                answer: SlackResponse = getattr(self.client, method)(**arguments)
            except SlackApiError as error:
                failure = self._failure(method, error.response)
            except (OSError, HTTPException, SlackRequestError, ValueError) as error:
                raise Unavailable("slack.slack_down", why=type(error).__name__) from None
            else:
                return answer
            if pause is None or not isinstance(failure, Unavailable):
                break
            time.sleep(0 if failure.not_before else pause)
        raise failure

    def socket_url(self) -> str:
        return str(self.call("apps_connections_open", app_token=self._app_token)["url"])

    def upload(self, png: bytes) -> str:
        """The file's id. It is shared nowhere but in the card that shows it."""
        return str(self.call("files_upload_v2", file=png, filename="screenshot.png")["file"]["id"])

    def _wait_as_asked(self, method: str) -> None:
        """Slack limits each method for the whole app, so the wait is kept in a file that every process reads."""
        with suppress(FileNotFoundError, ValueError):
            asked, until = map(float, (self._waits / method).read_text().split())
            if is_within(now := time.time(), asked, until):
                if until - now > LONGEST_WAIT_SECONDS:
                    raise Unavailable("slack.slack_down.busy", not_before=until)
                time.sleep(until - now)

    def _failure(self, method: str, answer: SlackResponse) -> ArmyError:
        code = one_line(for_terminal(str(answer.get("error"))), 100)
        if answer.status_code == 429 or code in _LIMITED:
            asked, now = header(answer, "retry-after") or "", time.time()
            until = now + (int(asked) if asked.isdecimal() else 1)
            replace_file(self._waits / method, f"{now} {until}")
            return Unavailable("slack.slack_down.busy", not_before=until)
        # A refusal comes with HTTP 200 and a code. Anything else is from a proxy, or from a Slack that is unwell.
        if answer.status_code != 200 or code in _PASSING or not code.isidentifier():
            return Unavailable("slack.slack_down", why=code if code in _PASSING else f"HTTP {answer.status_code}")
        if code in _CONTENT or (method == "chat_update" and code not in _FIXES):
            return CardRefused("slack.slack_content", code=code)
        fix = Phrase(
            f"slack.fix.{_FIXES.get(code, 'other')}",
            name="SLACK_APP_TOKEN" if method == "apps_connections_open" else "SLACK_BOT_TOKEN",
            scope=answer.get("needed") or "?",
        )
        return Refused("slack.slack_refused", code=code, next=fix)


def header(answer: SlackResponse, name: str) -> str | None:
    return next((str(value) for key, value in answer.headers.items() if key.lower() == name), None)
