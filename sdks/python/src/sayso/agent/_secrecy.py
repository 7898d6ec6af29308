"""A service may echo its request. No model or log gets a token that way."""

import json
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

from pydantic import SecretStr
from pydantic_core import to_json


def _parts_of(value: object) -> Iterable[object]:
    # A `SecretStr` shows nothing, and is how a run holds its user's token.
    if isinstance(value, type | ModuleType | FunctionType | SecretStr):
        return
    if isinstance(value, Mapping):
        yield from (*value.keys(), *value.values())
    elif isinstance(value, list | tuple | set | frozenset | deque):
        yield from value
    if isinstance(value, BaseException):
        yield from (value.args, value.__cause__, value.__context__, str(value))
    yield getattr(value, "__dict__", None)
    for owner in type(value).__mro__:
        yield from (getattr(value, name, None) for name in vars(owner).get("__slots__", ()) if name != "__weakref__")


def _holds(root: object, tokens: Collection[str]) -> bool:
    # The values are kept, so that no id is used twice.
    seen: dict[int, object] = {}
    pending = [root] if tokens else []
    while pending:
        value = pending.pop()
        if isinstance(value, str | bytes | bytearray):
            text = value if isinstance(value, str) else value.decode("latin-1")
            if any(token in text for token in tokens):
                return True
        elif value is not None and not isinstance(value, int | float) and id(value) not in seen:
            seen[id(value)] = value
            pending.extend(_parts_of(value))
    return False


def _redacted(text: str, tokens: Collection[str]) -> str:
    for token in tokens:
        text = text.replace(token, "[token]").replace(json.dumps(token)[1:-1], "[token]")
    return text


def result_without(tokens: Collection[str], result: Any) -> Any:
    """A result that holds a token becomes its JSON without it. Any other is untouched."""
    if not _holds(result, tokens):
        return result
    try:
        return json.loads(_redacted(to_json(result, fallback=str).decode(), tokens))
    except ValueError:
        return "[a result that held a token]"


def error_without(tokens: Collection[str], error: Exception) -> Exception:
    """An error that holds a token anywhere keeps only its message."""
    return RuntimeError(_redacted(str(error), tokens)) if _holds(error, tokens) else error
