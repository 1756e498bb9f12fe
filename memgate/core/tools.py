"""How an app offers MCP tools and prompts: its `mcp.py` has a `toolbox`, which `memgate.mcp` finds.

toolbox = Toolbox()

@toolbox.tool(read_only=True)
def name(actor: Actor, argument: str) -> str | dict[str, Any]:
    '''The description that the agent reads.'''
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from pydantic import Field

Function = TypeVar("Function", bound=Callable[..., Any])

Session = Annotated[
    str | None,
    Field(max_length=200, description="Your session's id, if you were told it. A session counts once."),
]


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    read_only: bool


@dataclass
class Toolbox:
    tools: list[Tool] = field(default_factory=list)
    prompts: list[Callable[..., str]] = field(default_factory=list)

    def tool(self, *, read_only: bool = False) -> Callable[[Function], Function]:
        def add(function: Function) -> Function:
            self.tools.append(Tool(function, read_only))
            return function

        return add

    def prompt(self, function: Function) -> Function:
        self.prompts.append(function)
        return function
