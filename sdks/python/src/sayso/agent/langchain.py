"""A tool for LangChain and LangGraph. It needs the extra `langchain`."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import StructuredTool, ToolException

from sayso.agent import Denied, Run, Tool
from sayso.agent._denied import fit_for_model
from sayso.errors import RefusedError, SaysoError

__all__ = ["for_langchain"]


def for_langchain(tool: Tool[..., Any], run: Run | Callable[[RunnableConfig], Run]) -> StructuredTool:
    """`run` is the run, or finds it in the invocation's config. A denial is a tool message with the status `error`."""

    async def invoke(**arguments: Any) -> Any:
        try:
            found = run if isinstance(run, Run) else run(ensure_config())
            if not isinstance(found, Run):
                raise RefusedError("invalid_option", "run: must be what harness.run gave")
            result = await found.call(tool, **arguments)
        except SaysoError as error:
            raise fit_for_model(error) from None
        if isinstance(result, Denied):
            raise ToolException(result.to_json())
        return result

    tool._lend_signature(invoke)
    return StructuredTool.from_function(
        coroutine=invoke, description=tool.description or tool.name, handle_tool_error=True
    )
