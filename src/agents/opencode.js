// Starts each conversation with what `memmount hook` answers. Without memmount it does nothing.
import { execFile } from "node:child_process";

const PROGRAM = "memmount";

const ask = (cwd) =>
  new Promise((resolve) => {
    const child = execFile(PROGRAM, ["hook"], { cwd, timeout: 5000 }, (_error, answer) => resolve(answer));
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify({ hook_event_name: "SessionStart", cwd }));
  })
    .then((answer) => JSON.parse(answer).hookSpecificOutput.additionalContext)
    .catch(() => undefined);

export const Memmount = async ({ directory }) => {
  // A conversation keeps its brief until it is compacted, so that the prompt cache holds.
  const briefs = new Map();
  return {
    event: async ({ event }) => {
      if (event.type === "session.compacted") briefs.delete(event.properties.sessionID);
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return;
      if (!briefs.has(sessionID)) briefs.set(sessionID, ask(directory));
      const brief = await briefs.get(sessionID);
      // Both the project and the user may have this plugin.
      if (brief && !system.includes(brief)) system.push(brief);
    },
  };
};
