"""For the service that holds the privileged credential. `sayso.guard.fastapi` puts it on routes."""

from sayso.guard._caller import Caller
from sayso.guard._claims import ClaimsPreset, TokenFacts, auth0, entra, keycloak, okta, rfc9068
from sayso.guard._errors import GuardError
from sayso.guard._guard import Guard

__all__ = [
    "Caller",
    "ClaimsPreset",
    "Guard",
    "GuardError",
    "TokenFacts",
    "auth0",
    "entra",
    "keycloak",
    "okta",
    "rfc9068",
]
