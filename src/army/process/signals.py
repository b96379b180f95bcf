"""Being asked to stop, so that a command can end what it started in order."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_stop(note: Callable[[str], object]) -> Iterator[None]:
    """Meanwhile Ctrl-C, SIGTERM and SIGHUP only give `note` their name. Under nohup, SIGHUP stays ignored."""

    def handle(number: int, _: object) -> None:
        note(signal.Signals(number).name)

    hangup = () if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else (signal.SIGHUP,)
    before = {each: signal.signal(each, handle) for each in (signal.SIGINT, signal.SIGTERM, *hangup)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


@contextmanager
def first_signal() -> Iterator[Callable[[], str | None]]:
    """As `on_stop`, for code that asks: it gives the name of the first signal so far."""
    names: list[str] = []
    with on_stop(names.append):
        yield lambda: next(iter(names), None)
