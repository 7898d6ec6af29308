"""How a tool's body finds its call, which is never among the arguments that a model writes."""

from contextvars import ContextVar
from dataclasses import dataclass, field

import httpx

from sayso.errors import RefusedError
from sayso.models import Delegation


@dataclass(frozen=True)
class ToolCall:
    principal: str
    delegation: Delegation
    """For a list that the tool asks Sayso for, which then keeps to the run's task. Pass `exclude_everyone` too."""
    exclude_everyone: bool
    http: httpx.AsyncClient = field(repr=False)
    """Resolves a path against the audience, and adds the call's token for that origin alone."""


running: ContextVar[ToolCall | None] = ContextVar("sayso_call", default=None)


def current_call() -> ToolCall:
    call = running.get()
    if call is None:
        raise RefusedError("invalid_request", "current_call: no tool is running here")
    return call
