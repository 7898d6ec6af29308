# Generated from docs/openapi.json by `npm run generate:python`. Do not edit.

from __future__ import annotations

from typing import Any, Literal

from pydantic import AwareDatetime, ConfigDict
from sayso._model import Model


class Delegation(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    actor: str
    scopes: list[str]
    prior_actors: list[str] | None = None
    issued_at: AwareDatetime | float | None = None
    run: str | None = None
    token: str | None = None
    require_run: bool | None = None
    look: bool | None = None
    silent: bool | None = None
    spend: str | None = None
    counted: bool | None = None
    budget_of: str | None = None
    reserve_as: str | None = None
    reservation: str | None = None


class Holders(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    resource: str
    role: str | None = None
    verb: str | None = None


class Condition(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    name: str
    params: dict[str, Any] | None = None


class SentFactSentMemberAddedData(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    group: str
    principal: str | None = None
    subgroup: str | None = None
    starts_at: AwareDatetime | None = None
    expires_at: AwareDatetime | None = None


class SentFactSentMemberAdded(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    type: Literal["member.added"]
    time: AwareDatetime | None = None
    data: SentFactSentMemberAddedData


class SentFactSentRoleGrantedData(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: str | None = None
    group: str | None = None
    holders: Holders | None = None
    role: str
    resource: str
    label: str | None = None
    starts_at: AwareDatetime | None = None
    expires_at: AwareDatetime | None = None
    condition: Condition | None = None


class SentFactSentRoleGranted(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    type: Literal["role.granted"]
    time: AwareDatetime | None = None
    data: SentFactSentRoleGrantedData


class SentFactSentLinkAddedData(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    resource: str
    link: str
    to: str
    starts_at: AwareDatetime | None = None
    expires_at: AwareDatetime | None = None
    condition: Condition | None = None


class SentFactSentLinkAdded(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    type: Literal["link.added"]
    time: AwareDatetime | None = None
    data: SentFactSentLinkAddedData


class CheckProperties(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: dict[str, Any] | None = None
    resource: dict[str, Any] | None = None
    action: dict[str, Any] | None = None


class Check(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: str
    verb: str
    resource: str
    parent: str | None = None
    delegation: Delegation | None = None
    recheck: bool | None = None
    arguments: dict[str, Any] | None = None
    properties: CheckProperties | None = None
    context: dict[str, Any] | None = None
    facts: list[SentFactSentMemberAdded | SentFactSentRoleGranted | SentFactSentLinkAdded] | None = None
    exclude_everyone: bool | None = None
    at: AwareDatetime | None = None
    at_revision: str | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class CheckBatchRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    checks: list[Check]
    all_or_nothing: bool | None = None
    at: AwareDatetime | None = None
    at_revision: str | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class CheckDelegationRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: str
    verb: str
    delegation: Delegation
    recheck: bool | None = None
    arguments: dict[str, Any] | None = None
    at: AwareDatetime | None = None
    at_revision: str | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class ListResourcesRequestProperties(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: dict[str, Any] | None = None
    resource: dict[str, Any] | None = None
    action: dict[str, Any] | None = None


class ListResourcesRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: str
    verb: str
    type: str | None = None
    under: str | None = None
    delegation: Delegation | None = None
    properties: ListResourcesRequestProperties | None = None
    context: dict[str, Any] | None = None
    facts: list[SentFactSentMemberAdded | SentFactSentRoleGranted | SentFactSentLinkAdded] | None = None
    exclude_everyone: bool | None = None
    limit: int | None = None
    cursor: str | None = None
    at: AwareDatetime | None = None
    at_revision: str | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class ListPrincipalsRequestProperties(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: dict[str, Any] | None = None
    resource: dict[str, Any] | None = None
    action: dict[str, Any] | None = None


class ListPrincipalsRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    verb: str
    resource: str
    parent: str | None = None
    delegation: Delegation | None = None
    properties: ListPrincipalsRequestProperties | None = None
    context: dict[str, Any] | None = None
    facts: list[SentFactSentMemberAdded | SentFactSentRoleGranted | SentFactSentLinkAdded] | None = None
    exclude_everyone: bool | None = None
    limit: int | None = None
    cursor: str | None = None
    at: AwareDatetime | None = None
    at_revision: str | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class ListGroupsRequestProperties(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: dict[str, Any] | None = None
    resource: dict[str, Any] | None = None
    action: dict[str, Any] | None = None


class ListGroupsRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    verb: str
    resource: str
    parent: str | None = None
    properties: ListGroupsRequestProperties | None = None
    context: dict[str, Any] | None = None
    facts: list[SentFactSentMemberAdded | SentFactSentRoleGranted | SentFactSentLinkAdded] | None = None
    exclude_everyone: bool | None = None
    limit: int | None = None
    cursor: str | None = None
    at: AwareDatetime | None = None
    at_revision: str | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class ListVerbsRequestProperties(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: dict[str, Any] | None = None
    resource: dict[str, Any] | None = None
    action: dict[str, Any] | None = None


class ListVerbsRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: str
    resource: str
    parent: str | None = None
    delegation: Delegation | None = None
    properties: ListVerbsRequestProperties | None = None
    context: dict[str, Any] | None = None
    facts: list[SentFactSentMemberAdded | SentFactSentRoleGranted | SentFactSentLinkAdded] | None = None
    exclude_everyone: bool | None = None
    limit: int | None = None
    cursor: str | None = None
    at: AwareDatetime | None = None
    at_revision: str | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class ListFilterRequestProperties(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: dict[str, Any] | None = None
    action: dict[str, Any] | None = None


class ListFilterRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: str
    verb: str
    type: str
    under: str | None = None
    parent_types: list[str] | None = None
    assume_rows_agree: bool | None = None
    delegation: Delegation | None = None
    properties: ListFilterRequestProperties | None = None
    context: dict[str, Any] | None = None
    facts: list[SentFactSentMemberAdded | SentFactSentRoleGranted | SentFactSentLinkAdded] | None = None
    exclude_everyone: bool | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class ListGrantsRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    resource: str | None = None
    inherited: bool | None = None
    under: str | None = None
    principal: str | None = None
    group: str | None = None
    holders: Holders | None = None
    role: str | None = None
    limit: int | None = None
    cursor: str | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class ListRolesRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    resource: str | None = None
    under: str | None = None
    role: str | None = None
    limit: int | None = None
    cursor: str | None = None
    wait_for_feed: bool | None = None
    max_stale_ms: int | None = None


class PreconditionCheck(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: str
    verb: str
    resource: str
    allowed: bool | None = None


class PreconditionGrants(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    resource: str
    role: str
    principal: str | None = None
    at_least: int | None = None
    at_most: int | None = None


class Precondition(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    check: PreconditionCheck | None = None
    grants: PreconditionGrants | None = None
    after: bool | None = None


class TaskLimit(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    verbs: list[str]
    resource: str


class ApproveRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    principal: str
    actor: str
    verb: str
    count: int


class SettleApprovalRequest(Model):
    model_config = ConfigDict(
        extra="forbid",
    )
    decision: Literal["approve", "deny"]
    by: str | None = None


class CheckAnswerApproval(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    id: str
    denied: bool | None = None


class CheckAnswer(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    allowed: bool
    reason: str
    message: str | None = None
    uncounted: bool | None = None
    started: bool | None = None
    approval: CheckAnswerApproval | None = None
    revision: str
    feed_bypassed: bool | None = None
    past: bool | None = None
    at: AwareDatetime | None = None


class CheckBatchAnswerResultApproval(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    id: str
    denied: bool | None = None


class CheckBatchAnswerResult(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    allowed: bool
    reason: str
    message: str | None = None
    uncounted: bool | None = None
    started: bool | None = None
    approval: CheckBatchAnswerResultApproval | None = None


class CheckBatchAnswer(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    revision: str
    feed_bypassed: bool | None = None
    past: bool | None = None
    at: AwareDatetime | None = None
    results: list[CheckBatchAnswerResult]


class Page(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    revision: str
    feed_bypassed: bool | None = None
    past: bool | None = None
    at: AwareDatetime | None = None
    items: list[str]
    cursor: str | None = None


class ListPrincipalsAnswer(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    revision: str
    feed_bypassed: bool | None = None
    past: bool | None = None
    at: AwareDatetime | None = None
    items: list[str]
    cursor: str | None = None
    everyone: bool | None = None


class RowTest(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    field: str
    operator: str
    type: str | None = None
    values: list[str | float | bool]


class FilterClauseWhenItem(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    tests: list[RowTest]


class FilterClause(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    ids: list[str] | None = None
    except_ids: list[str] | None = None
    parents: list[str] | None = None
    except_parents: list[str] | None = None
    when: list[FilterClauseWhenItem] | None = None


class Filter(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    revision: str
    feed_bypassed: bool | None = None
    clauses: list[FilterClause]


class ListedGrantHolders(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    resource: str
    role: str | None = None
    verb: str | None = None


class ListedGrantCondition(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    name: str
    params: dict[str, Any] | None = None


class ListedGrant(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    resource: str
    role: str
    principal: str | None = None
    group: str | None = None
    holders: ListedGrantHolders | None = None
    label: str | None = None
    starts_at: AwareDatetime | None = None
    expires_at: AwareDatetime | None = None
    condition: ListedGrantCondition | None = None


class ListGrantsAnswer(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    revision: str
    feed_bypassed: bool | None = None
    cursor: str | None = None
    items: list[ListedGrant]


class ListedRole(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    role: str
    defined_by: str
    under: str | None = None
    verbs: list[str]
    includes: list[str]
    gives: list[str]


class ListRolesAnswer(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    revision: str
    feed_bypassed: bool | None = None
    cursor: str | None = None
    items: list[ListedRole]


class ReceiptResult(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    outcome: str
    warning: str | None = None
    access_stands: bool | None = None
    misspelt: bool | None = None
    withheld: bool | None = None


class Receipt(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    revision: str
    results: list[ReceiptResult]


class ApproveAnswer(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    remaining: int
    expires_at: AwareDatetime


class CallApprovalSettled(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    at: AwareDatetime
    key: str
    by: str | None = None


class CallApproval(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    id: str
    state: str
    principal: str
    actor: str
    run: str | None = None
    verb: str
    resource: str | None = None
    arguments: dict[str, Any]
    cause: str
    requested_at: AwareDatetime
    expires_at: AwareDatetime
    settled: CallApprovalSettled | None = None


class ListAwaitingApprovalAnswerItem(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    principal: str
    actor: str
    verb: str
    max: int
    per: str
    wanted: int
    refused_at: AwareDatetime
    resource: str | None = None
    run: str | None = None


class ListAwaitingApprovalAnswer(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    items: list[ListAwaitingApprovalAnswerItem]
    calls: list[CallApproval]


class Problem(Model):
    model_config = ConfigDict(
        extra="allow",
    )
    type: str
    title: str
    status: int
    code: str
    detail: str
    index: int | None = None
    reason: str | None = None
