"""Checks over gRPC, through the stubs that are generated from sayso.proto."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import grpc

from sayso.v1 import sayso_pb2, sayso_pb2_grpc


@dataclass(frozen=True)
class Delegation:
    actor: str
    scopes: tuple[str, ...]
    issued_at: datetime
    run: str | None = None
    prior_actors: tuple[str, ...] = ()
    # The digest of the token. If that is bound to a run, `run` must be that one.
    token: str | None = None


@dataclass(frozen=True)
class Caller:
    """Without a delegation, the person acts directly."""

    principal: str
    delegation: Delegation | None = None
    # Nothing shows that a person is behind the token, so the grants of group `*` do not count.
    exclude_everyone: bool = False
    # Names the unit of a budget that the agent's harness has taken for this request.
    reservation: str | None = None
    # The client and age of the token of a person who acts directly. Revoking their sessions ends that too.
    own_token: Delegation | None = None


@dataclass(frozen=True)
class Decision:
    """It is true only for an allow."""

    allowed: bool
    reason: str
    # With `approval_required`, the id of the request that a person can settle.
    approval: str | None = None

    def __bool__(self) -> bool:
        return self.allowed


class UnavailableError(Exception):
    """Sayso gave no answer. That is never an allow, nor a denial.

    A framework may show the message to a model, so the cause, which names Sayso's address, is in `details`.
    """

    def __init__(self, details: str | None) -> None:
        super().__init__("authority cannot be confirmed at the moment")
        self.details = details


class Sayso:
    def __init__(self, channel: grpc.aio.Channel, key: str, timeout: float = 10) -> None:
        self._stub = sayso_pb2_grpc.EntitlementServiceStub(channel)
        self._metadata = (("authorization", f"Bearer {key}"),)
        self._timeout = timeout

    async def check(
        self,
        caller: Caller,
        verb: str,
        resource: str,
        *,
        arguments: Mapping[str, Any] | None = None,
        reserve_as: str | None = None,
    ) -> Decision:
        """An agent's allow is one use of the verb's budget. A malformed id is a ValueError.

        `arguments` are what a person is shown, and approves, if the call needs that.
        """
        request = sayso_pb2.CheckRequest(
            principal=caller.principal,
            verb=verb,
            resource=resource,
            delegation=_message_of(caller.delegation, reserve_as, caller.reservation) if caller.delegation else None,
            exclude_everyone=caller.exclude_everyone,
            wait_for_feed=True,
        )
        if arguments:
            request.arguments.update(arguments)
        try:
            answer = await self._stub.Check(request, metadata=self._metadata, timeout=self._timeout)
            if answer.allowed and (token := caller.own_token):
                issued_at, request.recheck = token.issued_at.isoformat(), True
                request.delegation.CopyFrom(
                    sayso_pb2.Delegation(
                        actor=token.actor,
                        scopes=[verb],
                        issued_at=issued_at,
                        token=token.token,
                        counted=True,
                        look=True,
                    )
                )
                recalled = await self._stub.Check(request, metadata=self._metadata, timeout=self._timeout)
                # The policy requires a run of agents, and this is the person's own token.
                if recalled.reason != "run_required":
                    answer = recalled
        except grpc.aio.AioRpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise ValueError(error.details()) from None
            raise UnavailableError(error.details()) from None
        return Decision(answer.allowed, answer.reason, answer.approval.id or None)


def _message_of(delegation: Delegation, reserve_as: str | None, reservation: str | None) -> sayso_pb2.Delegation:
    return sayso_pb2.Delegation(
        actor=delegation.actor,
        scopes=delegation.scopes,
        prior_actors=delegation.prior_actors,
        issued_at=delegation.issued_at.isoformat(),
        run=delegation.run,
        token=delegation.token,
        spend=str(uuid.uuid4()),
        reserve_as=reserve_as,
        reservation=reservation,
    )
