import logging
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import httpx

from sayso import _options
from sayso._arguments import shown_arguments
from sayso._authority import Need, Needs, Party, Search, Verdict, judge, judge_delegation, listed
from sayso._issuer import Issuer
from sayso._tokens import digest_of, time_of
from sayso.client import AsyncSayso
from sayso.errors import RefusedError, SaysoError
from sayso.guard._caller import Caller, Use, caller_of, narrowed
from sayso.guard._claims import ClaimsPreset, rfc9068
from sayso.guard._errors import FLAWS, GuardError, invalid_token, refusal
from sayso.guard._headers import Headers
from sayso.guard._verifier import KEY_TYPES, Verifier
from sayso.models import Delegation, Filter

_log = logging.getLogger("sayso.guard")
_ISSUER_TIMEOUT_S = 5


def _outage(error: SaysoError) -> GuardError:
    _log.error("The Sayso guard got no answer: %s (%s)", error.message, error.code)
    return GuardError("unavailable", "authority cannot be confirmed at the moment")


@contextmanager
def _failing_closed() -> Iterator[None]:
    try:
        yield
    except SaysoError as error:
        if isinstance(error, RefusedError) and error.is_about_input:
            raise GuardError("invalid_request", error.message) from error
        raise _outage(error) from error


class Guard:
    """Allows what both the token's scopes and the person's entitlement allow, and raises `GuardError` otherwise.

    A person acts directly only through the clients in `first_party`. Any other client is an agent.
    """

    def __init__(
        self,
        sayso: AsyncSayso,
        *,
        issuer: str,
        audience: str | Collection[str],
        claims: ClaimsPreset = rfc9068,
        first_party: Collection[str] = (),
        machines: Mapping[str, str] | None = None,
        require_run: bool | Collection[str] = False,
        jwks_uri: str | None = None,
        keys_max_age: float = 60,
        algorithms: Collection[str] = tuple(KEY_TYPES),
        clock_tolerance: float = 5,
        allow_insecure_http: bool = False,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        if not isinstance(sayso, AsyncSayso):
            raise _options.invalid("sayso", "must be an AsyncSayso")
        if not callable(claims):
            raise _options.invalid("claims", "must be a preset, such as sayso.guard.keycloak")
        audiences = _options.ids("audience", [audience] if isinstance(audience, str) else audience)
        if not audiences:
            raise _options.invalid("audience", "must be one name or several")
        allowed = _options.ids("algorithms", algorithms)
        if not allowed or not set(allowed) <= KEY_TYPES.keys():
            raise _options.invalid("algorithms", f"must be some of {', '.join(KEY_TYPES)}")
        keys_url = None if jwks_uri is None else _options.secure_url("jwks_uri", jwks_uri, allow_insecure_http)
        if keys_url is None:
            _options.secure_url("issuer", issuer, allow_insecure_http)

        self.issuer = issuer
        self._sayso = sayso
        self._claims = claims
        self._first_party = _options.ids("first_party", first_party)
        self._machines = {client: _options.an_id("machines", name) for client, name in (machines or {}).items()}
        self._require_run = require_run if isinstance(require_run, bool) else _options.ids("require_run", require_run)
        self._clock_tolerance = _options.seconds("clock_tolerance", clock_tolerance)
        self._provider = Issuer(issuer, allow_insecure_http, _ISSUER_TIMEOUT_S, transport)
        max_age = _options.seconds("keys_max_age", keys_max_age)
        self._verifier = Verifier(self._provider, keys_url, audiences, allowed, max_age, self._clock_tolerance)

    async def authenticate(self, headers: Mapping[str, str]) -> Caller:
        """Finds out who sent a request with these headers. That allows them nothing yet."""
        given = Headers(headers)
        token = given.bearer()
        with _failing_closed():
            claims, header = await self._verifier.verify(token)
        # To ignore it would judge a worker's request by the worker's own grants.
        if "sayso-on-behalf-of" in given:
            raise invalid_token("is not of a worker that is trusted to act for others")
        use = Use(digest_of(token), given.one_id("sayso-reservation"))
        caller = caller_of(claims, self._claims(claims, header), self._first_party, self._machines, use)
        required = self._require_run
        return narrowed(caller, given.chain(), required if isinstance(required, bool) else caller.client in required)

    async def require(
        self, caller: Caller, needs: Needs, *, arguments: Mapping[str, object] | None = None, new_use: bool = False
    ) -> None:
        """Returns if the caller meets every need, at one revision.

        `arguments` are what a person approves. A request takes one unit of a budget for each resource, however often it
        is checked; `new_use` takes another. Even a missing scope is left for Sayso to find, so that it is audited.
        """
        self._refuse_if_expired(caller)
        use = caller._use
        spend = str(uuid4()) if _options.flag("new_use", new_use) else use.spend
        party = Party(caller.principal, caller.delegation, caller.exclude_everyone)
        party = party.metered(spend=spend, reservation=use.reservation)
        with _failing_closed():
            wanted = listed(needs)

            def shown(need: Need) -> dict[str, Any] | None:
                if caller.delegation is None:
                    return None
                if arguments is not None:
                    return shown_arguments(arguments, spend, len(wanted))
                details = {name: value for name in ("context", "properties") if (value := getattr(need, name))}
                # Where the request is unknown, an approval must not serve some other one.
                return shown_arguments({**(use.request or {"request": object()}), **details}, spend, len(wanted))

            await self._refuse_if_recalled(caller, wanted[0].verb)
            verdict = await judge(self._sayso, [party.check(need, shown(need)) for need in wanted])
        if not verdict.allowed:
            raise refusal(verdict, [need.verb for need in wanted], repeatable=not use.has_begun)
        use.has_begun = True

    async def list_filter(self, caller: Caller, search: Search) -> Filter:
        """A filter for the rows of your own table on which the caller may do the verb, within an agent's task."""
        self._refuse_if_expired(caller)
        party = Party(caller.principal, caller.delegation, caller.exclude_everyone)
        with _failing_closed():
            request = party.metered(counted=True).filter(search)
            await self._refuse_if_recalled(caller, search.verb)
            await self._count_search(caller, search.verb)
        try:
            return await self._sayso.list_filter(request)
        except RefusedError as error:
            if error.code in FLAWS:
                raise refusal(Verdict(search.verb, None, error.code), [search.verb]) from error
            # Any other refusal is of the service's own question, and no fault of its caller.
            raise
        except SaysoError as error:
            raise _outage(error) from error

    async def aclose(self) -> None:
        await self._provider.http.aclose()

    def _refuse_if_expired(self, caller: Caller) -> None:
        if time.time() >= caller.expires_at.timestamp() + self._clock_tolerance:
            raise invalid_token("has expired")

    async def _count_search(self, caller: Caller, verb: str) -> None:
        """An agent's search is one use of a budget, however many filters its request asks for."""
        use = caller._use
        if caller.delegation is None or verb in use.searches:
            return
        delegation = caller.delegation.model_copy(update={"spend": use.spend, "reservation": use.reservation})
        arguments = shown_arguments(use.request or {"request": object()}, use.spend, 1)
        verdict = await judge_delegation(self._sayso, caller.principal, verb, delegation, arguments=arguments)
        if not verdict.allowed:
            raise refusal(verdict, [verb], repeatable=not use.has_begun)
        use.has_begun = True
        use.searches.add(verb)

    async def _refuse_if_recalled(self, caller: Caller, verb: str) -> None:
        """A person's own token is no delegation, but a sign-out, its client's suspension or a run's binding ends it."""
        if caller.delegation is not None:
            return
        issued_at = max(caller.issued_at, time_of(caller.claims.get("iat")) or caller.issued_at)
        as_if = Delegation(
            actor=caller.client,
            scopes=[verb],
            issued_at=issued_at,
            token=caller._use.token_digest,
            counted=True,
            look=True,
        )
        verdict = await judge_delegation(self._sayso, caller.principal, verb, as_if, recheck=True)
        # A policy requires runs of agents only, and Sayso reports each other flaw before that one.
        if not verdict.allowed and verdict.reason != "run_required":
            raise refusal(verdict, [verb])
