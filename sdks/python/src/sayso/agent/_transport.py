"""Carries a call's credential to its audience, and nowhere else."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Protocol

import httpx

from sayso import _http
from sayso.errors import RefusedError


class Credential(Protocol):
    @property
    def is_over(self) -> bool: ...

    async def headers(self) -> dict[str, str]: ...

    def approval_waiter(self) -> Callable[[dict[str, Any], bool], Awaitable[None]]:
        """For one request. What it gives takes a problem and whether to resend, and returns when it is time to."""


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


class _Body(httpx.AsyncByteStream):
    """The network's stream holds the request as it was sent, with the token. This lets go of it once it is closed."""

    def __init__(self, source: httpx.Response) -> None:
        self._source: httpx.Response | None = source

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._source is not None:
            async for chunk in self._source.aiter_raw():
                yield chunk

    async def aclose(self) -> None:
        source, self._source = self._source, None
        if source is not None:
            await source.aclose()


def _detached(response: httpx.Response) -> httpx.Response:
    extensions = {name: value for name, value in response.extensions.items() if name != "network_stream"}
    return httpx.Response(response.status_code, headers=response.headers, stream=_Body(response), extensions=extensions)


class DelegatedTransport(httpx.AsyncBaseTransport):
    """Works below the client, so each redirect is judged by itself, and no response or error holds the token."""

    def __init__(self, audience_url: str | None, credential: Credential) -> None:
        self._origin = None if audience_url is None else _origin(httpx.URL(audience_url))
        self._credential = credential
        self._network = httpx.AsyncHTTPTransport(verify=_http.tls())

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        await_approval = self._credential.approval_waiter()
        is_for_audience = _origin(request.url) == self._origin
        while True:
            headers = request.headers.copy()
            if is_for_audience and not self._credential.is_over:
                headers.update(await self._credential.headers())
            if self._credential.is_over:
                raise RefusedError("invalid_request", "the tool call is over, and its credential with it")
            response = await self._network.handle_async_request(
                httpx.Request(
                    request.method, request.url, headers=headers, stream=request.stream, extensions=request.extensions
                )
            )
            response = _detached(response)
            if not is_for_audience or response.status_code != 403:
                return response
            await response.aread()
            problem = _http.json_object(response)
            if problem.get("code") != "approval_required":
                return response
            # A stream cannot be sent twice.
            await await_approval(
                problem, problem.get("repeatable") is True and isinstance(request.stream, httpx.ByteStream)
            )

    async def aclose(self) -> None:
        await self._network.aclose()
