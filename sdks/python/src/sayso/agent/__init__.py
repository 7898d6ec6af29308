"""The harness, which wraps an agent's tools. `sayso.agent.langchain` and `sayso.agent.mcp` adapt them."""

from sayso.agent._approvals import ApprovalRequest
from sayso.agent._context import ToolCall, current_call
from sayso.agent._denied import Denied
from sayso.agent._harness import Harness
from sayso.agent._provider import IssuedToken, Provider, TokenExchange
from sayso.agent._run import Run
from sayso.agent._tool import Audience, Tool

__all__ = [
    "ApprovalRequest",
    "Audience",
    "Denied",
    "Harness",
    "IssuedToken",
    "Provider",
    "Run",
    "TokenExchange",
    "Tool",
    "ToolCall",
    "current_call",
]
