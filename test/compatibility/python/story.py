"""The confused deputy, on the guard and the harness. It prints what each step got, as JSON.

STORY holds the addresses of a node and an OpenID provider, and the tokens of two users.
"""

import asyncio
import json
import os
import socket
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import quote

import grpc
import httpx
import uvicorn
from fastapi import APIRouter, Depends, FastAPI

from sayso_client import Caller, Sayso
from sayso_guard import Guard
from sayso_harness import Audience, DelegatedAuth, Denied, Harness, Run, acting_for


def workspace_service(guard: Guard) -> FastAPI:
    app = guard.install(FastAPI(), public=["/health"])

    @app.post("/workspaces/{workspace}/members")
    async def invite(
        workspace: str, caller: Annotated[Caller, Depends(guard.requires("members:invite", "workspace"))]
    ) -> str:
        return f"{caller.principal} invited to {workspace}"

    async def answer() -> str:
        return "answered"

    router, mounted = APIRouter(), FastAPI()
    for routes in (app, router, mounted):
        routes.add_api_route("/forgotten", answer)
    app.add_api_route("/health", answer)
    app.include_router(router, prefix="/included")
    app.include_router(router, prefix="/in/{id}", dependencies=[Depends(guard.requires("members:invite", "id"))])
    app.mount("/mounted", mounted)
    return app


async def tell(stage: dict[str, Any], sayso: Sayso, url: str) -> dict[str, object]:
    harness = Harness(
        sayso, token_endpoint=f"{stage['issuer']}/token", client_id="assistant", client_secret=stage["secret"]
    )
    http = httpx.AsyncClient(base_url=url, auth=DelegatedAuth())

    async def post(workspace: str, token: str | None = None, origin: str = "") -> str:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        response = await http.post(f"{origin}/workspaces/{quote(workspace, safe='')}/members", headers=headers)
        return f"{response.status_code} {response.text}"

    @harness.tool("members:invite", "workspace", Audience("workspaces", url))
    async def invite(workspace: str) -> str:
        return await post(workspace)

    @harness.tool("members:invite", "workspace")
    async def undelegated(workspace: str) -> str:
        return await post(workspace)

    @harness.tool("members:invite", "workspace", Audience("workspaces", url))
    async def stray(workspace: str) -> list[str | Denied]:
        elsewhere = url.replace("127.0.0.1", "localhost")
        return [await undelegated(workspace=workspace), await post(workspace, origin=elsewhere)]

    async def as_user(user: str, tool: Any, workspace: str) -> object:
        with acting_for(Run(user, datetime.now(UTC), stage["tokens"][user], id=f"run of {user}")):
            result = await tool(workspace=workspace)
            return result.reason if isinstance(result, Denied) else result

    steps: dict[str, object] = {}
    steps["together"] = await asyncio.gather(*(as_user(user, invite, "ws_finance") for user in ("u_read", "u_admin")))
    steps["steered"] = await as_user("u_admin", invite, "ws_legal")
    steps["stray"] = await as_user("u_admin", stray, "ws_finance")
    steps["bypassing"] = {name: await post("ws_finance", token) for name, token in stage["bypassing"].items()}
    admin = {"Authorization": f"Bearer {stage['bypassing']['admin']}"}
    paths = ["/forgotten", "/included/forgotten", "/mounted/forgotten", "/in/ws_legal/forgotten", "/health"]
    steps["undeclared"] = [(await http.get(path, headers=admin)).text for path in paths]
    steps["truth"] = [
        bool(await sayso.check(Caller(user), "members:invite", "ws_finance")) for user in ("u_read", "u_admin")
    ]

    @harness.tool("members:remove", "workspace")
    async def remove(workspace: str) -> str:
        return "removed"

    steps["budget"] = [await as_user("u_admin", remove, "ws_finance") for _ in range(3)]

    async def send(event: object) -> None:
        await http.post(f"{stage['url']}/v1/events", json=event, headers={"Authorization": f"Bearer {stage['key']}"})

    async def in_run(headers: dict[str, str]) -> str:
        sent = {"Authorization": f"Bearer {stage['bound']}", **headers}
        return (await http.post("/workspaces/ws_finance/members", headers=sent)).text

    steps["bound"] = [await in_run(each) for each in ({"Sayso-Run": "task"}, {"Sayso-Run": "other"}, {})]

    @harness.tool("documents:read", "workspace")
    async def read(workspace: str, page: int) -> int:
        return page

    with acting_for(Run("u_admin", datetime.now(UTC), "")):
        asked = await read(workspace="ws_finance", page=1)
        assert isinstance(asked, Denied)
        key = {"Authorization": f"Bearer {stage['key']}"}
        await http.post(f"{stage['url']}/v1/approvals/{asked.approval}", json={"decision": "approve"}, headers=key)
        steps["approved"] = [bool(await read(workspace="ws_finance", page=page)) for page in (2, 1, 1)]

    in_person = await post("ws_finance", stage["own"])
    await send({"type": "sessions.revoked", "data": {"principal": "u_own"}})
    steps["signed out"] = [in_person, await post("ws_finance", stage["own"])]

    revocation = {"type": "role.revoked", "data": {"principal": "u_admin", "role": "admin", "resource": "org_acme"}}
    await send(revocation)
    steps["revoked"] = [
        await as_user("u_admin", invite, "ws_finance"),
        await post("ws_finance", stage["bypassing"]["admin"]),
    ]
    await asyncio.gather(harness.close(), http.aclose())
    return steps


async def main() -> None:
    stage = json.loads(os.environ["STORY"])
    async with grpc.aio.insecure_channel(stage["grpc"], options=[("grpc.enable_http_proxy", 0)]) as channel:
        sayso = Sayso(channel, stage["key"])
        issuer = stage["issuer"]
        guard = Guard(sayso, issuer=issuer, audience="workspaces", jwks_uri=f"{issuer}/jwks", first_party=["web-app"])
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(workspace_service(guard), log_level="error"))
        serving = asyncio.create_task(server.serve([listener]))
        steps = await tell(stage, sayso, url)

        server.should_exit = True
        await serving
    print(json.dumps(steps))


if __name__ == "__main__":
    asyncio.run(main())
