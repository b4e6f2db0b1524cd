"""Gives Claude a memory, with asyncio. Needs ANTHROPIC_API_KEY."""

import asyncio

from anthropic import AsyncAnthropic

from memmount.anthropic import AsyncMemoryTool


async def main() -> None:
    answer = await (
        AsyncAnthropic()
        .beta.messages.tool_runner(
            model="claude-sonnet-5-6",
            max_tokens=1024,
            tools=[AsyncMemoryTool(agent="example")],
            messages=[{"role": "user", "content": "Remember that I indent with tabs."}],
        )
        .until_done()
    )
    print(*(block.text for block in answer.content if block.type == "text"))


asyncio.run(main())
