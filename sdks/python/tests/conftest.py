"""The servers come from test/package/python-package.test.ts, which runs these tests."""

import json
import os
from types import SimpleNamespace

import httpx
import pytest

from sayso import AsyncSayso, Sayso
from sayso.agent import Harness, TokenExchange

_admins = json.loads(os.environ["ADMINS"])


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def user():
    """A signed-in admin of ws_finance, whom no other test has."""
    return SimpleNamespace(**_admins.pop())


@pytest.fixture
async def sayso():
    async with AsyncSayso(timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def spare(request):
    """A client of another node, which has the module's POLICY."""
    url, key = os.environ["SPARE_URL"], os.environ["SPARE_KEY"]
    headers = {"authorization": f"Bearer {key}"}
    applied = httpx.put(f"{url}/v1/policy", json=request.module.POLICY, headers=headers, timeout=60, trust_env=False)
    assert applied.is_success, applied.text
    with Sayso(url=url, key=key, timeout=60) as client:
        yield client


@pytest.fixture
async def provider():
    exchange = TokenExchange(
        issuer=os.environ["ISSUER"], client_id="assistant", client_secret=os.environ["CLIENT_SECRET"], timeout=60
    )
    yield exchange
    await exchange.aclose()


@pytest.fixture
def harness_with(sayso, provider):
    return lambda **options: Harness(sayso, actor="assistant", provider=provider, max_unconfirmed=60, **options)


@pytest.fixture
def harness(harness_with):
    return harness_with()


@pytest.fixture
def run(harness, user):
    return harness.run(user.principal, access_token=user.token)
