"""Errors that people see: the cause, and what to do next."""


class ArmyError(Exception):
    exit_code = 1

    def __init__(self, code: str, message: str, next: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.next = next

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "next": self.next}


class ConfigError(ArmyError):
    """The command or the configuration is wrong; trying again will not help."""

    exit_code = 2


class Unavailable(ArmyError):
    """The other side did not answer, or asked for time. A write may or may not have happened: look before resending."""

    def __init__(self, code: str, message: str, next: str, *, not_before: float | None = None) -> None:
        super().__init__(code, message, next)
        self.not_before = not_before


class Refused(ArmyError):
    """The forge said no to a push, a pull request or a merge, and will until a person changes something."""


class Moved(ArmyError):
    """A branch is no longer where it was seen. Nothing was changed; look again."""


class Interrupted(Exception):
    """A job was told to stop. The message says why."""
