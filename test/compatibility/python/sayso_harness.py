"""A harness for an agent's tools: each call is checked, then given a token for that call alone."""

import functools
import hashlib
import json
import uuid
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import ParamSpec, TypeVar
from urllib.parse import quote

import httpx

from sayso_client import Caller, Delegation, Sayso

Args = ParamSpec("Args")
Result = TypeVar("Result")

ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"
PROVIDER_REFUSALS = {"invalid_scope", "access_denied"}
# Escaping may double them, and Sayso takes 64 KiB.
ARGUMENTS_BYTES = 30_000


@dataclass(frozen=True)
class Run:
    """Take it from your session, never from the model."""

    principal: str
    signed_in_at: datetime
    access_token: str = field(repr=False)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass(frozen=True)
class Audience:
    name: str
    url: str


@dataclass(frozen=True)
class Denied:
    """A result that the model can relay. It is false, so that no `if` takes it for a success."""

    reason: str
    # With `approval_required`. Once a person has approved it, the same call is allowed once.
    approval: str | None = None

    def __bool__(self) -> bool:
        return False


@dataclass
class _Credential:
    url: httpx.URL
    headers: dict[str, str] = field(repr=False)


_run: ContextVar[Run] = ContextVar("sayso_run")
_credential: ContextVar[_Credential | None] = ContextVar("sayso_credential", default=None)


@contextmanager
def acting_for(run: Run) -> Iterator[None]:
    """The tools that are called within, and by tasks that start within, belong to this run."""
    previous = _run.set(run)
    try:
        yield
    finally:
        _run.reset(previous)


class DelegatedAuth(httpx.Auth):
    """For an httpx client that all runs share. It adds the running call's token, for its audience alone."""

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        credential = _credential.get()
        if credential and _origin_of(request.url) == _origin_of(credential.url):
            request.headers.update(credential.headers)
        yield request


class Harness:
    def __init__(self, sayso: Sayso, *, token_endpoint: str, client_id: str, client_secret: str) -> None:
        self._sayso = sayso
        self._actor = client_id
        self._token_endpoint = token_endpoint
        self._provider = httpx.AsyncClient(auth=(client_id, client_secret))

    def tool(
        self, verb: str, argument: str, audience: Audience | None = None
    ) -> Callable[[Callable[Args, Awaitable[Result]]], Callable[Args, Awaitable[Result | Denied]]]:
        """`argument` is the keyword argument that names the resource. Without an audience, there is no token."""

        def wrap(body: Callable[Args, Awaitable[Result]]) -> Callable[Args, Awaitable[Result | Denied]]:
            @functools.wraps(body)
            async def call(*args: Args.args, **kwargs: Args.kwargs) -> Result | Denied:
                run, resource = _run.get(), kwargs.get(argument)
                if not isinstance(resource, str):
                    raise TypeError(f"{argument} must be passed by keyword, as a string")
                delegation = Delegation(self._actor, (verb,), run.signed_in_at, run.id)
                # The service's guard takes this unit over, so the call is counted once.
                unit = str(uuid.uuid4())
                caller, shown = Caller(run.principal, delegation), _shown(args, kwargs)
                decision = await self._sayso.check(caller, verb, resource, arguments=shown, reserve_as=unit)
                if not decision:
                    reason = "originator_not_entitled" if decision.reason == "blocked" else decision.reason
                    return Denied(reason, decision.approval)
                credential = await self._exchange(run, audience, verb, unit) if audience else None
                if isinstance(credential, Denied):
                    return credential
                with _holding(credential):
                    return await body(*args, **kwargs)

            return call

        return wrap

    async def close(self) -> None:
        await self._provider.aclose()

    async def _exchange(self, run: Run, audience: Audience, verb: str, unit: str) -> _Credential | Denied:
        """RFC 8693."""
        form = {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "subject_token": run.access_token,
            "subject_token_type": ACCESS_TOKEN,
            "audience": audience.name,
            "scope": verb,
        }
        # httpx's own errors hold the request, and so the user's token.
        response = None
        with suppress(httpx.HTTPError):
            response = await self._provider.post(self._token_endpoint, data=form)
        if response is None:
            raise RuntimeError("the identity provider did not answer")
        if response.status_code in (400, 403) and response.json().get("error") in PROVIDER_REFUSALS:
            return Denied("provider_refused")
        if not response.is_success:
            raise RuntimeError(f"the identity provider answered {response.status_code}")
        granted = response.json()
        if verb not in granted.get("scope", verb).split():
            return Denied("provider_refused")
        headers = {
            "Authorization": f"Bearer {granted['access_token']}",
            "Sayso-Run": quote(run.id, safe=""),
            "Sayso-Scopes": quote(verb, safe=""),
            "Sayso-Reservation": unit,
        }
        return _Credential(httpx.URL(audience.url), headers)


def _shown(args: tuple[object, ...], kwargs: dict[str, object]) -> dict[str, str]:
    """What a person would approve. Each value is text, as protobuf would round a large integer."""
    named = {**{str(index): each for index, each in enumerate(args)}, **kwargs}
    texts = {name: json.dumps(each, default=repr) for name, each in named.items()}
    room = ARGUMENTS_BYTES // max(len(texts), 1)
    return {
        name: text if len(text) <= room else f"SHA-256 {hashlib.sha256(text.encode()).hexdigest()}: {text[:200]}"
        for name, text in texts.items()
    }


@contextmanager
def _holding(credential: _Credential | None) -> Iterator[None]:
    previous = _credential.set(credential)
    try:
        yield
    finally:
        _credential.reset(previous)
        # A task that the tool left running has a copy of the context.
        if credential:
            credential.headers.clear()


def _origin_of(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
