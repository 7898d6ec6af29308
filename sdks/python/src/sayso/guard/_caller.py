"""Who is calling, from a verified token and the headers that narrow it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, cast
from uuid import uuid4

from sayso._options import is_id
from sayso._tokens import time_of
from sayso.guard._claims import TokenFacts
from sayso.guard._errors import GuardError, invalid_token
from sayso.guard._headers import ClaimedChain
from sayso.models import Delegation

MAX_PRIOR_ACTORS = 16


@dataclass
class Use:
    """What one request has done to its budgets."""

    token_digest: str
    reservation: str | None
    """What the agent says that its harness has taken for this request. Sayso tells whether that is so."""
    spend: str = field(default_factory=lambda: str(uuid4()))
    """Made here, since an agent that could choose the key would send the same one for ever."""
    request: Mapping[str, object] | None = None
    """What a person is shown, unless `require` is given other arguments."""
    has_begun: bool = False
    searches: set[str] = field(default_factory=set)
    """The verbs for which a search has been counted."""


@dataclass(frozen=True)
class Caller:
    """The sender of one request. It never holds the token."""

    principal: str
    client: str
    scopes: tuple[str, ...]
    issued_at: datetime
    expires_at: datetime
    delegation: Delegation | None
    """None only for a person who acts directly."""
    exclude_everyone: bool
    """Nothing says that a person is behind the token, so the grants of group `*` do not count."""
    claims: Mapping[str, Any] = field(repr=False)
    _use: Use = field(repr=False)


def _id(what: str, value: object) -> str:
    if not is_id(value):
        raise invalid_token(f"names no valid {what}")
    return cast(str, value)


def caller_of(
    claims: Mapping[str, Any],
    facts: TokenFacts | None,
    first_party: Collection[str],
    machines: Mapping[str, str],
    use: Use,
) -> Caller:
    # Taking it as a bearer token would undo the binding that DPoP or mutual TLS gave it.
    if "cnf" in claims:
        raise invalid_token("is bound to a key, and this service verifies no proof of one")
    if facts is None:
        raise invalid_token("is not an access token of a person or a machine")
    client = _id("client", facts.client)
    listed = facts.scopes.split(" ") if isinstance(facts.scopes, str) else facts.scopes
    if not isinstance(listed, list | tuple):
        raise invalid_token("has malformed scopes")
    scopes = [scope for scope in listed if is_id(scope)]
    if facts.kind == "machine" and client not in machines:
        raise invalid_token("has no person behind it, and its client is not a machine that this service knows")
    principal = machines[client] if facts.kind == "machine" else _id("subject", facts.principal)
    issued_at = time_of(claims.get("auth_time", claims.get("iat")) if facts.issued_at is None else facts.issued_at)
    expires_at = time_of(claims["exp"])
    if issued_at is None or expires_at is None:
        raise invalid_token('has no valid "auth_time" or "iat"')

    delegation = None
    # Most providers send no `act`, so its absence alone does not show that a person is calling.
    if facts.kind == "machine" or facts.actors or "act" in claims or client not in first_party:
        # `act` need not name the client, whose suspension must stop its tokens all the same.
        actor, *prior = dict.fromkeys([*(_id("actor", actor) for actor in facts.actors), client])
        delegation = Delegation(actor=actor, prior_actors=prior, scopes=scopes, issued_at=issued_at)
    is_unmarked = facts.kind == "unmarked"
    return Caller(principal, client, tuple(scopes), issued_at, expires_at, delegation, is_unmarked, claims, use)


def narrowed(caller: Caller, claimed: ClaimedChain | None, require_run: bool) -> Caller:
    """Adds what the headers claim to what the token proves. Nothing here can widen what the caller may do."""
    if caller.delegation is None and claimed is None:
        return caller
    # The headers admit that an agent holds a person's own token. To ignore them would let a stopped run go on.
    proven = caller.delegation or Delegation(actor=caller.client, scopes=list(caller.scopes))
    claimed = claimed or ClaimedChain(None, [], None, False)
    prior = [actor for actor in dict.fromkeys([*(proven.prior_actors or []), *claimed.actors]) if actor != proven.actor]
    if len(prior) > MAX_PRIOR_ACTORS:
        raise GuardError("invalid_request", f"a chain has at most {MAX_PRIOR_ACTORS} prior actors")
    scopes = [scope for scope in proven.scopes if claimed.scopes is None or scope in claimed.scopes]
    delegation = Delegation(
        actor=proven.actor,
        prior_actors=prior,
        scopes=scopes,
        issued_at=caller.issued_at,
        run=claimed.run,
        token=caller._use.token_digest,
        require_run=require_run or None,
    )
    exclude_everyone = caller.exclude_everyone or claimed.exclude_everyone
    return replace(caller, scopes=tuple(scopes), delegation=delegation, exclude_everyone=exclude_everyone)
