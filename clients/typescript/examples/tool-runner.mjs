// Gives Claude a memory. Needs ANTHROPIC_API_KEY.

import Anthropic from "@anthropic-ai/sdk";
import { betaMemoryTool } from "@anthropic-ai/sdk/helpers/beta/memory";
import { memoryHandlers } from "memmount/anthropic";

const answer = await new Anthropic().beta.messages.toolRunner({
  model: "claude-sonnet-5-6",
  max_tokens: 1024,
  tools: [betaMemoryTool(memoryHandlers({ agent: "example" }))],
  messages: [{ role: "user", content: "Remember that I indent with tabs." }],
});
console.log(...answer.content.flatMap((block) => (block.type === "text" ? [block.text] : [])));
