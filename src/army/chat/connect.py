"""Which chat is in use. Another service is one more `Channel` here."""

from army.chat.base import Channel
from army.chat.feishu.settings import load_settings
from army.home import Home


def has_channel(home: Home) -> bool:
    settings = load_settings(home)
    return settings.has_chat or bool(settings.webhook)


def open_channel(home: Home) -> Channel:
    from army.chat.feishu.channel import Feishu

    return Feishu(load_settings(home))
