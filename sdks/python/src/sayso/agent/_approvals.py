"""One call's wait for a person."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sayso._authority import Verdict
from sayso.agent._context import running

# A service could name a new request in each refusal, to a hook that says yes to all.
_MAX_QUESTIONS = 100
# Each look is an entry in the audit log, so they grow rarer as the wait goes on.
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 15


@dataclass(frozen=True)
class ApprovalRequest:
    id: str | None
    """For `get_approval` and `settle_approval`."""
    principal: str
    actor: str
    run: str | None
    verb: str
    resource: str | None
    arguments: Mapping[str, Any] | None
    """None if it was a service that refused: `get_approval` then has those that it named."""
    cause: str | None
    """The rule that asks. None for a budget that is used up, or a service's refusal."""


AskHuman = Callable[[ApprovalRequest], Awaitable[bool]]
"""True approves nothing: it only makes the harness ask Sayso again."""


class Inquiry:
    def __init__(self, ask_human: AskHuman | None, wait: float) -> None:
        self._ask_human = ask_human
        self._wait = wait
        self._asked: set[str] = set()
        self._since: float | None = None

    async def should_retry(self, verdict: Verdict, request: ApprovalRequest) -> bool:
        if verdict.declined:
            return False
        question = verdict.approval_id or verdict.verb
        if self._ask_human and question not in self._asked and len(self._asked) < _MAX_QUESTIONS:
            self._asked.add(question)
            # The hook is the application's code, and has no business with a tool's credential.
            outer = running.set(None)
            try:
                return bool(await self._ask_human(request))
            finally:
                running.reset(outer)

        if self._since is None:
            self._since = time.monotonic()
        waited = time.monotonic() - self._since
        if verdict.approval_id is None or waited >= self._wait:
            return False
        await asyncio.sleep(min(max(waited / 4, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S, self._wait - waited))
        return True
