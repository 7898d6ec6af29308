"""Verifies a JWT's signature, issuer, audience and times against the issuer's published keys."""

import asyncio
import math
import time
from collections.abc import Sequence
from typing import Any

import httpx
import jwt

from sayso._issuer import Issuer
from sayso._tokens import header_of, time_of
from sayso.errors import UnavailableError
from sayso.guard._errors import invalid_token

# Asymmetric only: whoever can verify a shared secret's signature can also forge one.
KEY_TYPES = {
    **dict.fromkeys(("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"), ("RSA", None)),
    "ES256": ("EC", "P-256"),
    "ES384": ("EC", "P-384"),
    "ES512": ("EC", "P-521"),
    "EdDSA": ("OKP", "Ed25519"),
}
# Tokens with made-up key ids, or an issuer that is down, cause one fetch in this time.
_COOLDOWN_S = 1
_FAULTS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "has expired",
    jwt.ImmatureSignatureError: 'has no valid "nbf"',
    jwt.InvalidAudienceError: 'has no valid "aud"',
    jwt.InvalidIssuerError: 'has no valid "iss"',
    jwt.InvalidSignatureError: "has a wrong signature",
    jwt.MissingRequiredClaimError: 'lacks "iss", "aud" or "exp"',
}


def _fits(key: dict[str, Any], header: dict[str, Any]) -> bool:
    return (
        (key.get("kty"), key.get("crv")) == KEY_TYPES[header["alg"]]
        and ("kid" not in header or header["kid"] == key.get("kid"))
        and key.get("alg", header["alg"]) == header["alg"]
        and key.get("use", "sig") == "sig"
        and "verify" in key.get("key_ops", ["verify"])
    )


class Verifier:
    def __init__(
        self,
        issuer: Issuer,
        jwks_uri: httpx.URL | None,
        audiences: Sequence[str],
        algorithms: Sequence[str],
        keys_max_age: float,
        clock_tolerance: float,
    ) -> None:
        self._issuer = issuer
        self._jwks_uri = jwks_uri
        self._audiences = audiences
        self._algorithms = algorithms
        self._keys_max_age = keys_max_age
        self._clock_tolerance = clock_tolerance
        self._keys: list[dict[str, Any]] = []
        self._fetched_at = self._failed_at = -math.inf
        self._fetching = asyncio.Lock()

    async def verify(self, token: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """The token's claims and header. Raises `UnavailableError` if the keys cannot be had."""
        header = header_of(token)
        if header is None:
            raise invalid_token("is not one that this service knows")
        if header.get("alg") not in self._algorithms:
            raise invalid_token("uses an algorithm that is not allowed")
        keys = await self._keys_for(header, self._keys_max_age) or await self._keys_for(header, _COOLDOWN_S)
        if len(keys) != 1:
            raise invalid_token("does not say which key signed it" if keys else "is signed with an unknown key")
        try:
            claims = jwt.decode(
                token,
                jwt.PyJWK(keys[0], header["alg"]),
                algorithms=[header["alg"]],
                issuer=self._issuer.name,
                audience=self._audiences,
                leeway=self._clock_tolerance,
                options={
                    "require": ["exp"],
                    "enforce_minimum_key_length": True,
                    "verify_iat": False,
                    "verify_sub": False,
                    "verify_jti": False,
                },
            )
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
            fault = _FAULTS.get(type(error), "is malformed")
        else:
            # PyJWT takes a time that is written as a string.
            if all(time_of(claims[name]) for name in ("exp", "nbf", "iat") if name in claims):
                return claims, header
            fault = "has a malformed time"
        raise invalid_token(fault)

    async def _keys_for(self, header: dict[str, Any], max_age: float) -> list[dict[str, Any]]:
        # Checked before the lock too, so that a made-up key id holds up no token with a known one.
        if time.monotonic() - self._fetched_at >= max_age:
            async with self._fetching:
                if time.monotonic() - self._fetched_at >= max_age:
                    await self._fetch()
        return [key for key in self._keys if _fits(key, header)]

    async def _fetch(self) -> None:
        began = time.monotonic()
        unavailable = UnavailableError("unreachable", f"the keys of {self._issuer.name} could not be had")
        if began - self._failed_at < _COOLDOWN_S:
            raise unavailable
        try:
            self._jwks_uri = self._jwks_uri or await self._issuer.discover("jwks_uri")
            keys = (await self._issuer.get(self._jwks_uri)).get("keys")
            if not isinstance(keys, list) or not all(isinstance(key, dict) for key in keys):
                raise unavailable
        except UnavailableError:
            self._failed_at = time.monotonic()
            raise
        self._keys, self._fetched_at = keys, began
