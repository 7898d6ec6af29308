"""An identity provider's metadata."""

import httpx

from sayso import _http, _options
from sayso.errors import RefusedError, UnavailableError


class Issuer:
    def __init__(
        self, name: str, allow_insecure_http: bool, timeout: float, transport: httpx.AsyncBaseTransport | None
    ) -> None:
        self.name = _options.an_id("issuer", name)
        self.http = _http.async_client(timeout, transport)
        self._allow_insecure_http = allow_insecure_http

    async def get(self, url: httpx.URL) -> dict[str, object]:
        """Empty unless the answer is a JSON object."""
        response = await _http.send_async(self.http, self.http.build_request("GET", url))
        return _http.json_object(response) if response.is_success else {}

    async def discover(self, endpoint: str) -> httpx.URL:
        """OpenID puts its metadata after the issuer's path, and RFC 8414 before it."""
        url = httpx.URL(self.name)
        path = url.path.rstrip("/")
        for place in (f"{path}/.well-known/openid-configuration", f"/.well-known/oauth-authorization-server{path}"):
            metadata = await self.get(url.copy_with(path=place))
            if metadata.get("issuer") == self.name:
                try:
                    return _options.secure_url(endpoint, str(metadata.get(endpoint)), self._allow_insecure_http)
                except RefusedError as error:
                    raise UnavailableError("provider_unavailable", f"in the metadata of {self.name}, {error}") from None
        raise UnavailableError("provider_unavailable", f"{self.name} has no discovery document that names it")
