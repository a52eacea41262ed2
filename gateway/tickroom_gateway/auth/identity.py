"""Who a player is: a guest, or the subject of one of the studio's own JWTs."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import jwt

from tickroom.errors import TickroomError
from tickroom_gateway.auth.jwks import KeySet
from tickroom_gateway.auth.signing import ISSUER, Signer
from tickroom_gateway.http.plain import check_plain
from tickroom_gateway.settings import Settings

CLOCK_SKEW_S = 30  # between the studio's servers and ours
RENEW_AFTER_S = 86_400  # a younger guest token is left as it is, so that clients seldom have one to store
_SECRET_ALGORITHMS = ["HS256", "HS384", "HS512"]


@dataclass(frozen=True)
class Identity:
    account: str
    guest: bool
    claims: Mapping[str, Any] = field(default_factory=dict)
    renewed_token: str | None = field(default=None, repr=False, compare=False)  # of a guest whose own is ageing


def account_id(issuer: str, subject: str) -> str:
    """It depends on no secret, so that accounts outlive a change of keys and a backend can compute it."""
    return hashlib.sha256(f"{issuer}\n{subject}".encode()).hexdigest()[:32]


def _is_anonymous(claims: Mapping[str, Any]) -> bool:
    """Supabase and Firebase give a signed token to anyone who asks, and mark it so."""
    firebase = claims.get("firebase")
    method = firebase.get("sign_in_provider") if isinstance(firebase, dict) else None
    return claims.get("is_anonymous") is True or method == "anonymous"


class Identities:
    def __init__(self, settings: Settings, secret: str) -> None:
        self._settings = settings
        self._guests = Signer(secret, "guest", settings.limits.guest_s)
        self._keys = KeySet(settings.jwks_url) if settings.jwks_url else None

    def new_guest(self) -> tuple[str, str]:
        """An account and its token. Nothing is stored."""
        subject = secrets.token_urlsafe(16)
        return account_id(ISSUER, subject), self._guests.sign({"sub": subject})

    async def verify(self, token: str) -> Identity:
        try:
            try:
                return self._verify_guest_token(token)
            except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError):
                unverified = jwt.decode_complete(token, options={"verify_signature": False})
                if unverified["payload"].get("iss") == ISSUER:
                    raise
            return await self._verify_studio_token(token, unverified["header"])
        except jwt.ExpiredSignatureError:
            raise TickroomError("token_expired", "The token has expired.") from None
        except (jwt.PyJWTError, ValueError, OverflowError, RecursionError) as error:
            raise TickroomError("invalid_token", f"The token is refused: {str(error)[:200]}.") from None

    def renewed_guest_token(self, token: str, account: str) -> str | None:
        """None unless it is a good, ageing token of that guest."""
        try:
            guest = self._verify_guest_token(token)
        except (jwt.PyJWTError, ValueError, RecursionError):
            return None
        return guest.renewed_token if guest.account == account else None

    def _verify_guest_token(self, token: str) -> Identity:
        claims = self._guests.verify(token)
        renewed = None
        if self._guests.age_s(claims) > min(RENEW_AFTER_S, self._guests.lifetime_s / 2):
            renewed = self._guests.sign({"sub": claims["sub"]})
        return Identity(account_id(ISSUER, claims["sub"]), guest=True, renewed_token=renewed)

    async def _verify_studio_token(self, token: str, header: Mapping[str, Any]) -> Identity:
        key, algorithms = await self._key_for(header)
        party_claim = None if self._settings.jwt_audience_claim == "aud" else self._settings.jwt_audience_claim
        claims = jwt.decode(
            token,
            key,
            algorithms,
            issuer=self._settings.jwt_issuer,
            audience=self._settings.jwt_audience,
            leeway=CLOCK_SKEW_S,
            options={"require": ["exp", "iss", "sub"], "verify_aud": party_claim is None},
        )
        if party_claim:
            self._check_party(claims, party_claim)
        check_plain(claims, self._settings.limits.nesting)
        if not claims["sub"]:
            raise ValueError("its `sub` is empty")
        return Identity(account_id(claims["iss"], claims["sub"]), guest=_is_anonymous(claims), claims=claims)

    def _check_party(self, claims: Mapping[str, Any], name: str) -> None:
        """For tokens that name the application which asked for them, and no audience."""
        if claims.get(name) not in (self._settings.jwt_audience or "").replace(",", " ").split():
            raise ValueError(f"its `{name}` is not one that this gateway expects")
        if claims.get("sts") == "pending":  # Clerk's word for a sign-in that has a step to go
            raise ValueError("its session is still pending")

    async def _key_for(self, header: Mapping[str, Any]) -> tuple[Any, list[str]]:
        """A token's header picks among the configured keys, and can never turn a public key into a secret."""
        algorithm = header.get("alg")
        if self._settings.jwt_secret and algorithm in _SECRET_ALGORITHMS:
            return self._settings.jwt_secret, _SECRET_ALGORITHMS
        if self._keys and isinstance(algorithm, str) and algorithm not in (*_SECRET_ALGORITHMS, "none"):
            return await self._keys.find(header.get("kid"), algorithm), [algorithm]
        raise ValueError("this gateway has no key of the kind that signed it")
