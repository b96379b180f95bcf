"""Which chats are in use. Nothing else outside an adapter knows one by name. An adapter loads when it is opened."""

from collections.abc import Callable, Iterator

from army.chat.base import Channel, Receiver
from army.chat.feishu.settings import load_settings as feishu_settings
from army.chat.slack.manifest import MANIFEST as MANIFEST
from army.chat.slack.settings import load_settings as slack_settings
from army.core.errors import ConfigError
from army.core.findings import Finding, failed
from army.home import Home


def channels(home: Home) -> list[str]:
    """The services that cards go to."""
    if not home.has_chat:
        return []
    return _in_use(feishu=lambda: feishu_settings(home).can_send, slack=lambda: slack_settings(home).can_send)


def receivers(home: Home) -> list[str]:
    """The services that a bridge can listen to."""
    return _in_use(feishu=lambda: feishu_settings(home).has_app, slack=lambda: bool(slack_settings(home).app_token))


def open_channel(home: Home, service: str) -> Channel:
    if service == "slack":
        settings = slack_settings(home)  # It says what to do if the SDK is missing, so it comes before the import.
        from army.chat.slack.channel import Slack

        return Slack(home, settings)
    from army.chat.feishu.channel import Feishu

    return Feishu(feishu_settings(home))


def open_receiver(home: Home, service: str) -> Receiver:
    if service == "slack":
        settings = slack_settings(home)
        from army.chat.slack.receiver import SlackReceiver

        return SlackReceiver(home, settings)
    from army.chat.feishu.receiver import FeishuReceiver

    return FeishuReceiver(home)


def probe(home: Home, *, send: bool) -> Iterator[Finding]:
    """Try each chat that is set up. Only a message proves that army may post there: `send` posts one."""
    from army.chat.feishu import probe as feishu

    yield from feishu.probe(home, send=send)
    try:
        if (settings := slack_settings(home)).bot_token:
            from army.chat.slack import probe as slack

            yield from slack.probe(home, settings, send=send)
    except ConfigError as error:
        yield failed("slack", error)


def _in_use(**services: Callable[[], bool]) -> list[str]:
    """Those that are set up, even wrongly, so that opening one says what is wrong. A broken file counts only once."""
    found, problems = [], set()
    for service, is_set_up in services.items():
        try:
            found += [service] * is_set_up()
        except ConfigError as error:
            found += [service] * (error.message not in problems)
            problems.add(error.message)
    return found
