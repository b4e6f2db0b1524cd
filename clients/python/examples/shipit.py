"""Gives a shipit_agent Agent a memory. Needs ANTHROPIC_API_KEY and the anthropic package."""

from shipit_agent import Agent
from shipit_agent.llms import AnthropicChatLLM

from memmount.shipit import ClaudeMemoryTool

memory = ClaudeMemoryTool(root_dir="memories", agent="example")
agent = Agent(llm=AnthropicChatLLM("claude-sonnet-5-6"), tools=[memory], project_root=".")
print(agent.run("Remember that I indent with tabs.").output)
