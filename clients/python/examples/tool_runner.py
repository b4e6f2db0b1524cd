"""Gives Claude a memory. Needs ANTHROPIC_API_KEY."""

from anthropic import Anthropic

from memmount.anthropic import MemoryTool

runner = Anthropic().beta.messages.tool_runner(
    model="claude-sonnet-5-6",
    max_tokens=1024,
    tools=[MemoryTool(agent="example")],
    messages=[{"role": "user", "content": "Remember that I indent with tabs."}],
)
print(*(block.text for block in runner.until_done().content if block.type == "text"))
