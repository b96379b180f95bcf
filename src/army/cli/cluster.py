"""`army cluster`."""

import os
import re
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from army.catalogue import sentence
from army.cli.base import Group, json_option, print_json, say
from army.config.schema import PROJECT_NAME
from army.core.errors import ArmyError
from army.home import Home
from army.jobs import connect
from army.process.signals import first_signal

PORT = 8786
_PORTS = click.IntRange(0, 65535)

host_option = click.option(
    "--host", required=True, metavar="HOST", help="This machine's address in your private network."
)


def _plain(pattern: re.Pattern[str]) -> Callable[[str], str]:
    def name(given: str) -> str:
        if not pattern.fullmatch(given) or len(given) > 64:
            raise click.BadParameter(f"{given!r} should be up to 64 letters, digits, `-` and `_`.")
        return given

    return name


@click.group(cls=Group)
def cluster() -> None:
    """Run jobs on several machines: serve, invite and join."""


@cluster.command()
@host_option
@click.option("--port", type=_PORTS, default=PORT, show_default=True, help="0 picks a free one.")
@click.option("--new-keys", is_flag=True, help="Shut out every machine, until it is invited again.")
def serve(host: str, port: int, new_keys: bool) -> None:
    """Run the scheduler, on the dispatcher's machine, until Ctrl-C.

    It prints its address first. Ctrl-C stops the machines' jobs, and waits for their work to come back.
    """
    from army.pipeline.army import Army

    army = Army.open()

    def ready(address: str) -> None:
        say(address)
        if not army.settings.cluster:
            say(f"No job comes here until {army.home.registry} has `cluster: true` under `settings`.", err=True)

    def news(line: str) -> None:
        _log(line)
        army.wake()

    with first_signal() as should_stop:
        connect.serve(army.home, host, port, new_keys, should_stop, ready, news)


@cluster.command()
def invite() -> None:
    """Print a join file: the address and keys for one machine.

    Whoever has it can run any code on every machine of the cluster, this one included.
    """
    text = connect.invitation(Home.from_env())
    with suppress(OSError):
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):  # The shell has made it readable by all.
            os.fchmod(sys.stdout.fileno(), 0o600)
    click.echo(text)  # Not `say`, which would mask the key.


@cluster.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@host_option
@click.option("--name", required=True, type=_plain(PROJECT_NAME), help="What army calls this machine.")
@click.option("--slots", type=click.IntRange(1, 256), help="Jobs at once. The default is this machine's `concurrency`.")
@click.option(
    "--tag",
    "tags",
    multiple=True,
    metavar="TAG",
    type=_plain(re.compile(r"\w[\w-]*")),
    help="For `runs_on`. It can be repeated.",
)
@click.option("--port", type=_PORTS, default=0, help="Where the scheduler reaches it. The default is any free one.")
def join(file: Path, host: str, name: str, slots: int | None, tags: tuple[str, ...], port: int) -> None:
    """Work for the scheduler that a join file names, with this machine's own settings and logins.

    Ctrl-C stops its jobs and hands their work back.
    """
    from army.config.load import load_config
    from army.core.cluster import Application

    home = Home.from_env()
    settings = load_config(home.registry).settings
    slots = slots or settings.concurrency
    application = Application(name=name, host=host, port=port, slots=slots, tags=tuple(dict.fromkeys(tags)))
    connect.prepare()
    with first_signal() as should_stop:
        connect.join(home, file, application, should_stop, _log)


@cluster.command()
@json_option
def status(as_json: bool) -> None:
    """List the machines, and what each is running.

    Exit 1 if the scheduler is not running.
    """
    from army.cli.screen import hang, marked, put, styled
    from army.pipeline.army import Army
    from army.pipeline.status import machines

    army = Army.open()
    if problem := (found := connect.read_cluster(army.home)).problem:
        raise ArmyError("cluster.not_serving", problem=problem)
    listed = machines(army, found)
    if as_json:
        return print_json([each.as_json() for each in listed])
    for each in listed:
        node = each.node
        tags = f"  tags: {', '.join(node.tags)}" if node.tags else ""
        put(f"{styled(node.name, 'strong')}  {len(each.jobs)} of {node.slots} slots in use{tags}")
        put(*(line for job in each.jobs for line in hang("  ", job)))
        put(*(line for hold in each.holds for line in marked("warn", hold.bare_reason, indent=2)))
    if not listed:
        say("No machine has joined. `army cluster invite` prints what one needs.")
    put(*(line for node in found.lost for line in marked("bad", f"{node.name} was lost.")))
    if not army.settings.cluster:
        put(*marked("warn", f"They get no job until {army.home.registry} has `cluster: true` under `settings`."))
    return None


def _log(line: str) -> None:
    say(sentence("en", line), err=True)
