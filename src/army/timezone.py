"""The operator's time zone: the time as they read it, and where their days begin."""

import os
import time
from datetime import UTC, date, datetime, tzinfo

from army.core.errors import ConfigError


def zone() -> tzinfo | None:
    """Where a day begins. None is the machine's own zone."""
    if not (name := os.environ.get("ARMY_TZ", "").strip()):
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ConfigError("config.bad_timezone", name=name) from None


def local_time(epoch: float) -> datetime:
    return datetime.fromtimestamp(epoch, UTC).astimezone(zone())


def local_date() -> date:
    """Today."""
    return local_time(time.time()).date()


def day_begins(day: date) -> float:
    """The day's midnight. `local_time`'s offset will not do for it: the clocks may have changed since."""
    return datetime.combine(day, datetime.min.time(), zone()).timestamp()


def local_minute(epoch: float) -> str:
    """Such as `2026-03-01 09:00`."""
    return f"{local_time(epoch):%Y-%m-%d %H:%M}"
