"""For a studio's own backend: `Backend` calls in, and `verify` checks the calls that come out."""

from tickroom.backend.client import Account, Backend, RoomInfo
from tickroom.backend.signatures import SIGNATURE_HEADER, Call, Result, Results, verify
from tickroom.client.gateways import RequestError

__all__ = [
    "SIGNATURE_HEADER",
    "Account",
    "Backend",
    "Call",
    "RequestError",
    "Result",
    "Results",
    "RoomInfo",
    "verify",
]
