"""What the calls of one run share: the user's sign-in, the chain of agents and the task."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from pydantic import SecretStr

from sayso._authority import Party
from sayso._tokens import digest_of, time_of, unverified_claims
from sayso.agent._approvals import AskHuman
from sayso.agent._provider import IssuedToken, Provider
from sayso.client import AsyncSayso
from sayso.errors import RefusedError, SignInRequiredError
from sayso.models import Delegation

# A binding that ends before its token does would set the token free.
_UNSTATED_LIFETIME = timedelta(days=366)


@dataclass(frozen=True)
class Services:
    sayso: AsyncSayso
    provider: Provider | None
    max_unconfirmed: float
    on_approval_required: AskHuman | None
    wait_for_approval: float


def expiry_of(token: SecretStr) -> datetime | None:
    return time_of(unverified_claims(token.get_secret_value()).get("exp"))


@dataclass
class Session:
    services: Services
    principal: str
    exclude_everyone: bool
    access_token: SecretStr | None
    delegation: Delegation
    scopes: frozenset[str] | None
    """None allows whatever the tools require."""
    unsent_start: Mapping[str, object] | None
    _starting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def started(self) -> None:
        """Invariant: no check is made in a run before its start is durable, since until then it has no limits."""
        async with self._starting:
            if self.unsent_start is not None:
                await self.services.sayso.send_run_events({"type": "run.started", "data": self.unsent_start})
                self.unsent_start = None

    def party_for(self, verbs: Sequence[str]) -> Party:
        scopes = [verb for verb in verbs if self.scopes is None or verb in self.scopes]
        return Party(self.principal, self.delegation.model_copy(update={"scopes": scopes}), self.exclude_everyone)

    def refuse_if_signed_out(self) -> None:
        expiry = expiry_of(self.access_token) if self.access_token else None
        if expiry is not None and expiry <= datetime.now(UTC):
            raise SignInRequiredError("the user must sign in again: their token has expired")

    async def token_for(self, audience: str, verbs: Sequence[str], bind: bool) -> IssuedToken | None:
        """None unless the provider grants every verb. With `bind`, the token is the run's before anyone gets it."""
        if self.services.provider is None or self.access_token is None:
            raise RefusedError(
                "invalid_option", "a tool with an audience needs a provider, and the user's access_token"
            )
        self.refuse_if_signed_out()
        issued = await self.services.provider.exchange(self.access_token, audience, verbs)
        if issued is None or not set(verbs) <= set(issued.scopes):
            return None
        if bind:
            await self._bind(issued)
        return issued

    async def _bind(self, issued: IssuedToken) -> None:
        ends = [end for end in (issued.expires_at, expiry_of(issued.access_token)) if end is not None]
        data = {
            "run": self.delegation.run,
            "token": digest_of(issued.access_token.get_secret_value()),
            "expiresAt": max(ends, default=datetime.now(UTC) + _UNSTATED_LIFETIME),
        }
        receipt = await self.services.sayso.send_run_events({"type": "run.bound", "data": data})
        if receipt.results[0].warning is not None:
            raise RefusedError("provider_misconfigured", "the provider gave two runs the same token")
