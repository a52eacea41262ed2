"""The paths of a gateway's routes."""

from __future__ import annotations

from urllib.parse import quote, urlencode


def api_path(*parts: str, **query: object) -> str:
    """Each part is escaped whole, so that a name cannot lead to another route. A query of None is left out."""
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return "/v1/" + "/".join(quote(part, safe="") for part in parts) + (given and f"?{given}")
