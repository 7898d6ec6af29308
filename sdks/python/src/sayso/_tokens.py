"""What can be read from a token without verifying it."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from typing import Any

_YEAR_10000 = 253_402_300_800


def sha256(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def _part(token: str, index: int) -> dict[str, Any] | None:
    parts = token.split(".")
    try:
        part = json.loads(base64.urlsafe_b64decode(parts[index] + "==")) if len(parts) == 3 else None
    except (ValueError, RecursionError):
        return None
    return part if isinstance(part, dict) else None


def header_of(token: str) -> dict[str, Any] | None:
    """None if the token is not a JWT."""
    return _part(token, 0)


def unverified_claims(token: str) -> dict[str, Any]:
    return _part(token, 1) or {}


def digest_of(token: str) -> str:
    """What Sayso knows a token by. A JWT's signature is left out, since its holder can spell that in other ways."""
    return sha256((token if header_of(token) is None else token.rpartition(".")[0]).encode())


def time_of(claim: object) -> datetime | None:
    """None unless the claim is a time in seconds. One in milliseconds lies beyond the year 10000."""
    if isinstance(claim, bool) or not isinstance(claim, int | float) or not 0 <= claim < _YEAR_10000:
        return None
    return datetime.fromtimestamp(claim, UTC)
