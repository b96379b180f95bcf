"""Being asked to stop, so that a command can end what it started in order."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_stop(note: Callable[[str], object]) -> Iterator[None]:
    """Meanwhile Ctrl-C, SIGTERM and SIGHUP only give `note` their name. One that is ignored, as by nohup, stays so."""

    def handle(number: int, _: object) -> None:
        note(signal.Signals(number).name)

    asked = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = {each: signal.signal(each, handle) for each in asked if signal.getsignal(each) != signal.SIG_IGN}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
