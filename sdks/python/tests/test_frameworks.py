import json
import os

import httpx
import pytest
from mcp import Client, MCPError

from sayso import AsyncSayso, Need, UnavailableError
from sayso.agent import Harness, current_call
from sayso.agent.langchain import for_langchain
from sayso.agent.mcp import GuardedServer, PerRequest
from sayso.guard import Guard

pytestmark = pytest.mark.anyio


def invite_of(harness):
    @harness.tool(requires=lambda args: Need("members:invite", args["workspace"]))
    async def invite(workspace: str, seats: int = 1) -> str:
        """Invites a guest."""
        call = current_call()
        return f"{call.principal} invited {seats} to {workspace}"

    return invite


def broken():
    down = httpx.MockTransport(lambda _: httpx.Response(503))
    return Harness(AsyncSayso(url="http://hidden.sayso.invalid", transport=down), actor="assistant")


async def test_langchain_finds_the_run_beside_the_arguments(harness, run, user):
    tool = for_langchain(invite_of(harness), lambda config: config["configurable"]["run"])

    async def call(**args):
        return await tool.ainvoke(
            {"type": "tool_call", "id": "1", "name": "invite", "args": args}, {"configurable": {"run": run}}
        )

    assert (tool.name, tool.description, list(tool.args)) == ("invite", "Invites a guest.", ["workspace", "seats"])
    assert (await call(workspace="ws_finance", seats="2")).content == f"{user.principal} invited 2 to ws_finance"
    denied = await call(workspace="ws_legal")
    assert (denied.status, json.loads(denied.content)["reason"]) == ("error", "originator_not_entitled")


async def test_an_outage_is_no_denial_and_names_no_address():
    harness = broken()
    invite, run = invite_of(harness), harness.run("u_admin")
    with pytest.raises(UnavailableError, match=r"^Authority cannot be confirmed at the moment\.$"):
        await for_langchain(invite, run).ainvoke({"workspace": "ws_finance"})
    async with Client(GuardedServer("test", tools=[invite], runs=run)) as client:
        result = await client.call_tool("invite", {"workspace": "ws_finance"})
    assert result.is_error and "cannot be confirmed" in result.content[0].text and "hidden" not in str(result)


async def test_mcp_serves_a_run_and_refuses_what_is_undeclared(harness, run, user):
    server = GuardedServer("test", tools=[invite_of(harness)], runs=run, public=["ping"])

    def answer() -> str:
        return "answered"

    for register in (
        server.tool("ping"),
        server.tool("forgotten"),
        server.prompt("forgotten"),
        server.resource("file://x"),
    ):
        register(answer)

    async with Client(server) as client:
        assert list((await client.list_tools()).tools[0].input_schema["properties"]) == ["workspace", "seats"]
        allowed = await client.call_tool("invite", {"workspace": "ws_finance"})
        assert allowed.content[0].text == f"{user.principal} invited 1 to ws_finance"
        denied = await client.call_tool("invite", {"workspace": "ws_legal"})
        assert denied.is_error and json.loads(denied.content[0].text)["reason"] == "originator_not_entitled"
        assert [(await client.call_tool(name)).is_error for name in ("ping", "forgotten")] == [False, True]
        with pytest.raises(MCPError):
            await client.get_prompt("forgotten")
        with pytest.raises(MCPError, match="listed as public"):
            await client.read_resource("file://x")


async def test_mcp_over_http_acts_for_each_requests_caller(harness, sayso, user):
    guard, url = Guard(sayso, issuer=os.environ["ISSUER"], audience="assistant"), "http://127.0.0.1:8000/mcp"
    server = GuardedServer("test", tools=[invite_of(harness)], runs=PerRequest(harness, guard, url))
    app = server.streamable_http_app(stateless_http=True, json_response=True)
    params = {"name": "invite", "arguments": {"workspace": "ws_finance"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}

    async with server.session_manager.run(), httpx.AsyncClient(transport=httpx.ASGITransport(app)) as http:

        async def call(token=user.token, **more):
            headers = {"authorization": f"Bearer {token}", "accept": "application/json, text/event-stream", **more}
            response = await http.post(url, json=request, headers=headers)
            return response.json()["result"]["content"][0]["text"] if response.is_success else response.status_code

        assert await call() == f"{user.principal} invited 1 to ws_finance"
        assert await call("forged") == 401
        assert "scope_missing" in await call(**{"sayso-scopes": "documents%3Aread"})
        await sayso.send({"type": "run.stopped", "data": {"run": user.principal}})
        assert "run_stopped" in await call(**{"sayso-run": user.principal})
