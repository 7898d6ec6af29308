"""A call's arguments as the JSON object that a person is shown and approves.

Invariant: arguments that differ never give the same object. What JSON cannot spell becomes an object with a key
that starts with `$`, and a key of the caller's that starts with `$` gets another.
"""

import dataclasses
import json
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, BaseModel

from sayso._tokens import sha256

_BYTES_PER_CHECK = 65_536
_BYTES_PER_BATCH = 2_000_000
_DEPTH_SHOWN = 29
_DEPTH_READ = 100
_MAX_SAFE_NUMBER = 2**53 - 1


def shown_arguments(arguments: Mapping[str, object], call_id: str, checks: int) -> dict[str, Any]:
    """`call_id` stands for each value that cannot be compared, whose approval then serves no later call."""
    whole: dict[str, Any] = _spell(arguments, call_id, ())
    room = min(_BYTES_PER_CHECK, _BYTES_PER_BATCH // checks)
    if _size(whole) <= room:
        return whole
    # Field by field, so that a long body cannot push the recipient out of sight.
    fields = {name: _abridged(value) if _size(value) > room / len(whole) else value for name, value in whole.items()}
    return fields if _size(fields) <= room else _abridged(whole)


def _size(value: object) -> int:
    return len(json.dumps(value))


def _abridged(value: object) -> dict[str, Any]:
    text = json.dumps(value, sort_keys=True)
    return {"$abridged": f"{len(text)} bytes, SHA-256 {sha256(text.encode())}: {text[:200]}"}


def _spell(value: object, call_id: str, outer: tuple[int, ...]) -> Any:
    if isinstance(value, Enum):
        return {"$enum": f"{type(value).__name__}.{value.name}"}
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int | float):
        return value if abs(value) <= _MAX_SAFE_NUMBER else {"$number": str(value)}
    if isinstance(value, date | time):
        return {"$date": value.isoformat()}
    if isinstance(value, bytes | bytearray):
        return {"$bytes": f"{len(value)} bytes, SHA-256 {sha256(bytes(value))}"}
    if isinstance(value, Decimal | UUID | PurePath | AnyUrl):
        return {f"${type(value).__name__}": str(value)}

    path = (*outer, id(value))
    fields = _fields_of(value)
    spelt: Any
    if id(value) in outer or len(outer) >= _DEPTH_READ:
        spelt = {"$opaque": call_id}
    elif isinstance(value, list | tuple):
        spelt = [_spell(item, call_id, path) for item in value]
    elif fields is not None:
        spelt = {f"${k}" if k.startswith("$") else k: _spell(fields[k], call_id, path) for k in sorted(fields)}
        # Two classes with the same fields may mean different things, as the members of a union do.
        if not isinstance(value, Mapping):
            spelt["$class"] = type(value).__name__
    else:
        spelt = {"$opaque": call_id}
    return _abridged(spelt) if len(outer) == _DEPTH_SHOWN else spelt


def _fields_of(value: object) -> Mapping[str, object] | None:
    if isinstance(value, Mapping):
        return value if all(isinstance(key, str) for key in value) else None
    # A field that is kept out of the repr may be a secret, so its object is not shown.
    if isinstance(value, BaseModel) and all(field.repr for field in type(value).model_fields.values()):
        return dict(value)
    if dataclasses.is_dataclass(value) and all(field.repr for field in dataclasses.fields(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None
