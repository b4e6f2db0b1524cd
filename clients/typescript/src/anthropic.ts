/** Handlers for the Anthropic SDK's memory tool helper. Needs `@anthropic-ai/sdk`. */

import type { MemoryToolHandlers } from "@anthropic-ai/sdk/helpers/beta/memory";
import { ToolError } from "@anthropic-ai/sdk/lib/tools/ToolError";
import { Client, type ClientOptions } from "./client.js";

/** For `betaMemoryTool(memoryHandlers())`. */
export function memoryHandlers(options?: ClientOptions): MemoryToolHandlers {
  const client = new Client(options);
  const run = async (input: object): Promise<string> => {
    const reply = await client.call(input);
    // The runner would put "Error: " before the text of any other error.
    if (reply.is_error) throw new ToolError(reply.content);
    return reply.content;
  };
  return { view: run, create: run, str_replace: run, insert: run, delete: run, rename: run };
}
