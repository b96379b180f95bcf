"""Which chats are in use. Nothing else outside an adapter knows one by name."""

from collections.abc import Callable, Iterator

from army.chat.base import Channel, Receiver
from army.chat.feishu.settings import load_settings
from army.core.errors import ConfigError
from army.core.findings import Finding
from army.home import Home


def channels(home: Home) -> list[str]:
    """The services that cards go to."""
    return _in_use({"feishu": lambda: load_settings(home).can_send})


def receivers(home: Home) -> list[str]:
    """The services that a bridge can listen to."""
    return _in_use({"feishu": lambda: load_settings(home).has_app})


def open_channel(home: Home, service: str) -> Channel:
    from army.chat.feishu.channel import Feishu

    return Feishu(load_settings(home))


def open_receiver(home: Home, service: str) -> Receiver:
    from army.chat.feishu.receiver import FeishuReceiver

    return FeishuReceiver(home)


def probe(home: Home, *, send: bool) -> Iterator[Finding]:
    """Try each chat that is set up. Only a message proves that army may post there: `send` posts one."""
    from army.chat.feishu import probe as feishu

    yield from feishu.probe(home, send=send)


def _in_use(services: dict[str, Callable[[], bool]]) -> list[str]:
    """One whose settings are wrong counts, so that opening it says what is wrong."""
    found = []
    for service, is_set_up in services.items():
        try:
            found += [service] * is_set_up()
        except ConfigError:
            found.append(service)
    return found
