"""Trying the Feishu settings, for `army doctor`."""

from collections.abc import Callable
from secrets import token_hex

from army.chat.feishu import api
from army.chat.feishu.settings import load_settings
from army.core.errors import ArmyError
from army.home import Home

_TEST = {"text": "army doctor: this chat is reachable."}


def probe(home: Home, *, send: bool = False) -> list[tuple[str, str | None]]:
    """Each thing that was tried, with its problem and the fix. Empty if no Feishu is configured.

    Only a message proves that the bot may post in the chat, or that the webhook works: `send` posts one.
    """
    if problem := _problem(lambda: load_settings(home)):
        return [("Feishu settings", problem)]
    settings = load_settings(home)
    found: list[tuple[str, str | None]] = []
    if settings.has_app:
        app = api.App(settings)
        # On the wrong domain a token may still be handed out; the long connection is refused.
        broken = _problem(app.token) or _problem(app.discover)
        ask = f"is not set. Mention the bot in the group while the bridge runs, and put its answer in {home.im_env}."
        chat = None if settings.chat_id else f"FEISHU_CHAT_ID {ask}"
        if send and settings.chat_id and not broken:
            chat = _problem(lambda: app.send("text", _TEST, token_hex(8)))
        approvers = None if settings.approvers else f"Nobody may tap or talk, since FEISHU_APPROVERS {ask}"
        found += [("Feishu app", broken), ("Feishu chat", chat), ("Feishu approvers", approvers)]
    if settings.webhook and send:
        found.append(("Feishu webhook", _problem(lambda: api.post_to_webhook(settings, "text", _TEST))))
    elif settings.webhook:
        found.append(("Feishu webhook is set (not tried)", None))
    return found


def _problem(attempt: Callable[[], object]) -> str | None:
    try:
        attempt()
    except ArmyError as error:
        return f"{error.message} {error.next}"
    return None
