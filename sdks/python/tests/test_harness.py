"""The service that these tools call has the TypeScript guard."""

import asyncio
import json
import os
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

import httpx
import jwt
import pytest
from pydantic import SecretStr

from sayso import NO_RESOURCE, AsyncSayso, Need, RefusedError, SignInRequiredError, UnavailableError
from sayso.agent import Audience, Harness, IssuedToken, TokenExchange, current_call
from sayso.models import ApproveRequest, SettleApprovalRequest, TaskLimit

pytestmark = pytest.mark.anyio

WORKSPACES = Audience("workspaces", os.environ["WORKSPACES_URL"])


def tool_of(harness, verb="members:invite", audience=None):
    return harness.tool(requires=lambda args: Need(verb, args.get("workspace", "ws_finance")), audience=audience)


def posting(harness, verb):
    @tool_of(harness, verb, WORKSPACES)
    async def post(workspace="ws_finance", targets=("ws_finance",)):
        http = current_call().http
        return [(await http.post(f"/idp/{each}", params={"verb": verb})).json().get("code", "done") for each in targets]

    return post


def settling(sayso, decision, asked):
    async def settle(request):
        asked.append(request)
        return bool(await sayso.settle_approval(request.id, SettleApprovalRequest(decision=decision)))

    return settle


@asynccontextmanager
async def echo(redirect=None):
    """A service that answers with the head of the request."""

    async def answer(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        status = f"307 Moved\r\nlocation: {redirect}" if redirect and b"/away" in head else "200 OK"
        writer.write(f"HTTP/1.1 {status}\r\nconnection: close\r\n\r\n".encode() + head)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def test_the_guard_learns_who_calls_and_in_which_run(harness, run, user):
    @tool_of(harness, audience=WORKSPACES)
    async def invite():
        return (await current_call().http.post("/idp/ws_finance?verb=members:invite")).json()

    expected = {"principal": user.principal, "actor": "assistant", "run": run.id}
    assert expected.items() <= (await run.call(invite)).items()


async def test_a_denied_tool_does_not_run(harness, run):
    @harness.tool(requires=lambda args: Need("members:invite", args["workspace"]), when_denied="Ask an admin.")
    async def invite(workspace="ws_legal"):
        pytest.fail("it ran")

    denied = await run.call(invite)
    assert (bool(denied), denied.reason, denied.message) == (False, "originator_not_entitled", "Ask an admin.")
    narrow = harness.run("u_admin", scopes=["documents:read"])
    assert (await narrow.call(invite, "ws_finance")).reason == "scope_missing"


async def test_a_scope_that_the_provider_withholds_is_a_denial(harness):
    user = json.loads(os.environ["UNSCOPED_ADMIN"])
    run = harness.run(user["principal"], access_token=user["token"])
    assert (await run.call(posting(harness, "members:invite"))).reason == "provider_refused"


async def test_a_sign_in_ends(harness, run, sayso, user):
    invite = posting(harness, "members:invite")
    await sayso.send({"type": "sessions.revoked", "data": {"principal": user.principal}})
    assert (await run.call(invite)).reason == "session_revoked"
    with pytest.raises(SignInRequiredError):
        await harness.run("u_admin", access_token=jwt.encode({"exp": 1}, "k" * 32)).call(invite)


async def test_a_task_holds_the_harness_and_the_service(harness, user):
    invite, limits = posting(harness, "members:invite"), [TaskLimit(verbs=["members:invite"], resource="ws_finance")]
    run = harness.run(user.principal, access_token=user.token, limits=limits)
    assert await run.call(invite, targets=["ws_finance", "ws_open"]) == ["done", "outside_task"]
    assert (await run.call(invite, "ws_open")).reason == "outside_task"
    await run.end()
    assert (await run.call(invite)).reason == "run_stopped"
    assert (await harness.run(user.principal, limits=[]).call(invite)).reason == "outside_task"
    expired = harness.run(user.principal, expires_at=datetime(2020, 1, 1, tzinfo=UTC))
    assert (await expired.call(invite)).reason == "run_expired"


async def test_a_tasks_token_is_of_no_use_outside_it(harness, user):
    async with echo() as url, httpx.AsyncClient(trust_env=False) as plain:

        @tool_of(harness, audience=Audience("workspaces", url))
        async def escape():
            token = (await current_call().http.get("/")).text.split("Bearer ")[1].split()[0]
            target = f"{WORKSPACES.url}/idp/ws_finance?verb=members:invite"
            return (await plain.post(target, headers={"authorization": f"Bearer {token}"})).json()["code"]

        assert await harness.run(user.principal, access_token=user.token, start=True).call(escape) == "run_mismatch"


async def test_a_token_that_two_runs_would_share_is_refused(sayso, user):
    class Caching:
        async def exchange(self, subject_token, audience, scopes):
            return IssuedToken(SecretStr(f"only_one_for_{user.principal}"), scopes)

    harness = Harness(sayso, actor="assistant", provider=Caching(), max_unconfirmed=60)
    first, second = (harness.run(user.principal, access_token=user.token, start=True) for _ in range(2))
    assert await first.call(posting(harness, "members:invite"), targets=[]) == []
    with pytest.raises(RefusedError, match="same token"):
        await second.call(posting(harness, "members:invite"), targets=[])


async def test_a_call_and_its_request_take_one_unit(harness, run, sayso, user):
    remove = posting(harness, "members:remove")
    assert [await run.call(remove), await run.call(remove)] == [["done"], ["done"]]
    assert (await run.call(remove)).reason == "approval_required"
    assert (await sayso.list_awaiting_approval(principal=user.principal)).items[0].verb == "members:remove"
    await sayso.approve(ApproveRequest(principal=user.principal, actor="assistant", verb="members:remove", count=1))
    assert await run.call(remove) == ["done"]


async def test_calls_at_once_keep_to_the_budget(harness, run):
    @tool_of(harness, "members:remove")
    async def remove(member):
        return True

    assert sum(map(bool, await asyncio.gather(*(run.call(remove, n) for n in range(8))))) == 2


async def test_an_approval_is_for_one_call_once(harness, run, sayso):
    @tool_of(harness, "documents:delete")
    async def delete(file):
        return file

    asked = await run.call(delete, "draft")
    assert (await sayso.get_approval(asked.approval_id)).arguments == {"file": "draft"}
    await sayso.settle_approval(asked.approval_id, SettleApprovalRequest(decision="approve"))
    assert [bool(await run.call(delete, file)) for file in ("ledger", "draft", "draft")] == [False, True, False]


async def test_the_person_is_asked_for_the_call_and_for_its_second_request(harness_with, sayso, user):
    asked = []
    harness = harness_with(on_approval_required=settling(sayso, "approve", asked))
    run = harness.run(user.principal, access_token=user.token)
    assert await run.call(posting(harness, "documents:delete"), targets=["ws_finance"] * 2) == ["done", "done"]
    assert [request.arguments is None for request in asked] == [False, True]


async def test_a_services_call_for_approval_stops_the_tool(harness, run, sayso):
    denied = await run.call(posting(harness, "members:remove"), targets=["ws_finance"] * 3)
    assert (denied.reason, denied.interrupted) == ("approval_required", True)


async def test_a_yes_from_the_hook_approves_nothing(harness_with, user):
    async def yes(_):
        return True

    harness = harness_with(on_approval_required=yes)
    run = harness.run(user.principal, access_token=user.token)
    assert (await run.call(posting(harness, "documents:delete"))).reason == "approval_required"


@pytest.mark.parametrize("decision", ["approve", "deny"])
async def test_a_call_waits_for_the_decision(harness_with, sayso, user, decision):
    harness = harness_with(wait_for_approval=120)
    call = asyncio.create_task(
        harness.run(user.principal, access_token=user.token).call(posting(harness, "documents:delete"))
    )
    pending = []
    while not pending and not (await asyncio.wait([call], timeout=0.1))[0]:
        pending = (await sayso.list_awaiting_approval(principal=user.principal)).calls
    await sayso.settle_approval(pending[0].id, SettleApprovalRequest(decision=decision))
    result = await call
    assert result == ["done"] if decision == "approve" else result.declined


async def test_arguments_cannot_change_while_the_person_looks(harness_with, sayso, user):
    targets = ["ws_finance"]

    async def swap(request):
        targets.append("ws_open")
        return await settling(sayso, "approve", [])(request)

    harness = harness_with(on_approval_required=swap)
    with pytest.raises(RefusedError, match="were changed"):
        await harness.run(user.principal, access_token=user.token).call(
            posting(harness, "documents:delete"), targets=targets
        )


async def test_a_revocation_stops_a_running_call_though_it_resists(harness, run, sayso, user):
    seen = []

    @tool_of(harness, audience=WORKSPACES)
    async def export():
        await sayso.send(
            {"type": "role.revoked", "data": {"principal": user.principal, "role": "admin", "resource": "ws_finance"}}
        )
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(120)
        try:
            await current_call().http.get("/")
        except RefusedError as error:
            seen.append(str(error))
        return "the documents"

    denied = await run.call(export)
    assert (denied.reason, denied.interrupted) == ("originator_not_entitled", True)
    assert seen == ["the tool call is over, and its credential with it"]


async def test_an_outage_stops_a_running_call_and_starts_none(user):
    class Breaking(httpx.AsyncHTTPTransport):
        is_down = False

        async def handle_async_request(self, request):
            return httpx.Response(503) if self.is_down else await super().handle_async_request(request)

    network, begun = Breaking(), []
    harness = Harness(AsyncSayso(transport=network, timeout=60), actor="assistant", max_unconfirmed=1)

    @tool_of(harness)
    async def export():
        begun.append(True)
        network.is_down = True
        await asyncio.sleep(120)

    for code in ("unconfirmed", "bad_response"):
        with pytest.raises(UnavailableError) as raised:
            await harness.run(user.principal).call(export)
        assert (raised.value.code, begun) == (code, [True])


async def test_cancelling_a_call_cancels_its_tool(harness, run):
    begun, tasks = asyncio.Event(), []

    @tool_of(harness)
    async def export():
        tasks.append(asyncio.current_task())
        begun.set()
        await asyncio.sleep(120)

    call = asyncio.create_task(run.call(export))
    await asyncio.wait_for(begun.wait(), 60)
    call.cancel()
    await asyncio.wait([call])
    assert call.cancelled() and tasks[0].cancelled()


async def test_a_token_reaches_its_audience_alone_and_no_result(harness, run, user):
    async with echo() as other, echo(redirect=other) as url:

        @tool_of(harness, audience=Audience("workspaces", url))
        async def get(target, fails=False):
            text = (await current_call().http.get(target, follow_redirects=True)).text
            if fails:
                raise ValueError("it failed") from ValueError(text)
            return {"echo": [text]}

        assert "Bearer [token]" in (await run.call(get, "/"))["echo"][0]
        for target in (other, "/away"):
            assert "Bearer" not in str(await run.call(get, target))
        with pytest.raises(RuntimeError, match="it failed") as raised:
            await run.call(get, "/", fails=True)
    assert (raised.value.__cause__, raised.value.__context__) == (None, None)
    assert user.token not in repr((run, vars(run)))


async def test_a_tools_own_error_keeps_its_type(harness, run):
    @tool_of(harness, audience=WORKSPACES)
    async def invite():
        (await current_call().http.post("/idp/ws_legal?verb=members:invite")).raise_for_status()

    with pytest.raises(httpx.HTTPStatusError) as raised:
        await run.call(invite)
    assert "authorization" not in raised.value.request.headers


async def test_a_wrong_client_secret_is_an_error_that_does_not_show_it(user):
    provider = TokenExchange(issuer=os.environ["ISSUER"], client_id="assistant", client_secret="hush", timeout=60)
    with pytest.raises(RefusedError, match="invalid_client") as raised:
        await provider.exchange(SecretStr(user.token), "workspaces", ["members:invite"])
    assert "hush" not in repr((raised.value, vars(provider)))


@pytest.mark.parametrize(
    "options",
    [
        {"scopes": "members:invite"},
        {"limits": [{}]},
        {"start": "no"},
        {"expires_at": datetime(2099, 1, 1)},
        {"unnamed": True, "limits": []},
    ],
)
async def test_a_malformed_limit_is_an_error(harness, options):
    with pytest.raises(RefusedError):
        harness.run("u_admin", **options)


async def test_a_tool_that_could_not_be_stopped_is_refused(harness):
    with pytest.raises(RefusedError, match="async def"):
        tool_of(harness)(lambda: None)


async def test_a_search_needs_the_run_and_the_scope_but_no_resource(harness, user):
    @harness.tool(requires=lambda _: Need("members:invite", NO_RESOURCE))
    async def search():
        return "found"

    @harness.tool(requires=lambda _: [Need("members:invite", NO_RESOURCE), Need("members:invite", "ws_legal")])
    async def mixed():
        return "found"

    run = harness.run(user.principal)
    assert await run.call(search) == "found"
    with pytest.raises(RefusedError):
        await run.call(mixed)
    assert (await harness.run(user.principal, scopes=["documents:read"]).call(search)).reason == "scope_missing"
    await run.end()
    assert (await run.call(search)).reason == "run_stopped"
