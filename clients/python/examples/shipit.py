"""Gives a shipit_agent Agent a memory. Put your own model in the place of the stand-in."""

from shipit_agent import Agent
from shipit_agent.llms import LLMResponse
from shipit_agent.models import Message, ToolCall

from memmount.shipit import ClaudeMemoryTool


class StandIn:
    def complete(self, *, messages: list[Message], **_: object) -> LLMResponse:
        if any(message.role == "tool" for message in messages):
            return LLMResponse(content="Noted.")
        note = {"command": "create", "path": "prefs.md", "file_text": "- uses tabs\n"}
        return LLMResponse(tool_calls=[ToolCall("claude_memory", note)])


agent = Agent(llm=StandIn(), tools=[ClaudeMemoryTool(root_dir="memories")], project_root=".")
print(agent.run("Remember that I indent with tabs.").output)
