"""How each provider says who is calling."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

Claims = Mapping[str, Any]

_ENTRA_BACKDATES_S = 300
_CLOCK_TOLERANCE_S = 5


@dataclass(frozen=True)
class TokenFacts:
    """What a preset found in a token. The values are raw claims, which the guard validates."""

    kind: Literal["person", "machine", "unmarked"]
    """An unmarked token may be either. Its subject gets none of the grants of group `*`."""
    principal: object
    client: object
    scopes: object
    actors: Sequence[object] = ()
    """The agents of `act`, the current one first."""
    issued_at: float | None = None
    """Where that is not simply `auth_time`, else `iat`."""


ClaimsPreset = Callable[[Claims, Claims], TokenFacts | None]
"""Takes a verified token's claims and header. Gives None unless it is an access token."""


def _actors(claims: Claims, name: str = "sub") -> list[object]:
    actors: list[object] = []
    while "act" in claims:
        claims = claims["act"]
        if not isinstance(claims, dict):
            return [None]
        actors.append(_first(claims, name, "sub"))
    return actors


def _first(claims: Claims, *names: str) -> object:
    return next((claims[name] for name in names if claims.get(name) is not None), None)


def _is_typed_as_access_token(header: Claims) -> bool:
    return str(header.get("typ")).lower() in ("at+jwt", "application/at+jwt")


def _has_machine_mark(claims: Claims) -> bool:
    """The marks of every provider, since several of them can be set to issue RFC 9068 tokens."""
    stated = (claims.get("gty"), claims.get("grant_type"))
    grants = [grant for each in stated for grant in (each if isinstance(each, list) else [each])]
    subject = claims.get("sub")
    clients = [claims.get(name) for name in ("client_id", "azp", "cid")]
    return (
        any(grant in ("client_credentials", "client-credentials") for grant in grants)
        or (isinstance(subject, str) and (subject.endswith("@clients") or subject in clients))
        or claims.get("idtyp") == "app"
        or "clientHost" in claims
    )


def rfc9068(claims: Claims, header: Claims) -> TokenFacts | None:
    if not _is_typed_as_access_token(header):
        return None
    facts = TokenFacts("person", claims.get("sub"), claims.get("client_id"), claims.get("scope", ""), _actors(claims))
    if _has_machine_mark(claims):
        return replace(facts, kind="machine")
    # Only a sign-in gives these.
    return replace(facts, kind="unmarked") if _first(claims, "auth_time", "amr", "acr", "sid") is None else facts


def keycloak(claims: Claims, header: Claims) -> TokenFacts | None:
    if claims.get("typ") != "Bearer":
        return None
    # In `act`, `sub` is a service account's user, which nobody knows the agent by.
    actors = _actors(claims, "client_id")
    facts = TokenFacts("person", claims.get("sub"), claims.get("azp"), claims.get("scope", ""), actors)
    if ("sid" in claims or actors) and not _has_machine_mark(claims):
        return facts
    return replace(facts, kind="machine") if claims.get("client_id") == claims.get("azp") else None


def entra(claims: Claims, header: Claims) -> TokenFacts | None:
    # Entra backdates `iat`. A token that would otherwise come from the future was not backdated.
    iat, issued_at = claims.get("iat"), None
    if "auth_time" not in claims and isinstance(iat, int | float):
        is_backdated = iat <= time.time() + _CLOCK_TOLERANCE_S - _ENTRA_BACKDATES_S
        issued_at = iat + _ENTRA_BACKDATES_S if is_backdated else iat
    # `sub` differs for each application, so no directory event would name it.
    client = _first(claims, "azp", "appid")
    facts = TokenFacts("person", claims.get("oid"), client, claims.get("scp"), _actors(claims), issued_at)
    is_app = claims.get("idtyp") == "app"
    if "scp" in claims and not is_app:
        return facts
    # An ID token can have `roles` too.
    if is_app or ("roles" in claims and "idtyp" not in claims and "nonce" not in claims):
        return replace(facts, kind="machine", scopes=claims.get("roles", ""))
    return None


def okta(claims: Claims, header: Claims) -> TokenFacts | None:
    if "cid" not in claims or "scp" not in claims:
        return None
    # `sub` is the login name, which can change hands.
    facts = TokenFacts("person", claims.get("uid"), claims["cid"], claims["scp"], _actors(claims))
    return facts if "uid" in claims and not _has_machine_mark(claims) else replace(facts, kind="machine")


def auth0(claims: Claims, header: Claims) -> TokenFacts | None:
    client = _first(claims, "azp", "client_id")
    facts = TokenFacts("person", claims.get("sub"), client, claims.get("scope", ""), _actors(claims))
    if _has_machine_mark(claims):
        return replace(facts, kind="machine")
    # In Auth0's default profile, only `scope` sets an access token apart from an ID token.
    return facts if "scope" in claims or _is_typed_as_access_token(header) else None
