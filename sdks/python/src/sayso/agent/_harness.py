import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, ParamSpec, TypeVar
from uuid import uuid4

from pydantic import SecretStr

from sayso import _options
from sayso._authority import Needs
from sayso._tokens import digest_of, time_of, unverified_claims
from sayso.agent._approvals import AskHuman
from sayso.agent._provider import Provider
from sayso.agent._run import Run
from sayso.agent._session import Services, Session
from sayso.agent._tool import Audience, Tool
from sayso.client import AsyncSayso
from sayso.guard import Caller
from sayso.models import Delegation, TaskLimit

P = ParamSpec("P")
R = TypeVar("R")


class Harness:
    """Wraps an agent's tools, so that each call needs the user's authority as it stands, for as long as it runs."""

    def __init__(
        self,
        sayso: AsyncSayso,
        *,
        actor: str,
        provider: Provider | None = None,
        max_unconfirmed: float = 3,
        on_approval_required: AskHuman | None = None,
        wait_for_approval: float = 0,
    ) -> None:
        if not isinstance(sayso, AsyncSayso):
            raise _options.invalid("sayso", "must be an AsyncSayso")
        self._actor = _options.an_id("actor", actor)
        self._services = Services(
            sayso,
            provider,
            _options.seconds("max_unconfirmed", max_unconfirmed, 1),
            on_approval_required,
            _options.seconds("wait_for_approval", wait_for_approval),
        )

    def tool(
        self,
        *,
        requires: Callable[[Mapping[str, Any]], Needs],
        audience: Audience | None = None,
        when_denied: str | None = None,
    ) -> Callable[[Callable[P, Awaitable[R]]], Tool[P, R]]:
        """Decorates an `async def`. `requires` gets its arguments by name. Without an audience it gets no token."""
        if not callable(requires):
            raise _options.invalid("requires", "must be a function of the arguments")
        if audience is not None and (not isinstance(audience, Audience) or self._services.provider is None):
            raise _options.invalid("audience", "must be an Audience, and the harness needs a provider")

        def decorate(function: Callable[P, Awaitable[R]]) -> Tool[P, R]:
            tool = Tool(function.__name__, inspect.getdoc(function) or "", function, requires, audience, when_denied)
            if not inspect.iscoroutinefunction(function):
                raise _options.invalid(
                    "tool", "must be an `async def`, since nothing else can be stopped while it runs"
                )
            return tool

        return decorate

    def run(
        self,
        user: str | Caller,
        *,
        access_token: str | None = None,
        signed_in_at: datetime | None = None,
        id: str | None = None,
        unnamed: bool = False,
        scopes: Collection[str] | None = None,
        limits: Sequence[TaskLimit] | None = None,
        expires_at: datetime | None = None,
        start: bool = False,
    ) -> Run:
        """Begins a piece of work for a principal or a guard's caller, which never comes from the model.

        With `limits`, `expires_at` or `start`, it is a task, which Sayso holds every service to.
        """
        caller = user if isinstance(user, Caller) else None
        principal = user.principal if isinstance(user, Caller) else _options.an_id("user", user)
        sender = caller.delegation if caller else None
        for option, moment in (("signed_in_at", signed_in_at), ("expires_at", expires_at)):
            if moment is not None and (not isinstance(moment, datetime) or moment.utcoffset() is None):
                raise _options.invalid(option, "must be a datetime with a time zone")
        if limits is not None and not (
            isinstance(limits, list | tuple) and all(isinstance(x, TaskLimit) for x in limits)
        ):
            raise _options.invalid("limits", "must be a list of TaskLimit")
        is_task = _options.flag("start", start) or limits is not None or expires_at is not None
        if _options.flag("unnamed", unnamed) and (is_task or id is not None):
            raise _options.invalid("unnamed", "does not go with id, limits, expires_at or start")

        run_id = None if unnamed else str(uuid4()) if id is None else _options.an_id("id", id)
        allowed = None if scopes is None else frozenset(_options.ids("scopes", scopes))
        digest = digest_of(access_token) if access_token else None
        chain: list[str] = []
        if sender is not None:
            # A start would narrow the sender's own calls too, and nobody vouches for the run that a header names.
            if sender.run is not None and is_task:
                raise _options.invalid("limits, expires_at and start", "the request is part of its sender's run")
            run_id, digest = sender.run or run_id, sender.token or digest
            allowed = frozenset(sender.scopes) if allowed is None else allowed & set(sender.scopes)
            chain = [actor for actor in (sender.actor, *(sender.prior_actors or [])) if actor != self._actor]

        stated = [moment for moment in (signed_in_at, caller.issued_at if caller else None) if moment]
        delegation = Delegation(
            actor=self._actor,
            prior_actors=chain,
            scopes=[],
            run=run_id,
            issued_at=min(stated) if stated else _sign_in_time(access_token),
            token=digest,
            require_run=sender.require_run if sender else None,
        )
        task: dict[str, object] = {"run": run_id, "principal": principal, "actor": self._actor}
        if limits is not None:
            task["limits"] = [limit.model_copy(deep=True) for limit in limits]
        if expires_at is not None:
            task["expiresAt"] = expires_at
        token = SecretStr(access_token) if access_token else None
        exclude_everyone = caller is not None and caller.exclude_everyone
        return Run(
            Session(self._services, principal, exclude_everyone, token, delegation, allowed, task if is_task else None)
        )


def _sign_in_time(access_token: str | None) -> datetime | None:
    """None where a token does not say, which Sayso takes as older than any sign-out."""
    if not access_token:
        return datetime.now(UTC)
    claims = unverified_claims(access_token)
    return time_of(claims.get("auth_time", claims.get("iat")))
