// Passes conversations' starts and tool calls to `memmount hook`. Without memmount it does nothing.
import { execFile } from "node:child_process";

const PROGRAM = "memmount";
const TOOLS = [];

const ask = (cwd, event) =>
  new Promise((resolve) => {
    const child = execFile(PROGRAM, ["hook"], { cwd, timeout: 5000 }, (_error, answer) => resolve(answer));
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify({ ...event, cwd }));
  })
    .then(JSON.parse)
    .then((answer) => answer.hookSpecificOutput ?? answer)
    .catch(() => undefined);

export const Memmount = async ({ directory }) => {
  // A conversation keeps its brief until it is compacted, so that the prompt cache holds.
  const briefs = new Map();
  const askAbout = async (hook_event_name, { tool, sessionID }, tool_input) =>
    TOOLS.includes(tool) && ask(directory, { hook_event_name, session_id: sessionID, tool_name: tool, tool_input });
  return {
    event: async ({ event }) => {
      if (event.type !== "session.compacted") return;
      briefs.delete(event.properties.sessionID);
      await ask(directory, { hook_event_name: "PostCompact", session_id: event.properties.sessionID });
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return;
      if (!briefs.has(sessionID)) briefs.set(sessionID, ask(directory, { hook_event_name: "SessionStart" }));
      const brief = (await briefs.get(sessionID))?.additionalContext;
      // Both the project and the user may have this plugin.
      if (brief && !system.includes(brief)) system.push(brief);
    },
    "tool.execute.before": async (call, { args }) => {
      // As in Gemini CLI, nothing can be added here. An error declines the call.
      const reason = (await askAbout("BeforeTool", call, args))?.reason;
      if (reason) throw new Error(reason);
    },
    "tool.execute.after": async (call, result) => {
      const context = (await askAbout("AfterTool", call, call.args))?.additionalContext;
      if (context) result.output += `\n\n${context}`;
    },
  };
};
