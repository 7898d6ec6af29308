"""The client of Sayso. `sayso.guard` protects a service, and `sayso.agent` wraps an agent's tools."""

from pkgutil import extend_path

from sayso._authority import NO_RESOURCE, Need, Search
from sayso.client import AsyncSayso, Sayso
from sayso.errors import RefusedError, SaysoError, SignInRequiredError, UnavailableError

# protoc writes Sayso's gRPC stubs to a program's own sayso/v1, which this package would otherwise hide.
__path__ = extend_path(__path__, __name__)

__all__ = [
    "NO_RESOURCE",
    "AsyncSayso",
    "Need",
    "RefusedError",
    "Sayso",
    "SaysoError",
    "Search",
    "SignInRequiredError",
    "UnavailableError",
]
