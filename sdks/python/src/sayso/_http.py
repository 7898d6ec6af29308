"""HTTP whose errors hold no request, since a request holds its credential."""

import asyncio
import ssl
from functools import cache
from typing import Any

import httpx

from sayso.errors import UnavailableError


@cache
def tls() -> ssl.SSLContext:
    """Shared, because loading the certificates blocks for longer than a check takes."""
    return httpx.create_ssl_context()


def async_client(timeout: float, transport: httpx.AsyncBaseTransport | None) -> httpx.AsyncClient:
    # Without `trust_env`, no proxy that the environment names gets a key.
    return httpx.AsyncClient(timeout=timeout, transport=transport, verify=tls(), trust_env=False)


def unreachable(url: httpx.URL, failure: str) -> UnavailableError:
    return UnavailableError("unreachable", f"the connection to {url.netloc.decode()} failed: {failure}")


def send(http: httpx.Client, request: httpx.Request) -> httpx.Response:
    try:
        return http.send(request)
    except Exception as error:
        failure = type(error).__name__
    # Raised out here so that it has no `__context__`.
    raise unreachable(request.url, failure)


async def send_async(http: httpx.AsyncClient, request: httpx.Request) -> httpx.Response:
    try:
        async with asyncio.timeout(http.timeout.read):
            return await http.send(request)
    except Exception as error:
        failure = type(error).__name__
    raise unreachable(request.url, failure)


def json_object(response: httpx.Response) -> dict[str, Any]:
    """Empty if the body is anything else."""
    try:
        body = response.json()
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}
