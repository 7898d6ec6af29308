"""One call of a tool: checked, given its credential, then watched until it ends."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import httpx
from pydantic import SecretStr

from sayso._arguments import shown_arguments
from sayso._authority import Party, Verdict, judge, listed, resource_of
from sayso.agent._approvals import ApprovalRequest, Inquiry
from sayso.agent._context import ToolCall, running
from sayso.agent._denied import Denied
from sayso.agent._secrecy import error_without, result_without
from sayso.agent._session import Session, expiry_of
from sayso.agent._tool import Tool
from sayso.agent._transport import DelegatedTransport
from sayso.agent._watch import until_denied
from sayso.errors import RefusedError

_HTTP_TIMEOUT_S = 30


class Call:
    def __init__(
        self, session: Session, tool: Tool[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> None:
        self._session = session
        self._services = session.services
        self._tool = tool
        # With the defaults, so that what is checked and approved is what the function gets.
        self._bound = inspect.signature(tool._function).bind(*args, **kwargs)
        self._bound.apply_defaults()
        self._needs = listed(tool._requires(dict(self._bound.arguments)), may_search=True)
        self._verbs = list(dict.fromkeys(need.verb for need in self._needs))
        self._party = session.party_for(self._verbs)
        self._spend, self._reservation = str(uuid4()), str(uuid4())
        self._shown = self._show()
        self._inquiry = self._new_inquiry()
        self._has_units = self._is_in_started_run = False
        self._tokens: list[SecretStr] = []
        self._renew_at: datetime | None = None
        self._refusal: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._has_ended = False

    async def perform(self) -> Any:
        await self._session.started()
        self._session.refuse_if_signed_out()
        verdict = await self._admit()
        if not verdict.allowed:
            return Denied._of(verdict, self._tool._when_denied, interrupted=False)
        if self._show() != self._shown:
            raise RefusedError("invalid_request", "arguments: were changed while the call was being checked")

        audience = self._tool._audience
        transport = DelegatedTransport(audience.url if audience else None, self)
        base_url = audience.url if audience else ""
        async with httpx.AsyncClient(base_url=base_url, transport=transport, timeout=_HTTP_TIMEOUT_S) as http:
            return await self._supervise(http)

    async def _admit(self) -> Verdict:
        taking = self._party.metered(spend=self._spend, reserve_as=self._reservation, look=False)
        if self._tool._audience is None:
            return await self._judge(taking)
        # The call is counted once it has its token, so one that gets none costs nothing.
        look = await self._judge(self._party.metered(look=True))
        if not look.allowed:
            return look
        self._has_units, self._is_in_started_run = look.uncounted, look.started
        if not await self._exchange():
            return self._withheld()
        # As a recheck it is not audited twice. But a recheck passes the rules by, and would leave an approval unused.
        return await self._judge(taking, recheck=look.approval_id is None)

    async def _judge(self, party: Party, recheck: bool = False) -> Verdict:
        while True:
            verdict = await judge(
                self._services.sayso, [party.check(need, self._shown, recheck) for need in self._needs]
            )
            if verdict.reason != "approval_required":
                return verdict
            if not await self._inquiry.should_retry(verdict, self._request(verdict, dict(self._bound.arguments))):
                return verdict
            recheck = False

    async def _supervise(self, http: httpx.AsyncClient) -> Any:
        # The call may have spent the last of its budget itself.
        rechecks = [self._party.metered(counted=True).check(need, recheck=True) for need in self._needs]
        watch = asyncio.create_task(until_denied(self._services.sayso, rechecks, self._services.max_unconfirmed))
        body = asyncio.create_task(self._execute(http))
        try:
            done, _ = await asyncio.wait([body, watch, self._refusal], return_when=asyncio.FIRST_COMPLETED)
        finally:
            # First, so that a body that outlives its cancellation has no credential.
            self._has_ended = True
            watch.cancel()
            body.cancel()
            await asyncio.gather(body, watch, return_exceptions=True)
        # Once the authority is lost, whatever came of the body is withheld.
        for ending in (watch, self._refusal):
            if ending in done:
                return Denied._of(ending.result(), self._tool._when_denied, interrupted=True)
        return body.result()

    async def _execute(self, http: httpx.AsyncClient) -> Any:
        party = self._party
        assert party.delegation is not None
        running.set(ToolCall(party.principal, party.delegation.model_copy(deep=True), party.exclude_everyone, http))
        try:
            result = await self._tool._function(*self._bound.args, **self._bound.kwargs)
        except Exception as error:
            failure = error_without(self._secrets(), error)
        else:
            return result_without(self._secrets(), result)
        # Raised out here, or the original would be its `__context__`.
        raise failure

    @property
    def is_over(self) -> bool:
        return self._has_ended or self._refusal.done()

    async def headers(self) -> dict[str, str]:
        if self._renew_at is not None and self._renew_at <= datetime.now(UTC) and not await self._exchange():
            self._stop(self._withheld())
        delegation = self._session.delegation
        # The chain includes the actor, since a token names only its client.
        actors = [delegation.actor, *(delegation.prior_actors or [])]
        headers = {
            "authorization": f"Bearer {self._tokens[-1].get_secret_value()}",
            "sayso-prior-actors": ", ".join(quote(actor, safe="") for actor in actors),
            "sayso-scopes": ", ".join(quote(verb, safe="") for verb in self._verbs),
        }
        if delegation.run is not None:
            headers["sayso-run"] = quote(delegation.run, safe="")
        if self._has_units:
            headers["sayso-reservation"] = self._reservation
        if self._party.exclude_everyone:
            headers["sayso-exclude-everyone"] = "true"
        return headers

    def approval_waiter(self) -> Callable[[dict[str, Any], bool], Awaitable[None]]:
        inquiry = self._new_inquiry()

        async def wait(problem: dict[str, Any], repeatable: bool) -> None:
            approval = problem["approval"] if isinstance(problem.get("approval"), dict) else {}
            # The verb is the service's word, so the person is asked only about one that the tool declares.
            need = next((need for need in self._needs if need.verb == problem.get("verb")), None)
            verdict = Verdict(
                (need or self._needs[0]).verb,
                resource_of(need) if need else None,
                "approval_required",
                approval_id=result_without(self._secrets(), approval["id"])
                if isinstance(approval.get("id"), str)
                else None,
                declined=approval.get("denied") is True,
            )
            if not (need and repeatable and await inquiry.should_retry(verdict, self._request(verdict, None))):
                self._stop(verdict)

        return wait

    async def _exchange(self) -> bool:
        assert self._tool._audience is not None
        issued = await self._session.token_for(self._tool._audience.name, self._verbs, self._is_in_started_run)
        if issued is None:
            return False
        self._tokens.append(issued.access_token)
        now, expiry = datetime.now(UTC), issued.expires_at or expiry_of(issued.access_token)
        # Early, so that no token expires on its way.
        self._renew_at = None if expiry is None else now + (expiry - now) * 0.8
        return True

    def _stop(self, verdict: Verdict) -> None:
        if not self._refusal.done():
            self._refusal.set_result(verdict)

    def _withheld(self) -> Verdict:
        return Verdict(self._needs[0].verb, resource_of(self._needs[0]), "provider_refused")

    def _secrets(self) -> list[str]:
        return [token.get_secret_value() for token in (*self._tokens, self._session.access_token) if token]

    def _show(self) -> dict[str, Any]:
        return shown_arguments(self._bound.arguments, self._spend, len(self._needs))

    def _new_inquiry(self) -> Inquiry:
        return Inquiry(self._services.on_approval_required, self._services.wait_for_approval)

    def _request(self, verdict: Verdict, arguments: Mapping[str, Any] | None) -> ApprovalRequest:
        delegation = self._session.delegation
        return ApprovalRequest(
            id=verdict.approval_id,
            principal=self._party.principal,
            actor=delegation.actor,
            run=delegation.run,
            verb=verdict.verb,
            resource=verdict.resource,
            arguments=arguments,
            cause=verdict.detail,
        )
