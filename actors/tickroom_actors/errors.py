"""Failures that pass: the same request may work later."""

from tickroom.errors import TickroomError


class Unavailable(TickroomError):  # noqa: N818 - named after the HTTP status that it becomes
    """Nothing is wrong with the request, but it cannot be served now."""

    def __init__(self, code: str, message: str, retry_after_s: int = 1) -> None:
        super().__init__(code, message)
        self.retry_after_s = retry_after_s


class StoreUnavailable(Unavailable):
    """Redis gave no answer, so a write may or may not have happened."""

    def __init__(self, cause: str) -> None:
        super().__init__("store_unavailable", f"Redis is not available: {cause.rstrip('.')}.", 2)


class StoreFull(StoreUnavailable):
    """Redis is at its `maxmemory`, and wrote nothing."""


class Moved(Unavailable):
    """The room is not, or no longer, where it was asked for. Read its record again."""

    def __init__(self, message: str = "The room is moving to another host.") -> None:
        super().__init__("room_moved", message)


def room_not_found(room: str) -> TickroomError:
    return TickroomError("room_not_found", f"There is no room {room[:64]!r}.")
