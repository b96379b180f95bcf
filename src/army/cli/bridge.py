"""`army bridge`."""

import json

import click

from army.chat import connect
from army.cli.base import Command, say
from army.core.errors import ConfigError
from army.home import Home

give_up_option = click.option(
    "--give-up",
    type=click.FloatRange(min=0, min_open=True),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="Exit 1 after this long without a connection, so that systemd starts a new bridge.",
)


@click.command(cls=Command)
@give_up_option
@click.option("--manifest", is_flag=True, help="Print the manifest to make a Slack app from, and exit.")
def bridge(give_up: float, manifest: bool) -> None:
    """Stay connected to Slack, Feishu or both, and act on taps and messages.

    With both, each has a process of its own, which is started again when it gives up.
    """
    if manifest:
        say(json.dumps(connect.MANIFEST, indent=2))
        return
    from army.bridge.serve import serve

    if not (services := connect.receivers(home := Home.from_env())):
        raise ConfigError("chat.no_chat", file=home.im_env)
    serve(services, give_up)
