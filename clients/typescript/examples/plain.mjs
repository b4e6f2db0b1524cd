// Writes a memory and reads it back.

import { Client } from "memmount";

const memory = new Client({ agent: "example" });
await memory.call({ command: "create", path: "/memories/prefs.md", file_text: "- uses tabs\n" });
console.log((await memory.call({ command: "view", path: "/memories/prefs.md" })).content);
