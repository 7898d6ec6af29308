"""What a request's headers say of its token, run and chain. Nobody vouches for the last two."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from sayso._options import is_id
from sayso.guard._errors import GuardError

# Printable ASCII without the comma, which is how two headers would pass for one unknown run.
_ENCODED = re.compile(r"(?:[!-$&-+\--~]|%[0-9A-Fa-f]{2})+")
_CHAIN = ("sayso-run", "sayso-prior-actors", "sayso-scopes", "sayso-exclude-everyone")


@dataclass(frozen=True)
class ClaimedChain:
    run: str | None
    actors: list[str]
    scopes: list[str] | None
    exclude_everyone: bool


class Headers:
    def __init__(self, headers: Mapping[str, str]) -> None:
        # Starlette's `get` gives only the first of a repeated header, and its `items` gives each.
        self._values: dict[str, str] = {}
        for given, value in headers.items():
            name = given.lower()
            self._values[name] = f"{self._values[name]}, {value}" if name in self._values else value

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def bearer(self) -> str:
        words = self._values.get("authorization", "").split()
        if not words or words[0].lower() != "bearer":
            raise GuardError("unauthenticated", "the request has no credentials that this service knows")
        if len(words) != 2:
            raise GuardError("invalid_request", 'Authorization: must be "Bearer" and one token')
        return words[1]

    def one_id(self, name: str) -> str | None:
        return _decoded(name, self._values[name]) if name in self else None

    def chain(self) -> ClaimedChain | None:
        if not any(name in self for name in _CHAIN):
            return None
        actors, scopes = self._values.get("sayso-prior-actors"), self._values.get("sayso-scopes")
        return ClaimedChain(
            self.one_id("sayso-run"),
            [] if actors is None else [_decoded("sayso-prior-actors", each.strip()) for each in actors.split(",")],
            None if scopes is None else [_decoded("sayso-scopes", each.strip()) for each in scopes.split(",") if each],
            "sayso-exclude-everyone" in self,
        )


def _decoded(header: str, encoded: str) -> str:
    with suppress(UnicodeDecodeError):
        if _ENCODED.fullmatch(encoded) and is_id(decoded := unquote(encoded, errors="strict")):
            return decoded
    raise GuardError("invalid_request", f"{header}: an id must be percent-encoded, and 1 to 512 printable bytes")
