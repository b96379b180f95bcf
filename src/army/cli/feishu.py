"""`feishu-bridge`, `feishu-send`, `feishu-notify` and `army-approve-card`."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

import click

from army.chat.feishu import api
from army.chat.feishu.draw import inert_text, markdown_card
from army.chat.feishu.settings import Settings, load_settings
from army.cli.base import NUMBER, Command, say
from army.cli.bridge import give_up_option
from army.core.errors import ConfigError
from army.home import Home
from army.switch import pause_reason
from army.text.secrets import mask_all


@click.command(cls=Command)
@give_up_option
def bridge(give_up: float) -> None:
    """Hold the long connection to Feishu, and act on taps and messages."""
    from army.bridge.serve import serve

    if not load_settings(Home.from_env()).has_app:
        raise _unconfigured("FEISHU_APP_ID and FEISHU_APP_SECRET")
    serve(["feishu"], give_up)


@click.command(cls=Command)
@click.option("--chat", metavar="ID", help="In place of FEISHU_CHAT_ID.")
@click.option("--md", is_flag=True, help="Show it as Markdown.")
@click.option("--card", is_flag=True, help="It is a card's JSON, or else Markdown to put on a card.")
@click.option("--file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Read the text from here.")
@click.argument("text", required=False)
def send(chat: str | None, md: bool, card: bool, file: Path | None, text: str | None) -> None:
    """Send TEXT, a file or standard input as the app's bot, and print the message's id.

    With no app, it goes through the webhook.
    """
    if (md and card) or (file and text is not None):
        raise click.UsageError("Give --md or --card, not both." if md and card else "Give --file or TEXT, not both.")
    settings = load_settings(Home.from_env())
    if chat and not settings.has_app:
        raise _unconfigured("FEISHU_APP_ID and FEISHU_APP_SECRET")
    settings = replace(settings, chat_id=chat or settings.chat_id)
    _require_channel(settings)
    text = _text(text, file)
    if card and text.startswith("{"):
        _deliver(settings, "interactive", _card(text))
    else:
        _deliver(settings, *(("interactive", markdown_card(text)) if md or card else _plain(text)))


@click.command(cls=Command)
@click.option("--title", default="", help="A first line.")
@click.argument("text", required=False)
def notify(title: str, text: str | None) -> None:
    """Send TEXT or standard input through the webhook. With no webhook, the app's bot sends it."""
    settings = load_settings(Home.from_env())
    _require_channel(settings)
    content = _plain(f"{title}\n{_text(text)}".strip())
    _deliver(replace(settings, chat_id="") if settings.webhook else settings, *content)


@click.command(cls=Command)
@click.option("--again", is_flag=True, help="Send it even if it has been sent.")
@click.argument("repo")
@click.argument("pr", type=NUMBER)
@click.argument("issue", type=NUMBER, required=False)
def approve_card(again: bool, repo: str, pr: int, issue: int | None) -> None:
    """Run what is due on a pull request, up to its approval card. REPO is owner/name, or a project's name.

    Exit 1, naming the next step, if no approval is due then. Exit 0 when army is paused.
    """
    from army.cli import foreground
    from army.cli.legacy import task_of_pull
    from army.pipeline import people, status
    from army.pipeline.army import Army

    if reason := pause_reason():
        say(f"army is {reason}, so nothing was sent. `army resume` goes on.")
        return
    army = Army.open()
    if not people.has_channel(army):
        _require_channel(load_settings(army.home))
    ref = task_of_pull(army, repo, pr, issue)
    view = status.look_at(army, ref, keep=True)
    # Landing a commit that is already approved is not this command's to do.
    if not view.step.approval and not view.task.approval:
        view, again = foreground.drive(army, ref), False
    if not view.step.approval:
        raise foreground.stuck(view, "cli.not_due.card")
    people.tell_task(army, ref, again=again)
    say(f"The card for {ref} at {(view.sha or '')[:7]} is in the chat.")


def _deliver(settings: Settings, kind: str, content: api.Json) -> None:
    if settings.has_chat:
        say(api.App(settings).send(kind, content, token_hex(8)))
    else:
        api.post_to_webhook(settings, kind, content)


def _plain(text: str) -> tuple[str, api.Json]:
    return "text", {"text": inert_text(text)}


def _card(text: str) -> api.Json:
    try:
        card: api.Json = mask_all(json.loads(text))
    except ValueError as error:
        raise ConfigError("feishu.bad_card", why=error) from None
    return card


def _text(given: str | None, file: Path | None = None) -> str:
    if given in (None, "-") and (file or not sys.stdin.isatty()):
        try:
            given = (file.read_bytes() if file else sys.stdin.buffer.read()).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ConfigError("feishu.not_text", file=file or "The input") from None
    if not given or not given.strip():
        raise ConfigError("feishu.no_text")
    return given.strip()


def _require_channel(settings: Settings) -> None:
    if not settings.can_send:
        app = "FEISHU_CHAT_ID" if settings.has_app else "FEISHU_APP_ID, FEISHU_APP_SECRET and FEISHU_CHAT_ID"
        raise _unconfigured(f"{app}, or FEISHU_WEBHOOK,")


def _unconfigured(names: str) -> ConfigError:
    return ConfigError("feishu.no_feishu", names=names, file=Home.from_env().im_env)
