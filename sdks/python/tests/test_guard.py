"""What is Python's own. Tokens and denials are in test/package/guard-cases.yaml."""

import os
import time
from typing import Annotated

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from fastapi import APIRouter, FastAPI, Form, WebSocket
from starlette.testclient import TestClient, WebSocketDenialResponse

from sayso import AsyncSayso, Need, RefusedError, Search
from sayso.guard import Caller, Guard, GuardError
from sayso.guard.fastapi import filter_for, install, requires
from sayso.models import Filter, SettleApprovalRequest

pytestmark = pytest.mark.anyio

ISSUER = "https://issuer.sayso.invalid"
KEY = rsa.generate_private_key(65537, 2048)
JWK = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)


def bearer(principal, kid="first"):
    claims = {"iss": ISSUER, "aud": "workspaces", "sub": principal, "client_id": "assistant"}
    claims |= {"iat": int(time.time()), "exp": int(time.time()) + 600}
    claims["scope"] = "members:invite members:remove documents:delete"
    return {"authorization": f"Bearer {jwt.encode(claims, KEY, 'PS256', {'typ': 'at+jwt', 'kid': kid})}"}


def guard_of(sayso, published=None, **options):
    published = {"keys": [{**JWK, "kid": "first"}]} if published is None else published
    keys = httpx.MockTransport(lambda _: httpx.Response(200, json=published))
    return Guard(sayso, issuer=ISSUER, audience="workspaces", jwks_uri=f"{ISSUER}/keys", transport=keys, **options)


def client_of(app, principal):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://app", headers=bearer(principal))


async def code_of(attempt):
    with pytest.raises(GuardError) as raised:
        await attempt
    return raised.value.code


async def test_a_route_that_declares_nothing_is_refused(sayso, user):
    def inviting(workspace: str):
        return Need("members:invite", workspace)

    app, router, mounted = install(FastAPI(), public=["/health"]), APIRouter(), FastAPI()
    for routes in (app, router, mounted):
        routes.add_api_route("/forgotten", lambda: "answered")
    app.add_api_route("/health", lambda: "answered")
    app.include_router(router, prefix="/included")
    app.include_router(router, prefix="/in/{workspace}", dependencies=[requires(guard_of(sayso), inviting)])
    app.mount("/mounted", mounted)
    http = client_of(app, user.principal)

    for path in ("/forgotten", "/included/forgotten", "/mounted/forgotten", "/openapi.json"):
        assert (await http.get(path)).json()["code"] == "undeclared"
        assert (await http.head(path)).status_code == 403
    paths = ["/health", "/in/ws_finance/forgotten", "/in/ws_legal/forgotten", "/nowhere"]
    assert [(await http.get(path)).status_code for path in paths] == [200, 200, 403, 404]
    assert (await http.post("/health")).status_code == 405


async def test_the_resource_is_checked_as_the_handler_gets_it(sayso, user):
    def numbered(number: int):
        return Need("members:invite", f"{user.principal}_{number}")

    app = install(FastAPI())

    @app.get("/{number}")
    def show(number: int, caller: Annotated[Caller, requires(guard_of(sayso), numbered)]):
        return [number, caller.principal]

    await sayso.send(
        {
            "type": "role.granted",
            "data": {"principal": user.principal, "role": "admin", "resource": f"{user.principal}_7"},
        }
    )
    http = client_of(app, user.principal)
    assert (await http.get("/007")).json() == [7, user.principal]
    assert [(await http.get(path)).status_code for path in ("/8", "/seven")] == [403, 422]


@pytest.mark.parametrize("encoding", ["json", "data"])
async def test_an_approval_is_for_one_body_once(sayso, user, encoding):
    app = install(FastAPI(dependencies=[requires(guard_of(sayso), lambda: Need("documents:delete", "ws_finance"))]))

    @app.post("/json")
    def from_json(body: dict):
        return body["file"]

    @app.post("/data")
    def from_form(file: Annotated[str, Form()]):
        return file

    async def delete(file):
        return (await client_of(app, user.principal).post(f"/{encoding}", **{encoding: {"file": file}})).json()

    approval = (await delete("draft"))["approval"]["id"]
    assert "draft" in str((await sayso.get_approval(approval)).arguments)
    await sayso.settle_approval(approval, SettleApprovalRequest(decision="approve"))
    assert (await delete("ledger"))["code"] == "approval_required"
    assert await delete("draft") == "draft"
    assert (await delete("draft"))["code"] == "approval_required"


async def test_a_request_takes_one_unit_unless_it_asks_for_more(sayso, user):
    guard, removal = guard_of(sayso), Need("members:remove", "ws_finance")
    caller = await guard.authenticate(bearer(user.principal))
    assert (
        await code_of(guard.require(caller, [removal, Need("members:invite", "ws_legal")], new_use=True))
        == "originator_not_entitled"
    )
    for new_use in (False, False, False, True):
        await guard.require(caller, removal, new_use=new_use)
    with pytest.raises(GuardError) as raised:
        await guard.require(caller, removal, new_use=True)
    assert (raised.value.code, raised.value.body["repeatable"]) == ("approval_required", False)


@pytest.mark.parametrize("needs", [[], None, "members:invite", Need("members:invite", None), [None]])
async def test_a_malformed_requirement_allows_nothing(sayso, needs):
    guard = guard_of(sayso)
    assert await code_of(guard.require(await guard.authenticate(bearer("u_admin")), needs)) == "invalid_request"


async def test_no_answer_is_a_503_that_shows_no_secret(sayso, caplog):
    headers, guard = bearer("u_admin"), guard_of(AsyncSayso(key="wrong_key"))
    caller = await guard.authenticate(headers)
    assert await code_of(guard.require(caller, Need("members:invite", "ws_finance"))) == "unavailable"
    assert await code_of(guard_of(sayso, published={}).authenticate(headers)) == "unavailable"
    assert "got no answer" in caplog.text
    for secret in ("wrong_key", headers["authorization"].split(".")[2]):
        assert secret not in caplog.text + repr(vars(caller))


async def test_keys_rotate(sayso):
    published = {"keys": [{**JWK, "kid": "first"}]}
    guard = guard_of(sayso, published, keys_max_age=0)
    await guard.authenticate(bearer("u_admin"))
    published["keys"] = [{**JWK, "kid": "second"}]
    assert (await guard.authenticate(bearer("u_admin", "second"))).principal == "u_admin"
    assert await code_of(guard.authenticate(bearer("u_admin"))) == "invalid_token"


async def test_a_repeated_header_does_not_pass_for_its_first_value(sayso):
    app = install(FastAPI(dependencies=[requires(guard_of(sayso), lambda: Need("members:invite", "ws_finance"))]))
    app.add_api_route("/", lambda: "answered")
    response = await client_of(app, "u_admin").get("/", headers=[("sayso-run", "a"), ("sayso-run", "b")])
    assert response.json()["code"] == "invalid_request"


@pytest.mark.parametrize(
    "options",
    [
        *({"issuer": None}, {"issuer": "http://issuer.sayso.invalid"}, {"audience": None}, {"audience": []}),
        *({"first_party": "web-app"}, {"algorithms": ["HS256"]}, {"allow_insecure_http": "false"}),
    ],
)
async def test_an_unsafe_option_is_an_error(sayso, options):
    with pytest.raises(RefusedError):
        Guard(sayso, **{"issuer": os.environ["ISSUER"], "audience": "workspaces", **options})


def test_a_websocket_is_guarded_like_any_route():
    app = install(FastAPI())
    check = requires(guard_of(AsyncSayso(timeout=60)), lambda: Need("members:invite", "ws_finance"))

    async def greet(socket: WebSocket):
        await socket.accept()
        await socket.send_text("hello")
        await socket.close()

    app.add_api_websocket_route("/checked", greet, dependencies=[check])
    app.add_api_websocket_route("/forgotten", greet)
    with TestClient(app) as client:
        with client.websocket_connect("/checked", headers=bearer("u_admin")) as socket:
            assert socket.receive_text() == "hello"
        for path, principal, code in [
            ("/checked", "u_read", "originator_not_entitled"),
            ("/forgotten", "u_admin", "undeclared"),
        ]:
            with (
                pytest.raises(WebSocketDenialResponse) as raised,
                client.websocket_connect(path, headers=bearer(principal)),
            ):
                pytest.fail("it connected")
            assert raised.value.json()["code"] == code


async def test_a_filter_is_the_callers_and_keeps_to_its_task(sayso, user):
    def searching(verb: str):
        return Search(verb, "member")

    app = install(FastAPI())

    @app.get("/members")
    def members(found: Annotated[Filter, filter_for(guard_of(sayso), searching)]):
        return sorted(parent for clause in found.clauses for parent in clause.parents or () if parent[:3] == "ws_")

    async def answer(verb="members:invite", **headers):
        body = (await client_of(app, user.principal).get("/members", params={"verb": verb}, headers=headers)).json()
        return body if isinstance(body, list) else body["code"]

    grant = {"principal": user.principal, "role": "admin", "resource": "ws_legal"}
    await sayso.send({"type": "role.granted", "data": grant})
    # Nothing in the token shows a person, so ws_open, which is everyone's, is left out.
    assert await answer() == ["ws_finance", "ws_legal"]
    assert await answer("documents:read") == "insufficient_scope"

    run = f"searching_{user.principal}"
    limits = [{"verbs": ["members:invite"], "resource": "ws_finance"}]
    task = {"run": run, "principal": user.principal, "actor": "assistant", "limits": limits}
    await sayso.send({"type": "run.started", "data": task})
    assert await answer(**{"sayso-run": run}) == ["ws_finance"]
    await sayso.send({"type": "run.stopped", "data": {"run": run}})
    assert await answer(**{"sayso-run": run}) == "run_stopped"


async def test_the_filters_of_a_request_take_one_unit_of_a_budget(sayso, user):
    guard, search = guard_of(sayso), Search("members:remove", "member")
    for _ in range(2):
        caller = await guard.authenticate(bearer(user.principal))
        assert (await guard.list_filter(caller, search)).clauses
        assert (await guard.list_filter(caller, search)).clauses
    caller = await guard.authenticate(bearer(user.principal))
    assert await code_of(guard.list_filter(caller, search)) == "approval_required"


async def test_a_person_who_has_signed_out_gets_no_filter(sayso, user):
    guard, search = guard_of(sayso, first_party=["assistant"]), Search("members:invite", "member")
    caller = await guard.authenticate(bearer(user.principal))
    assert (await guard.list_filter(caller, search)).clauses
    await sayso.send({"type": "sessions.revoked", "data": {"principal": user.principal}})
    assert await code_of(guard.list_filter(caller, search)) == "session_revoked"
