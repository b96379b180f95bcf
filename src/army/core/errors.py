"""Errors that people see: the cause, and what to do next."""

from typing import Any

from army.catalogue import Phrase


class ArmyError(Exception):
    """`key` is `AREA.CODE` or `AREA.CODE.VARIANT` in the catalogue. Its `next` is the entry's, unless one is given."""

    exit_code = 1

    def __init__(self, key: str, /, *, next: str | None = None, **values: object) -> None:
        self.message: str = Phrase(key, **values)
        self.next: str = next or Phrase(f"{key}.next", **values)
        self.code = key.split(".")[1]
        super().__init__(self.message)

    @property
    def text(self) -> Phrase:
        """The cause and the next step together."""
        return Phrase("term.error", message=self.message, next=self.next)

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "next": self.next}

    def __reduce__(self) -> tuple[Any, ...]:
        """An error comes back from a job's process as it was, whatever its class's own arguments are."""
        return type(self).__new__, (type(self), *self.args), vars(self)


class ConfigError(ArmyError):
    """The command or the configuration is wrong; trying again will not help."""

    exit_code = 2


class Unavailable(ArmyError):
    """The other side did not answer, or asked for time. A write may or may not have happened: look before resending."""

    def __init__(self, key: str, /, *, not_before: float | None = None, **values: Any) -> None:
        super().__init__(key, **values)
        self.not_before = not_before


class LoggedOut(ConfigError):
    """The forge does not take army's credential, or there is none."""


class Refused(ArmyError):
    """The forge said no to a push, a pull request or a merge, and will until a person changes something."""


class CardRefused(Refused):
    """A chat does not take this card, or no longer lets its message change. Other cards may still pass."""


class Moved(ArmyError):
    """A branch is no longer where it was seen. Nothing was changed; look again."""


class Interrupted(Exception):
    """A job was told to stop. The message says why."""
