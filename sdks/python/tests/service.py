"""The guarded service that test/package/python-package.test.ts calls. It prints its URL."""

import os
import socket
from typing import Annotated

import uvicorn
from fastapi import FastAPI

from sayso import AsyncSayso, Need
from sayso.guard import Caller, Guard, auth0, entra, keycloak, okta, rfc9068
from sayso.guard.fastapi import install, requires

app = install(FastAPI())
sayso = AsyncSayso(timeout=60)


def named(verb: str, resource: str) -> Need:
    return Need(verb, resource)


def inviting(resource: str) -> Need:
    return Need("members:invite", resource)


def serve(path, issuer, claims, needs=named):
    options = {"first_party": ["web-app"], "machines": {"job": "svc_job"}, "require_run": ["exporter"]}
    guard = Guard(sayso, issuer=issuer, audience="workspaces", claims=claims, **options)

    @app.post(path)
    async def describe(caller: Annotated[Caller, requires(guard, needs)]):
        delegation = caller.delegation
        return {
            "principal": caller.principal,
            "actor": delegation and delegation.actor,
            "priorActors": delegation and delegation.prior_actors,
            "excludeEveryone": caller.exclude_everyone,
        }


serve("/idp/{resource}", os.environ["ISSUER"], rfc9068)
serve("/workspaces/{resource}/members", os.environ["ISSUER"], rfc9068, inviting)
for preset in (rfc9068, keycloak, entra, okta, auth0):
    serve(f"/{preset.__name__}/{{resource}}", os.environ["MINTING_ISSUER"], preset)

listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_keep_alive=600)).run([listener])
