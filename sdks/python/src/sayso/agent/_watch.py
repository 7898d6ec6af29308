"""Notices that a running call's authority has ended."""

import asyncio
import time
from collections.abc import Sequence

from sayso._authority import Question, Verdict, judge
from sayso.client import AsyncSayso
from sayso.errors import SaysoError, UnavailableError

_ROUND_S = 0.5


async def until_denied(sayso: AsyncSayso, checks: Sequence[Question], max_unconfirmed: float) -> Verdict:
    """Asks again until Sayso denies. Raises if it gives no new allow for `max_unconfirmed` seconds."""
    deadline = time.monotonic() + max_unconfirmed
    trouble: SaysoError | None = None
    while True:
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await asyncio.sleep(_ROUND_S)
                verdict = await judge(sayso, checks)
        except TimeoutError:
            message = f"the call's authority has not been confirmed for {max_unconfirmed} s"
            raise UnavailableError("unconfirmed", message) from trouble
        except SaysoError as error:
            trouble = error
            continue
        if not verdict.allowed:
            return verdict
        deadline = time.monotonic() + max_unconfirmed
