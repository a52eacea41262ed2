"""Help for a name that was mistyped."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


def near_name(name: object, known: Iterable[str]) -> str:
    """A sentence, with a space before it, that offers the nearest known name, or else lists them."""
    names = list(known)
    near = get_close_matches(str(name)[:80].lower(), [each.lower() for each in names], n=1)
    if near:
        return f" Did you mean {next(each for each in names if each.lower() == near[0])!r}?"
    if not names:
        return " There are none."
    return f" There are: {', '.join(names[:_MOST_LISTED])}{', ...' if len(names) > _MOST_LISTED else '.'}"
