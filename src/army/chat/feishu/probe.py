"""Trying the Feishu settings, for `army doctor`."""

from collections.abc import Callable, Iterator
from secrets import token_hex

from army.chat.feishu import api
from army.chat.feishu.settings import Settings, load_settings
from army.core.errors import ArmyError
from army.core.findings import Finding, fail, failed, ok, warn
from army.home import Home

_TEST = {"text": "army doctor: this chat is reachable."}


def probe(home: Home, *, send: bool) -> Iterator[Finding]:
    try:
        settings = load_settings(home)
    except ArmyError as error:
        yield failed("feishu", error)
        return
    if settings.has_app:
        yield from _app(home, settings, send)
    if settings.webhook and send:
        yield _tried("webhook", lambda: api.post_to_webhook(settings, "text", _TEST))
    elif settings.webhook:
        yield warn("feishu", "Feishu webhook is set (not tried).", "Run `army doctor` without --quick.")


def _app(home: Home, settings: Settings, send: bool) -> Iterator[Finding]:
    app, ask = (
        api.App(settings),
        f"Mention the bot in the group while the bridge runs, and put its answer in {home.im_env}.",
    )
    # On the wrong domain a token may still be handed out; the long connection is refused.
    yield (login := _tried("app", app.token, app.discover))
    if not settings.chat_id:
        yield fail("feishu", "Feishu chat: FEISHU_CHAT_ID is not set.", ask)
    elif send and login.status == "ok":
        yield _tried("chat", lambda: app.send("text", _TEST, token_hex(8)))
    else:
        yield ok("feishu", "Feishu chat: set.")
    if settings.approvers:
        yield ok("feishu", "Feishu approvers: set.")
    else:
        yield fail("feishu", "Nobody may tap or talk, since FEISHU_APPROVERS is not set.", ask)


def _tried(what: str, *attempts: Callable[[], object]) -> Finding:
    try:
        for attempt in attempts:
            attempt()
    except ArmyError as error:
        return fail("feishu", f"Feishu {what}: {error.message}", error.next)
    return ok("feishu", f"Feishu {what}: in order.")
