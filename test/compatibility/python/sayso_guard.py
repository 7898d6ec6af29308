"""A guard for a FastAPI service: scope and entitlement, on the resource about to change."""

import base64
import hashlib
from collections.abc import Awaitable, Callable, Collection, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

import jwt
from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.models import Dependant
from fastapi.routing import iter_route_contexts
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

from sayso_client import Caller, Delegation, Sayso, UnavailableError

ALGORITHMS = ["RS256", "PS256", "ES256", "EdDSA"]
ACCESS_TOKEN_TYPES = {"at+jwt", "application/at+jwt"}
# Only a sign-in gives these.
PERSON_MARKS = ("auth_time", "amr", "acr", "sid")

# Any other reason reads the same, so that a block or a suspension is not revealed.
REASONS_TOLD = {
    "actor_suspended",
    "delegation_revoked",
    "run_stopped",
    "run_expired",
    "run_mismatch",
    "run_required",
    "outside_task",
    "approval_required",
}


class Guard:
    """Takes RFC 9068 access tokens. For other claims, change `_caller_of`."""

    def __init__(
        self,
        sayso: Sayso,
        *,
        issuer: str,
        audience: str,
        jwks_uri: str,
        first_party: Collection[str] = (),
    ) -> None:
        self._sayso = sayso
        self._issuer = issuer
        self._audience = audience
        self._keys = jwt.PyJWKClient(jwks_uri, lifespan=60, timeout=5)
        self._first_party = frozenset(first_party)
        self._dependencies: list[object] = []

    def install(self, app: FastAPI, *, public: Collection[str] = ()) -> FastAPI:
        """Refuses each route or mount that does not depend on `requires`, unless its path is in `public`."""
        dispatch, paths = app.router.middleware_stack, frozenset(public)

        async def gate(scope: Scope, receive: Receive, send: Send) -> None:
            routes = iter_route_contexts(app.routes) if scope["type"] != "lifespan" else ()
            route = next((each for each in routes if each.matches(scope)[0] is Match.FULL), None)
            if route and route.path not in paths and not self._is_among(getattr(route, "dependant", None)):
                raise HTTPException(403, "undeclared")
            await dispatch(scope, receive, send)

        # Inside all middleware, so that it sees the path that is routed.
        app.router.middleware_stack = gate
        return app

    def _is_among(self, dependant: Dependant | None) -> bool:
        below = dependant.dependencies if dependant else []
        return any(each.call in self._dependencies or self._is_among(each) for each in below)

    def requires(self, verb: str, path_parameter: str) -> Callable[[Request], Awaitable[Caller]]:
        """A dependency that checks the resource in a path parameter, which must be a `str`."""

        async def dependency(request: Request) -> Caller:
            caller = await self.authenticate(request)
            await self.require(caller, verb, request.path_params[path_parameter])
            return caller

        self._dependencies.append(dependency)
        return dependency

    async def authenticate(self, request: Request) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise HTTPException(401, "unauthenticated", {"WWW-Authenticate": "Bearer"})
        try:
            return self._caller_of(await run_in_threadpool(self._verify, token), _digest_of(token), request)
        except jwt.PyJWKClientConnectionError:
            raise HTTPException(503, "unavailable") from None
        except jwt.PyJWTError:
            raise _invalid_token() from None

    async def require(
        self, caller: Caller, verb: str, resource: str, arguments: Mapping[str, Any] | None = None
    ) -> None:
        """Each call is one use of the verb's budget."""
        try:
            decision = await self._sayso.check(caller, verb, resource, arguments=arguments)
        except ValueError:
            raise HTTPException(400, "invalid_request") from None
        except UnavailableError:
            raise HTTPException(503, "unavailable") from None
        if decision:
            return
        reason = decision.reason
        if reason == "session_revoked":
            raise _invalid_token()
        if reason == "scope_missing":
            challenge = f'Bearer error="insufficient_scope", scope="{verb}"'
            raise HTTPException(403, "insufficient_scope", {"WWW-Authenticate": challenge})
        if decision.approval:
            raise HTTPException(403, reason, {"Sayso-Approval": decision.approval})
        raise HTTPException(403, reason if reason in REASONS_TOLD else "originator_not_entitled")

    def _verify(self, token: str) -> dict[str, Any]:
        if str(jwt.get_unverified_header(token).get("typ")).lower() not in ACCESS_TOKEN_TYPES:
            raise jwt.InvalidTokenError("not an access token")
        return jwt.decode(
            token,
            self._keys.get_signing_key_from_jwt(token),
            algorithms=ALGORITHMS,
            issuer=self._issuer,
            audience=self._audience,
            leeway=5,
            options={"require": ["exp", "iat", "sub", "client_id"]},
        )

    def _caller_of(self, claims: dict[str, Any], digest: str, request: Request) -> Caller:
        principal, client = claims["sub"], claims["client_id"]
        if _is_machine(claims) or "cnf" in claims:
            raise jwt.InvalidTokenError("not a bearer token of a person")

        actors: list[str] = []
        act = claims.get("act")
        while act is not None:
            actors.append(act["sub"])
            act = act.get("act")
        run = request.headers.get("sayso-run")
        claimed = _ids_in(request, "sayso-prior-actors")
        narrowed = _ids_in(request, "sayso-scopes")
        is_unmarked = all(claims.get(mark) is None for mark in PERSON_MARKS)
        exclude_everyone = is_unmarked or "sayso-exclude-everyone" in request.headers
        # Most providers send no `act`, so its absence alone does not show that a person is calling.
        if client in self._first_party and not (actors or run or claimed) and narrowed is None:
            token = Delegation(client, (), datetime.fromtimestamp(claims["iat"], UTC), token=digest)
            return Caller(principal, exclude_everyone=exclude_everyone, own_token=token)

        # `act` need not name the client, whose suspension must stop its tokens all the same.
        actor, *prior = actors + [client] + (claimed or [])
        delegation = Delegation(
            actor=actor,
            scopes=tuple(each for each in claims.get("scope", "").split() if narrowed is None or each in narrowed),
            issued_at=datetime.fromtimestamp(claims.get("auth_time", claims["iat"]), UTC),
            run=unquote(run) if run else None,
            prior_actors=tuple(dict.fromkeys(each for each in prior if each != actor)),
            token=digest,
        )
        return Caller(principal, delegation, exclude_everyone, request.headers.get("sayso-reservation"))


def _digest_of(token: str) -> str:
    """The signature is left out, since the token's holder can spell that in other ways."""
    signed = token.rpartition(".")[0]
    return base64.urlsafe_b64encode(hashlib.sha256(signed.encode()).digest()).decode().rstrip("=")


def _is_machine(claims: dict[str, Any]) -> bool:
    return (
        claims["sub"] == claims["client_id"]
        or claims["sub"].endswith("@clients")
        or any(claims.get(name) in ("client_credentials", "client-credentials") for name in ("gty", "grant_type"))
        or claims.get("idtyp") == "app"
        or "clientHost" in claims
    )


def _ids_in(request: Request, header: str) -> list[str] | None:
    values = request.headers.getlist(header)
    return [unquote(each.strip()) for each in ",".join(values).split(",") if each] if values else None


def _invalid_token() -> HTTPException:
    return HTTPException(401, "invalid_token", {"WWW-Authenticate": 'Bearer error="invalid_token"'})
