"""The guard's refusals, as RFC 9457 problems with RFC 6750 challenges."""

import re
from collections.abc import Sequence
from http import HTTPStatus

from sayso._authority import Verdict

_STATUSES = {
    "invalid_request": 400,
    "unauthenticated": 401,
    "invalid_token": 401,
    "session_revoked": 401,
    "unavailable": 503,
}
# No other refusal has a challenge, which would send the client for a new token that cannot help.
_HEADERS = {
    "invalid_request": {"WWW-Authenticate": 'Bearer error="invalid_request"'},
    "unauthenticated": {"WWW-Authenticate": "Bearer"},
    "invalid_token": {"WWW-Authenticate": 'Bearer error="invalid_token"'},
    "session_revoked": {"WWW-Authenticate": 'Bearer error="invalid_token"'},
    "unavailable": {"Retry-After": "1"},
}
_TOLD = {
    "actor_suspended": "an agent in this chain is suspended",
    "delegation_revoked": "the person has cut off an agent in this chain",
    "outside_task": "the run was not started for this",
    "run_expired": "this run has expired",
    "run_mismatch": "the token, the person or the agent is not of the run in Sayso-Run",
    "run_required": "this agent needs a started run in Sayso-Run",
    "run_stopped": "this run was stopped",
    "session_revoked": "the session was revoked; sign in again",
}
FLAWS = frozenset({*_TOLD, "scope_missing", "approval_required"})
"""The codes with which Sayso refuses a list for its caller's sake."""
# Any other verb would break out of the challenge's quotes.
_SCOPE_TOKEN = re.compile(r"[!#-\[\]-~]+")


class GuardError(Exception):
    """The request must not go ahead. `status`, `headers` and `body` are fit for the caller to see.

    `reason` is Sayso's own, for your log: it can tell of a block or a suspension.
    """

    def __init__(self, code: str, detail: str, reason: str | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.reason = reason
        self.status = _STATUSES.get(code, 403)
        self.headers = dict(_HEADERS.get(code, {}))
        self.body: dict[str, object] = {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "code": code,
            "detail": detail,
        }


def invalid_token(fault: str) -> GuardError:
    return GuardError("invalid_token", f"the token {fault}")


def refusal(verdict: Verdict, verbs: Sequence[str], repeatable: bool = False) -> GuardError:
    """`verbs` are all that the operation needs, so that one new token will do."""
    reason = verdict.reason
    if reason in _TOLD:
        return GuardError(reason, _TOLD[reason], reason)
    if reason == "scope_missing":
        scopes = " ".join(verb for verb in dict.fromkeys(verbs) if _SCOPE_TOKEN.fullmatch(verb))
        error = GuardError("insufficient_scope", f"the token needs these scopes: {scopes}", reason)
        error.headers["WWW-Authenticate"] = f'Bearer error="insufficient_scope", scope="{scopes}"'
        return error
    if reason == "approval_required":
        # The rule is not quoted, or the caller would learn how to stay just inside it.
        words = "the person has said no to this request" if verdict.declined else "a person must approve this request"
        error = GuardError(reason, words, reason)
        error.body.update(verb=verdict.verb, repeatable=repeatable)
        if verdict.approval_id is not None:
            error.body["approval"] = {"id": verdict.approval_id, **({"denied": True} if verdict.declined else {})}
        return error
    # The same words whether the resource is missing, blocked or someone else's.
    return GuardError("originator_not_entitled", "the originator of this request may not do this", reason)
