"""Feishu and Lark. Sending is plain HTTP: their SDK takes seconds to import, so only the bridge loads it."""

from army.home import Home


def probe(home: Home, *, send: bool = False) -> list[tuple[str, str | None]]:
    """Each thing that was tried, with its problem and the fix. Empty if no Feishu is configured.

    Only a message proves that the bot may post in the chat, or that the webhook works: `send` posts one.
    """
    from army.chat.feishu.probe import run_checks

    return run_checks(home, send)
