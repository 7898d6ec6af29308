"""Where a call's token comes from."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol
from urllib.parse import quote_plus

import httpx
from pydantic import SecretStr

from sayso import _http, _options
from sayso._issuer import Issuer
from sayso.errors import RefusedError, SignInRequiredError, UnavailableError

_ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"
_LONGEST_LIFETIME_S = 10**9


@dataclass(frozen=True)
class IssuedToken:
    access_token: SecretStr
    scopes: Sequence[str]
    expires_at: datetime | None = None


class Provider(Protocol):
    async def exchange(self, subject_token: SecretStr, audience: str, scopes: Sequence[str]) -> IssuedToken | None:
        """None if the provider withholds the scopes. Raises `SignInRequiredError` if the user's token is over."""


class TokenExchange:
    """RFC 8693, as Keycloak, Okta and Auth0 offer it. No error quotes the provider, which may quote a token."""

    def __init__(
        self,
        *,
        issuer: str,
        client_id: str,
        client_secret: str,
        parameters: Mapping[str, str] | None = None,
        timeout: float = 10,
        allow_insecure_http: bool = False,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        _options.secure_url("issuer", issuer, allow_insecure_http)
        if not client_secret:
            raise _options.invalid("client_secret", "is required")
        self._issuer = Issuer(issuer, allow_insecure_http, _options.seconds("timeout", timeout, 0.001), transport)
        self._client_id = _options.an_id("client_id", client_id)
        self._basic = SecretStr(b64encode(f"{quote_plus(client_id)}:{quote_plus(client_secret)}".encode()).decode())
        self._parameters = dict(parameters or {})
        self._endpoint: httpx.URL | None = None

    async def exchange(self, subject_token: SecretStr, audience: str, scopes: Sequence[str]) -> IssuedToken | None:
        self._endpoint = self._endpoint or await self._issuer.discover("token_endpoint")
        request = self._issuer.http.build_request(
            "POST",
            self._endpoint,
            headers={"authorization": f"Basic {self._basic.get_secret_value()}", "accept": "application/json"},
            data={
                **self._parameters,
                "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
                "subject_token": subject_token.get_secret_value(),
                "subject_token_type": _ACCESS_TOKEN,
                "requested_token_type": _ACCESS_TOKEN,
                "audience": audience,
                "scope": " ".join(scopes),
            },
        )
        asked_at = datetime.now(UTC)
        response = await _http.send_async(self._issuer.http, request)
        body = _http.json_object(response)
        if response.status_code != 200:
            self._raise_unless_withheld(response.status_code, body)
            return None
        # The answer names its scopes only if they differ from those asked for.
        token, granted, lifetime = body.get("access_token"), body.get("scope", " ".join(scopes)), body.get("expires_in")
        is_bearer = str(body.get("token_type")).lower() == "bearer"
        if not (is_bearer and isinstance(token, str) and re.fullmatch("[!-~]+", token) and isinstance(granted, str)):
            raise UnavailableError("bad_response", f"{self._issuer.name} issued something other than a bearer token")
        expires_at = None
        if isinstance(lifetime, int | float) and 0 <= lifetime < _LONGEST_LIFETIME_S:
            expires_at = asked_at + timedelta(seconds=lifetime)
        return IssuedToken(SecretStr(token), granted.split(" "), expires_at)

    async def aclose(self) -> None:
        await self._issuer.http.aclose()

    def _raise_unless_withheld(self, status: int, body: dict[str, Any]) -> None:
        code, description = str(body.get("error", "")), str(body.get("error_description"))
        if status not in (400, 401, 403) or code in ("server_error", "temporarily_unavailable") or not code:
            raise UnavailableError("provider_unavailable", f"{self._issuer.name} gave no usable answer", status)
        # Keycloak uses one code for several causes, so only its descriptions tell them apart.
        is_withheld = code in ("invalid_scope", "access_denied") or description.startswith("Requested audience not")
        if is_withheld and description != "Client is not within the token audience":
            return
        wants_the_user = code in ("invalid_grant", "interaction_required", "login_required", "mfa_required")
        if wants_the_user or description == "Invalid token":
            raise SignInRequiredError("the user must sign in again: the identity provider refuses their token")
        said = code if re.fullmatch("[a-z_]{1,40}", code) else "an unknown error"
        message = f"{self._issuer.name} answers {said} to the client {self._client_id}; check its set-up there"
        raise RefusedError("provider_misconfigured", message, status)
