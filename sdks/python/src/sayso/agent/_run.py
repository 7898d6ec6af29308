from typing import ParamSpec, TypeVar, cast

from sayso.agent._call import Call
from sayso.agent._denied import Denied
from sayso.agent._session import Session
from sayso.agent._tool import Tool
from sayso.errors import RefusedError

P = ParamSpec("P")
R = TypeVar("R")


class Run:
    """One piece of an agent's work for one user, from `Harness.run`. It holds no authority: each call is checked."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def id(self) -> str | None:
        """What `run.stopped` and the audit log know it by. None for an unnamed run."""
        return self._session.delegation.run

    async def call(self, tool: Tool[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R | Denied:
        """Calls a tool. A denial is a result; no answer is a `SaysoError`."""
        if not isinstance(tool, Tool):
            raise RefusedError("invalid_option", "tool: must be what harness.tool gave")
        return cast("R | Denied", await Call(self._session, tool, args, kwargs).perform())

    async def started(self) -> None:
        """Returns once the run's start is durable. Calls wait for that themselves; wait before you share its id."""
        await self._session.started()

    async def end(self) -> None:
        """Stops the run for good, with its running calls."""
        if self.id is None:
            raise RefusedError("invalid_option", "end: Sayso does not know an unnamed run")
        await self._session.services.sayso.send_run_events({"type": "run.stopped", "data": {"run": self.id}})

    def __repr__(self) -> str:
        return f"Run(id={self.id!r}, principal={self._session.principal!r})"
