"""Errors that carry a stable code, so that programs can tell them apart."""


class TickroomError(Exception):
    """A refusal or failure: `code` is stable, and `message` names the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class BuildError(TickroomError):
    """Something in a game's folder cannot be built."""

    def __init__(
        self, message: str, file: str | None = None, line: int | None = None, *, code: str = "build_failed"
    ) -> None:
        super().__init__(code, message)
        self.args = (message, file, line)  # what pickling passes back to __init__
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class Refuse(TickroomError):  # noqa: N818 - rules read `raise Refuse(...)`
    """Raised by rules to turn down a join or a command. The handler's changes are undone."""

    def __init__(self, code: str, message: str = "") -> None:
        super().__init__(code, message or code.replace("_", " "))
