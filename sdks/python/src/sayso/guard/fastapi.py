"""The guard on FastAPI's routes. It needs the extra `fastapi`."""

import json
from collections.abc import Awaitable, Callable, Collection
from typing import Annotated, Any
from weakref import WeakSet

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.dependencies.models import Dependant
from fastapi.responses import JSONResponse
from fastapi.routing import iter_route_contexts
from starlette.requests import HTTPConnection
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

from sayso import _options
from sayso._authority import Needs, Search
from sayso.guard import Caller, Guard, GuardError
from sayso.models import Filter

__all__ = ["filter_for", "install", "requires"]

_LARGEST_BODY_SHOWN = 1_048_576
_checks: WeakSet[Callable[..., Any]] = WeakSet()


def requires(guard: Guard, needs: Callable[..., Needs | Awaitable[Needs]]) -> Any:
    """A dependency that refuses the request, or gives its `Caller`.

    `needs` is itself a dependency, so it gets parameters as validated and converted for the handler.
    """
    authenticate = _authenticator(guard)

    async def check(caller: Annotated[Caller, Depends(authenticate)], wanted: Annotated[Any, Depends(needs)]) -> Caller:
        await guard.require(caller, wanted)
        return caller

    _checks.add(check)
    return Depends(check)


def filter_for(guard: Guard, search: Callable[..., Search | Awaitable[Search]]) -> Any:
    """As `requires`, for a route that lists rows. It gives the caller's `Filter`, which the handler must apply."""
    authenticate = _authenticator(guard)

    async def check(
        caller: Annotated[Caller, Depends(authenticate)], wanted: Annotated[Any, Depends(search)]
    ) -> Filter:
        return await guard.list_filter(caller, wanted)

    _checks.add(check)
    return Depends(check)


def install(app: FastAPI, *, public: Collection[str] = ()) -> FastAPI:
    """Answers each `GuardError`, and refuses each route or mount without `requires` whose path is not in `public`."""
    open_paths = _options.ids("public", public)
    dispatch = app.router.middleware_stack

    async def gate(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            for route in _routes_for(app, scope):
                if route.path not in open_paths and not _is_checked(getattr(route, "dependant", None)):
                    raise GuardError("undeclared", "this route has no `requires`, and is not listed as public")
        await dispatch(scope, receive, send)

    # Inside all middleware, so that it sees the path that is routed.
    app.router.middleware_stack = gate
    app.exception_handler(GuardError)(_answer)
    return app


def _authenticator(guard: Guard) -> Callable[[HTTPConnection], Awaitable[Caller]]:
    async def authenticate(connection: HTTPConnection) -> Caller:
        # One caller for all of a request's checks, which then share its units of a budget.
        callers: dict[Guard, Caller] = connection.scope.setdefault("sayso.callers", {})
        if guard not in callers:
            caller = callers[guard] = await guard.authenticate(connection.headers)
            if caller.delegation is not None:
                caller._use.request = await _shown(connection)
        return callers[guard]

    return authenticate


def _routes_for(app: FastAPI, scope: Scope) -> list[Any]:
    """Each route that may serve the request. With none, the router's fallbacks must not serve it unchecked."""
    # FastAPI answers HEAD with a GET handler.
    scopes = [scope, {**scope, "method": "GET"}] if scope.get("method") == "HEAD" else [scope]
    routes, allowed = [], set[str]()
    for each in scopes:
        for route in iter_route_contexts(app.routes):
            match = route.matches(dict(each))[0]
            if match is Match.FULL:
                routes.append(route)
                break
            if match is Match.PARTIAL:
                allowed.update(route.methods or ())
    if routes:
        return routes
    raise HTTPException(405, headers={"Allow": ", ".join(sorted(allowed))}) if allowed else HTTPException(404)


def _is_checked(dependant: Dependant | None) -> bool:
    return dependant is not None and any(each.call in _checks or _is_checked(each) for each in dependant.dependencies)


async def _answer(_: HTTPConnection, error: GuardError) -> JSONResponse:
    return JSONResponse(error.body, error.status, error.headers, media_type="application/problem+json")


async def _shown(connection: HTTPConnection) -> dict[str, object] | None:
    if not isinstance(connection, Request):
        return None
    # From the scope, since `url` would take a decoded "?" or "#" in the path for its end.
    path = connection.scope.get("raw_path") or connection.scope["path"].encode()
    query = connection.scope["query_string"]
    url = (path + b"?" + query if query else path).decode("latin-1")
    return {"method": connection.method, "url": url, **await _body_of(connection)}


async def _body_of(request: Request) -> dict[str, object]:
    """A body that cannot be compared becomes an opaque value, so no approval carries over to another."""
    length = request.headers.get("content-length", "0" if request.scope["http_version"].startswith("1") else "")
    if "transfer-encoding" in request.headers or not length.isdecimal() or int(length) > _LARGEST_BODY_SHOWN:
        return {"body": object()}
    try:
        body = await request.body()
    except RuntimeError:
        # FastAPI has read the stream as a form, and kept that.
        return {"form": (await request.form()).multi_items()}
    try:
        return (
            {"body": json.loads(body)} if "json" in request.headers.get("content-type", "") else {"body": body or None}
        )
    except (ValueError, RecursionError):
        return {"body": body}
