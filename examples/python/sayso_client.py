"""Checks over gRPC, through the stubs that are generated from sayso.proto."""

from dataclasses import dataclass
from datetime import datetime

import grpc

from sayso.v1 import sayso_pb2, sayso_pb2_grpc


@dataclass(frozen=True)
class Delegation:
    actor: str
    scopes: tuple[str, ...]
    issued_at: datetime
    run: str | None = None
    prior_actors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Caller:
    """Without a delegation, the person acts directly."""

    principal: str
    delegation: Delegation | None = None


class UnavailableError(Exception):
    """Sayso gave no answer. That is never an allow, nor a denial."""


class Sayso:
    def __init__(self, channel: grpc.aio.Channel, key: str, timeout: float = 10) -> None:
        self._stub = sayso_pb2_grpc.EntitlementServiceStub(channel)
        self._metadata = (("authorization", f"Bearer {key}"),)
        self._timeout = timeout

    async def check(self, caller: Caller, verb: str, resource: str, spend: str | None = None) -> str:
        """Gives the reason, which is `granted` for an allow. A malformed id is a ValueError."""
        request = sayso_pb2.CheckRequest(
            principal=caller.principal,
            verb=verb,
            resource=resource,
            delegation=_message_of(caller.delegation, spend) if caller.delegation else None,
            wait_for_feed=True,
        )
        try:
            answer = await self._stub.Check(request, metadata=self._metadata, timeout=self._timeout)
        except grpc.aio.AioRpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise ValueError(error.details()) from None
            raise UnavailableError(error.details()) from None
        return answer.reason


def _message_of(delegation: Delegation, spend: str | None) -> sayso_pb2.Delegation:
    return sayso_pb2.Delegation(
        actor=delegation.actor,
        scopes=delegation.scopes,
        prior_actors=delegation.prior_actors,
        issued_at=delegation.issued_at.isoformat(),
        run=delegation.run,
        spend=spend,
    )
