"""Turns an operation into an HTTP request, and a response into its answer or an error."""

import json
import os
import re
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

import httpx
from pydantic import SecretStr

from sayso import _options
from sayso._model import Model
from sayso._operations import Operation
from sayso.errors import RefusedError, SaysoError, UnavailableError
from sayso.models import Problem

T = TypeVar("T")

DEFAULT_URL = "http://127.0.0.1:7710"


def _as_json(value: object) -> object:
    if isinstance(value, Model):
        return value.model_dump(by_alias=True, exclude_none=True)
    if isinstance(value, datetime) and value.utcoffset() is not None:
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} is not JSON, or a datetime with a time zone")


class Wire:
    """Only this class holds the key, and all that it raises is free of it."""

    def __init__(self, url: str | None, key: str | None) -> None:
        given_url = (os.environ.get("SAYSO_URL") or DEFAULT_URL) if url is None else url
        self.url = str(_options.web_url("url", given_url)).rstrip("/")
        self._key = SecretStr((os.environ.get("SAYSO_KEY", "") if key is None else key).strip())
        if not re.fullmatch("[!-~]+", self._key.get_secret_value()):
            raise _options.invalid("key", "must be printable ASCII without spaces; pass it, or set SAYSO_KEY")

    def request(self, http: httpx.Client | httpx.AsyncClient, operation: Operation[T]) -> httpx.Request:
        try:
            body = None if operation.body is None else json.dumps(operation.body, default=_as_json, allow_nan=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise RefusedError("invalid_request", f"the request cannot be sent: {error}") from None
        headers = {"authorization": f"Bearer {self._key.get_secret_value()}", "accept": "application/json"}
        if body is None:
            return http.build_request("GET", self.url + operation.path, headers=headers)
        headers["content-type"] = "application/json"
        return http.build_request("POST", self.url + operation.path, headers=headers, content=body)

    def answer(self, operation: Operation[T], response: httpx.Response) -> T:
        status = response.status_code
        error: SaysoError = UnavailableError(
            "bad_response", f"{self.url} gave a malformed answer with status {status}; is it Sayso?", status
        )
        with suppress(ValueError):
            if response.is_success and response.headers.get("content-type", "").startswith("application/json"):
                return operation.read(response.content)
            if response.is_error:
                problem = Problem.model_validate_json(response.content, strict=True)
                kind = RefusedError if status < 500 and status != 429 else UnavailableError
                error = kind(self._redacted(problem.code), self._redacted(problem.detail), status, problem.index)
        raise error

    def _redacted(self, text: str) -> str:
        return text.replace(self._key.get_secret_value(), "[key]")
