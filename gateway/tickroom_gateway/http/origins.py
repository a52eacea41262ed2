"""Which web pages may use the gateway. Browsers apply no CORS to a WebSocket, so a stranger is refused outright."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from yarl import URL

from tickroom.errors import TickroomError
from tickroom_gateway.http.errors import quoted
from tickroom_gateway.settings import Settings, is_loopback

PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "7200",
}


class Origins:
    def __init__(self, settings: Settings) -> None:
        self._allowed = {each.lower() for each in settings.allowed_origins}
        self._patterns = [_pattern(each) for each in self._allowed]
        self._dev = settings.dev
        self._assets = f" {URL(settings.asset_url).origin()}" if settings.asset_url else ""

    def admit(self, origin: str, base_url: str) -> dict[str, str]:
        """The CORS headers for an origin that is allowed."""
        if not (origin.isascii() and origin.isprintable() and self._allows(origin.lower(), base_url.lower())):
            raise TickroomError(
                "origin_refused", f"Pages from {quoted(origin)} may not use this gateway: see TICKROOM_ALLOWED_ORIGINS."
            )
        return {"Access-Control-Allow-Origin": origin, "Access-Control-Expose-Headers": "Retry-After"}

    def page_policy(self, socket_url: str) -> str:
        """The Content-Security-Policy of our pages. Scripts come from this gateway alone, and never from text."""
        embedders = "*" if self._dev else " ".join(["'self'", *sorted(self._allowed)])
        socket, data = urlsplit(socket_url), f"data: blob:{self._assets}"
        return (
            "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self' blob:; "
            f"connect-src 'self' {socket.scheme}://{socket.netloc} {data}; style-src 'self' 'unsafe-inline'; "
            f"img-src 'self' {data}; media-src 'self' {data}; font-src 'self' data:{self._assets}; "
            f"base-uri 'none'; form-action 'self'; frame-ancestors {embedders}"
        )

    def _allows(self, origin: str, base_url: str) -> bool:
        if "*" in self._allowed or any(each.fullmatch(origin) for each in self._patterns):
            return True
        try:
            page, own = urlsplit(origin), urlsplit(base_url)
        except ValueError:
            return False
        # An https page on our own host is ours too: a proxy may end TLS without saying so.
        is_own = page.netloc == own.netloc and page.scheme in ("https", own.scheme)
        is_local = is_loopback(page.hostname) or (page.hostname or "").endswith(".localhost")
        return is_own or (self._dev and is_local)


def _pattern(allowed: str) -> re.Pattern[str]:
    """As in a Content-Security-Policy, a leading `*.` is any subdomain, and a final `:*` any port."""
    subdomains, port = r"://([a-z0-9_-]+\.)+", r"(:\d{1,5})?"
    return re.compile(re.escape(allowed).replace(re.escape("://*."), subdomains).replace(re.escape(":*"), port))
