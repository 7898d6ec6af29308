"""Denials and errors in words that a model may see."""

import json
import logging
from dataclasses import dataclass
from typing import Self

from sayso._authority import Verdict
from sayso.errors import RefusedError, SaysoError

_log = logging.getLogger("sayso.agent")

# For these, nobody else's entitlement would help, so the tool's own advice does not apply.
_MESSAGES = {
    "actor_suspended": "The assistant is suspended.",
    "approval_required": "The assistant cannot do this until a person approves it.",
    "delegation_revoked": "The user no longer lets this assistant act for them.",
    "outside_task": "The assistant's task does not cover this.",
    "principal_suspended": "The user's account is suspended.",
    "run_expired": "This task has run out of time.",
    "run_mismatch": "This run is for another user, assistant or credential.",
    "run_required": "The assistant needs a started task to act in.",
    "run_stopped": "This run was stopped.",
    "scope_missing": "The assistant has no permission to do this for the user.",
    "session_revoked": "The user was signed out, and must sign in again.",
    "unknown_verb": "Nobody can do this, because the action is not set up.",
}
_DECLINED = "The person said no. Do not try this again, or in another way."
_INTERRUPTED = "The action was stopped while it ran, so some or all of it may be done."


@dataclass(frozen=True)
class Denied:
    """A denial as a tool's result. It is false."""

    reason: str
    message: str
    approval_id: str | None = None
    """The request that a person can settle. The id gives no power to do that."""
    declined: bool = False
    interrupted: bool = False
    """The tool had begun, and may have done some or all of its work."""

    def __bool__(self) -> bool:
        return False

    def to_json(self) -> str:
        """In the form that the TypeScript harness gives."""
        body: dict[str, object] = {"denied": True, "reason": self.reason, "message": self.message}
        if self.approval_id is not None:
            body["approval"] = {"id": self.approval_id, **({"denied": True} if self.declined else {})}
        if self.interrupted:
            body["interrupted"] = True
        return json.dumps(body)

    @classmethod
    def _of(cls, verdict: Verdict, advice: str | None, interrupted: bool) -> Self:
        # That someone has blocked them is not the user's to know.
        reason = "originator_not_entitled" if verdict.reason == "blocked" else verdict.reason
        lacking = f"The user does not have the permission {verdict.verb} on {json.dumps(verdict.resource)}."
        words = _DECLINED if verdict.declined else _MESSAGES.get(reason, advice or lacking)
        message = f"{_INTERRUPTED} {words}" if interrupted else words
        return cls(reason, message, verdict.approval_id, verdict.declined, interrupted)


def fit_for_model(error: SaysoError) -> SaysoError:
    """A framework shows an error to the model, and ours name addresses and clients. Those go to the log."""
    if isinstance(error, RefusedError) and error.is_about_input:
        return error
    _log.error("A tool could not be called: %s (%s)", error.message, error.code)
    if isinstance(error, RefusedError):
        return RefusedError(error.code, "This tool is not set up correctly, so nobody can use it.")
    stopped = f" {_INTERRUPTED}" if error.code == "unconfirmed" else ""
    return type(error)(error.code, f"Authority cannot be confirmed at the moment.{stopped}")
