"""What an operator can set. docs/reference/settings.md explains each."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from yarl import URL

from tickroom.errors import TickroomError

MIN_SECRET_LENGTH = 32  # a shorter key can be guessed offline from one token
DEV_ADDRESS_FACTOR = 10  # under `tickroom dev` every player and every bot has the same address

_LIMIT_PREFIX = "TICKROOM_LIMIT_"
_TEXTS = (
    *("operator_token", "secret", "public_url", "asset_url", "metrics_access"),
    *("jwt_secret", "jwks_url", "jwt_issuer", "jwt_audience", "jwt_audience_claim"),
)
_LISTS = ("allowed_origins", "trusted_proxies", "tokens")


@dataclass(frozen=True)
class Limits:
    """An address may be a whole school behind one router, so its limits are far above an account's."""

    # Per minute, counted in Redis across all gateways. A whole minute's worth may come at once.
    guests_per_address: int = 600
    joins_per_address: int = 1200
    joins_per_account: int = 120
    rooms_per_address: int = 300
    rooms_per_account: int = 30
    wrong_codes_per_address: int = 60

    # At one time, counted in Redis: joins that hold a room or a party's seats, and whose socket has not been opened.
    unclaimed_per_address: int = 32
    unclaimed_per_account: int = 3

    # Counted by each gateway for itself.
    requests_per_address: int = 12_000  # per minute
    sockets_per_address: int = 1000
    sockets_per_account: int = 32
    sockets: int = 10_000
    connections_per_address: int = 2000
    connections: int = 20_000  # sockets and HTTP together
    reply_bytes_per_address: int = 32 * 2**20  # that have yet to be read
    reply_bytes: int = 256 * 2**20

    messages_per_second: int = 400
    message_bytes: int = 16 * 2**10
    backlog_bytes: int = 2**20
    body_bytes: int = 16 * 2**10
    nesting: int = 16
    party: int = 16

    room_wait_s: int = 15
    request_s: int = 30
    reply_s: int = 30
    upload_s: int = 600
    idle_s: int = 75  # above the time for which a proxy reuses a connection, commonly 60 s
    silence_s: int = 20
    ticket_s: int = 30
    resume_s: int = 7 * 86_400
    guest_s: int = 365 * 86_400


@dataclass(frozen=True)
class Settings:
    redis_url: str = field(repr=False)
    operator_token: str | None = field(default=None, repr=False)
    tokens: tuple[str, ...] = field(default=(), repr=False)  # each NAME:SCOPE:SECRET
    secret: str | None = field(default=None, repr=False)  # None: one is made, and kept in Redis
    public_url: str | None = None
    asset_url: str | None = None
    allowed_origins: tuple[str, ...] = ()
    trusted_proxies: tuple[str, ...] = ()
    jwt_secret: str | None = field(default=None, repr=False)
    jwks_url: str | None = None
    jwt_issuer: str | None = None
    jwt_audience: str | None = None
    jwt_audience_claim: str | None = None  # None: `aud`
    metrics_access: str | None = None  # None: anyone
    limits: Limits = Limits()
    dev: bool = False
    latency_ms: float = 0
    jitter_ms: float = 0
    jitter_seed: int = 0

    @classmethod
    def from_environment(cls, environment: Mapping[str, str], **given: Any) -> Settings:
        """Reads the `TICKROOM_` variables. Each keyword that is not None takes their place."""
        values: dict[str, Any] = {name: environment.get(_variable(name)) or None for name in _TEXTS}
        for name in _LISTS:
            values[name] = tuple(environment.get(_variable(name), "").replace(",", " ").split())
        values["limits"] = _read_limits(environment, bool(given.get("dev")))
        return cls(**values | {name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        self._check_identity()
        self._check_addresses()
        if self.metrics_access not in (None, "anyone", "operators"):
            raise _invalid("metrics_access", "must be anyone or operators")
        if not (0 <= self.latency_ms <= 10_000 and 0 <= self.jitter_ms <= 10_000):
            raise TickroomError("invalid_setting", "Latency and jitter must each be from 0 to 10000 ms.")

    def _check_identity(self) -> None:
        for name in ("secret", "jwt_secret"):
            if (secret := getattr(self, name)) is not None and len(secret) < MIN_SECRET_LENGTH:
                raise _invalid(name, f"must have at least {MIN_SECRET_LENGTH} characters")
        if (self.jwt_secret or self.jwks_url) and not self.jwt_issuer:
            raise _invalid("jwt_issuer", "must be set to the `iss` of your tokens: account ids are derived from it")
        if self.jwt_audience_claim not in (None, "aud", "azp", "client_id"):
            raise _invalid("jwt_audience_claim", "must be aud, azp or client_id")
        if self.jwt_audience_claim and not self.jwt_audience:
            raise _invalid("jwt_audience", f"must be set to the `{self.jwt_audience_claim}` of your tokens")
        if self.jwks_url:
            url = _web_url("jwks_url", self.jwks_url)
            if url.scheme != "https" and not is_loopback(url.host):
                raise _invalid("jwks_url", "must use https, or anyone on the way could sign in as any player")
            if not self.jwt_audience:
                raise _invalid("jwt_audience", "must be set with a JWKS, whose keys sign other services' tokens too")

    def _check_addresses(self) -> None:
        if self.public_url:
            _web_url("public_url", self.public_url)
        if self.asset_url:
            _web_url("asset_url", self.asset_url)
        for origin in self.allowed_origins:
            if origin != "*" and ("://" not in origin or "/" in origin.partition("://")[2] or ";" in origin):
                raise _invalid("allowed_origins", f"holds {origin!r}; write https://example.com, with no path")
        for proxy in self.trusted_proxies:
            try:
                ipaddress.ip_network(proxy, strict=False)
            except ValueError:
                raise _invalid("trusted_proxies", f"holds {proxy!r}, which is no IP address or network") from None


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _read_limits(environment: Mapping[str, str], dev: bool) -> Limits:
    values = {each.name: getattr(Limits, each.name) for each in fields(Limits)}
    if dev:
        values |= {name: value * DEV_ADDRESS_FACTOR for name, value in values.items() if name.endswith("_address")}
    for variable, text in environment.items():
        if variable.startswith(_LIMIT_PREFIX):
            name = variable.removeprefix(_LIMIT_PREFIX).lower()
            if name not in values:
                raise _invalid(f"limit_{name}", f"names no limit. The limits are: {', '.join(values)}")
            if not (text.isdecimal() and len(text) < 12 and int(text) > 0):
                raise _invalid(f"limit_{name}", f"must be a whole number above 0, not {text!r}")
            values[name] = int(text)
    return Limits(**values)


def _web_url(name: str, text: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise _invalid(name, f"must be an http or https URL, not {text!r}")
    return url


def _variable(name: str) -> str:
    return f"TICKROOM_{name.upper()}"


def _invalid(name: str, complaint: str) -> TickroomError:
    return TickroomError("invalid_setting", f"{_variable(name)} {complaint}.")
