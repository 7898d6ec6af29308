"""An MCP server whose tools are the harness's. It needs the extra `mcp`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ToolError
from mcp.types import CallToolResult, TextContent

from sayso import _options
from sayso._tokens import digest_of
from sayso.agent import Denied, Harness, Run, Tool
from sayso.agent._denied import fit_for_model
from sayso.errors import SaysoError, SignInRequiredError
from sayso.guard import Guard, GuardError
from sayso.guard._headers import Headers

__all__ = ["GuardedServer", "PerRequest"]

_UNDECLARED = "This is neither a tool of the harness nor listed as public."


@dataclass(frozen=True)
class PerRequest:
    """Over HTTP, each request is a run for the caller whom the guard verifies. `url` is this server's own."""

    harness: Harness
    guard: Guard
    url: str

    async def verify_token(self, token: str) -> AccessToken | None:
        """The SDK's `TokenVerifier`. An outage is raised, since a 401 would send the client for a new token."""
        try:
            caller = await self.guard.authenticate({"authorization": f"Bearer {token}"})
        except GuardError as error:
            if error.code == "unavailable":
                raise
            return None
        # The SDK shows this object to every handler, so it gets only the token's digest.
        return AccessToken(
            token=digest_of(token), client_id=caller.client, scopes=list(caller.scopes), subject=caller.principal
        )

    async def _run_for(self, context: Context[Any, Any]) -> Run:
        # Verified again with all headers, which narrow the token. Without HTTP there are none, and the guard refuses.
        headers = getattr(context.request_context.request, "headers", {})
        caller = await self.guard.authenticate(headers)
        # Under a new id for each request, no rule would see what came before, and no retry would find its approval.
        return self.harness.run(caller, access_token=Headers(headers).bearer(), unnamed=True)


class GuardedServer(MCPServer[Any]):
    """Serves `tools` in `runs`: one `Run` on stdio, or `PerRequest` over HTTP.

    Any other tool, prompt or resource is refused, unless its name or URI is in `public`.
    """

    def __init__(
        self,
        name: str,
        *,
        tools: Sequence[Tool[..., Any]],
        runs: Run | PerRequest,
        public: Collection[str] = (),
        **settings: Any,
    ) -> None:
        if isinstance(runs, PerRequest):
            # The guard verifies the audience, which need not be the server's URL.
            auth = {"issuer_url": runs.guard.issuer, "resource_server_url": runs.url, "validate_token_resource": False}
            super().__init__(name, token_verifier=runs, auth=AuthSettings.model_validate(auth), **settings)
        elif isinstance(runs, Run):
            super().__init__(name, **settings)
        else:
            raise _options.invalid("runs", "must be a Run or a PerRequest")
        self._public = frozenset(_options.ids("public", public))
        self._guarded: set[str] = set()
        for tool in tools:
            self._add_guarded(tool, runs)

    def _add_guarded(self, tool: Tool[..., Any], runs: Run | PerRequest) -> None:
        async def invoke(sayso_context: Context[Any, Any], **arguments: Any) -> Any:
            try:
                run = runs if isinstance(runs, Run) else await runs._run_for(sayso_context)
                result = await run.call(tool, **arguments)
            except SaysoError as error:
                raise ToolError(str(fit_for_model(error))) from None
            except (GuardError, SignInRequiredError) as error:
                raise ToolError(str(error)) from None
            if isinstance(result, Denied):
                return CallToolResult(content=[TextContent(type="text", text=result.to_json())], is_error=True)
            return result

        if tool.name in self._guarded:
            raise _options.invalid("tools", "two have the same name")
        tool._lend_signature(invoke, sayso_context=Context)
        self.add_tool(invoke)
        self._guarded.add(tool.name)

    def add_tool(self, fn: Any, name: str | None = None, *args: Any, **kwargs: Any) -> None:
        if (name or fn.__name__) in getattr(self, "_guarded", ()):
            raise _options.invalid("name", "belongs to a tool of the harness")
        super().add_tool(fn, name, *args, **kwargs)

    def completion(self) -> Any:
        raise _options.invalid("completion", "would answer any caller, so a GuardedServer has none")

    async def call_tool(self, name: str, *args: Any, **kwargs: Any) -> Any:
        if name not in self._guarded and name not in self._public:
            raise ToolError(_UNDECLARED)
        return await super().call_tool(name, *args, **kwargs)

    async def read_resource(self, uri: Any, *args: Any, **kwargs: Any) -> Any:
        if str(uri) not in self._public:
            raise ResourceError(_UNDECLARED)
        return await super().read_resource(uri, *args, **kwargs)

    async def get_prompt(self, name: str, *args: Any, **kwargs: Any) -> Any:
        if name not in self._public:
            raise ValueError(_UNDECLARED)
        return await super().get_prompt(name, *args, **kwargs)
