"""Checks of options. No message repeats a value, which may be a secret."""

import math
import re
from collections.abc import Iterable

import httpx

from sayso.errors import RefusedError

_NOT_IN_AN_ID = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


def invalid(option: str, problem: str) -> RefusedError:
    return RefusedError("invalid_option", f"{option}: {problem}")


def is_id(value: object) -> bool:
    return isinstance(value, str) and not _NOT_IN_AN_ID.search(value) and 0 < len(value.encode()) <= 512


def an_id(option: str, value: str) -> str:
    if not is_id(value):
        raise invalid(option, "must be a string of 1 to 512 bytes without control characters")
    return value


def ids(option: str, values: Iterable[str]) -> tuple[str, ...]:
    # A string is iterable too, and `in` would match any part of it.
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise invalid(option, "must be a list of strings")
    return tuple(an_id(option, value) for value in values)


def flag(option: str, value: bool) -> bool:
    if not isinstance(value, bool):
        raise invalid(option, "must be True or False")
    return value


def seconds(option: str, value: float, least: float = 0) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value < math.inf:
        raise invalid(option, f"must be a number of seconds, {least} or more")
    return value


def web_url(option: str, text: str, *, allow_query: bool = False) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, TypeError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise invalid(option, "must be an http or https URL")
    if url.userinfo or url.fragment or (url.query and not allow_query):
        raise invalid(option, "cannot have credentials, a query or a fragment")
    return url


def secure_url(option: str, text: str, allow_insecure_http: bool) -> httpx.URL:
    """For an identity provider: whoever can read or change that traffic can act as any user."""
    url = web_url(option, text, allow_query=True)
    if not (flag("allow_insecure_http", allow_insecure_http) or url.scheme == "https" or _LOOPBACK.fullmatch(url.host)):
        raise invalid(option, "must be an https URL, or http with allow_insecure_http")
    return url
