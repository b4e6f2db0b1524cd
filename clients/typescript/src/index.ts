/** A client for memmount. The handlers for Anthropic's SDK are in `memmount/anthropic`. */

export { Client, type ClientOptions } from "./client.js";
export { MemmountError } from "./error.js";
export type { Hit, Reply } from "./reply.js";
