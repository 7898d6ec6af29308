import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints

from sayso import _options
from sayso._authority import Needs

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Audience:
    """The service that a tool calls. `name` is what the identity provider knows it by."""

    name: str
    url: str

    def __post_init__(self) -> None:
        _options.an_id("audience.name", self.name)
        _options.web_url("audience.url", self.url)


@dataclass(frozen=True)
class Tool(Generic[P, R]):
    """What `Harness.tool` makes of a function. It is not callable, so it runs only through `Run.call`."""

    name: str
    description: str
    _function: Callable[P, Awaitable[R]]
    _requires: Callable[[Mapping[str, Any]], Needs]
    _audience: Audience | None
    _when_denied: str | None

    def _lend_signature(self, wrapper: Any, **added: type) -> None:
        """For a framework that reads a schema from a function. `functools.wraps` would expose the unchecked one."""
        hints = get_type_hints(self._function, include_extras=True)
        own = inspect.signature(self._function)
        parameters = [each.replace(annotation=hints.get(name, each.empty)) for name, each in own.parameters.items()]
        parameters += [inspect.Parameter(k, inspect.Parameter.KEYWORD_ONLY, annotation=v) for k, v in added.items()]
        wrapper.__signature__ = own.replace(parameters=parameters, return_annotation=hints.get("return", own.empty))
        wrapper.__annotations__ = {**hints, **added}
        wrapper.__name__, wrapper.__doc__ = self.name, self.description
