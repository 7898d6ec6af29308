"""How the guard and the harness put their questions, so that the two cannot disagree."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum
from typing import Any, Final, Self

from pydantic import ValidationError

from sayso._options import is_id
from sayso.client import AsyncSayso
from sayso.errors import RefusedError
from sayso.models import Check, CheckDelegationRequest, Delegation, ListFilterRequest

ABOUT_A_RESOURCE = frozenset({"blocked", "originator_not_entitled", "outside_task"})
"""Any other reason would deny every resource."""


class _NoResource(Enum):
    NO_RESOURCE = "NO_RESOURCE"


NO_RESOURCE: Final = _NoResource.NO_RESOURCE
"""For a tool that searches. It is no string, so nothing that a model writes can pass for it."""


@dataclass(frozen=True)
class Need:
    """A verb that the principal must hold on a resource."""

    verb: str
    resource: str | _NoResource
    _: KW_ONLY
    parent: str | None = None
    properties: Mapping[str, Any] | None = None
    context: Mapping[str, Any] | None = None


Needs = Need | Sequence[Need]
Question = Check | CheckDelegationRequest


@dataclass(frozen=True)
class Search:
    """A verb that the principal must hold on each row of a table, whose rows are resources of one type."""

    verb: str
    type: str
    _: KW_ONLY
    under: str | None = None
    parent_types: Sequence[str] | None = None
    assume_rows_agree: bool | None = None
    properties: Mapping[str, Any] | None = None
    context: Mapping[str, Any] | None = None


def resource_of(need: Need) -> str | None:
    return None if need.resource is NO_RESOURCE else need.resource


def listed(needs: Needs, *, may_search: bool = False) -> list[Need]:
    """Copies, since a need is asked about again after the code that it guards has begun."""
    given = list(needs) if isinstance(needs, list | tuple) else [needs]
    checked = [need for need in given if isinstance(need, Need)]
    if not checked or len(checked) != len(given):
        raise RefusedError("invalid_request", "a requirement must be a Need, or a list of at least one")
    if any(need.resource is NO_RESOURCE for need in checked):
        if not (may_search and is_id(checked[0].verb) and checked == [Need(checked[0].verb, NO_RESOURCE)]):
            raise RefusedError("invalid_request", "NO_RESOURCE must be the only need of a tool, with just a verb")
        return checked
    for need in checked:
        if not (is_id(need.verb) and is_id(need.resource) and (need.parent is None or is_id(need.parent))):
            raise RefusedError("invalid_request", "an id must be a string of 1 to 512 bytes without control characters")
    return deepcopy(checked)


@dataclass(frozen=True)
class Party:
    principal: str
    delegation: Delegation | None
    exclude_everyone: bool = False

    def metered(self, **metering: str | bool | None) -> Self:
        """The party with checks that spend, only look, or belong to a use that is counted already."""
        return replace(self, delegation=self.delegation and self.delegation.model_copy(update=metering))

    def check(self, need: Need, arguments: dict[str, Any] | None = None, recheck: bool = False) -> Question:
        if need.resource is NO_RESOURCE:
            delegation = self._delegation_for(need.verb)
            assert delegation is not None, "only a harness searches, and it always has a delegation"
            return _about_delegation(self.principal, need.verb, delegation, arguments, recheck)
        fields = {
            **vars(need),
            "principal": self.principal,
            "delegation": self._delegation_for(need.verb),
            "exclude_everyone": self.exclude_everyone or None,
            "arguments": arguments,
            "recheck": recheck or None,
        }
        try:
            return Check.model_validate({**fields, "wait_for_feed": True, "max_stale_ms": 0})
        except ValidationError:
            raise RefusedError("invalid_request", "a requirement has malformed properties or context") from None

    def filter(self, search: Search) -> ListFilterRequest:
        fields = {
            **vars(search),
            "principal": self.principal,
            "delegation": self._delegation_for(search.verb),
            "exclude_everyone": self.exclude_everyone or None,
        }
        try:
            return ListFilterRequest.model_validate({**fields, "wait_for_feed": True, "max_stale_ms": 0})
        except ValidationError:
            raise RefusedError("invalid_request", "a search has a malformed field") from None

    def _delegation_for(self, verb: str) -> Delegation | None:
        """A batch repeats the delegation in each check, and only one of its scopes can matter there."""
        if self.delegation is None:
            return None
        return self.delegation.model_copy(update={"scopes": [verb] if verb in self.delegation.scopes else []})


@dataclass(frozen=True)
class Verdict:
    verb: str
    resource: str | None
    reason: str
    allowed: bool = False
    detail: str | None = None
    approval_id: str | None = None
    declined: bool = False
    """The person has said no to this call."""
    uncounted: bool = False
    started: bool = False

    @classmethod
    def of(cls, verb: str, resource: str | None, decision: Any) -> Self:
        approval = decision.approval
        return cls(
            verb,
            resource,
            decision.reason,
            allowed=decision.allowed,
            detail=decision.message,
            approval_id=approval and approval.id,
            declined=bool(approval and approval.denied),
            uncounted=bool(decision.uncounted),
            started=bool(decision.started),
        )


def _precedence(verdict: Verdict) -> tuple[bool, ...]:
    """A denial first, and the want of an approval last among them: nobody is asked about what would still be denied."""
    is_final = not verdict.allowed and verdict.reason != "approval_required"
    holds_everywhere = is_final and verdict.reason not in ABOUT_A_RESOURCE
    has_approval = verdict.approval_id is not None
    return not verdict.allowed, is_final, holds_everywhere, verdict.declined, has_approval, verdict.uncounted


async def judge(sayso: AsyncSayso, questions: Sequence[Question]) -> Verdict:
    """Allows only if every check does, at one revision. A denial spends nothing."""
    checks = [question for question in questions if isinstance(question, Check)]
    if len(checks) != len(questions):
        [search] = questions
        assert isinstance(search, CheckDelegationRequest)
        return Verdict.of(search.verb, None, await sayso.check_delegation(search))
    is_metered = any(check.delegation and (check.delegation.spend or check.delegation.look) for check in checks)
    answer = await sayso.check_batch(checks, all_or_nothing=is_metered or None)
    pairs = zip(checks, answer.results, strict=True)
    return max((Verdict.of(check.verb, check.resource, result) for check, result in pairs), key=_precedence)


async def judge_delegation(
    sayso: AsyncSayso,
    principal: str,
    verb: str,
    delegation: Delegation,
    *,
    arguments: dict[str, Any] | None = None,
    recheck: bool = False,
) -> Verdict:
    return await judge(sayso, [_about_delegation(principal, verb, delegation, arguments, recheck)])


def _about_delegation(
    principal: str, verb: str, delegation: Delegation, arguments: dict[str, Any] | None, recheck: bool
) -> CheckDelegationRequest:
    return CheckDelegationRequest(
        principal=principal,
        verb=verb,
        delegation=delegation,
        arguments=arguments,
        recheck=recheck or None,
        wait_for_feed=True,
        max_stale_ms=0,
    )
