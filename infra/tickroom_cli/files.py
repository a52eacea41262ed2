"""Writing the files that a user names."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from tickroom.errors import TickroomError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns the system's refusal into an error that names the path."""
    try:
        yield
    except OSError as error:
        raise TickroomError("file_unwritable", f"{path} cannot be written: {error.strerror}.") from None
