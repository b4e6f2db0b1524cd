// Passes conversations' starts, prompts, answers and tool calls to `memmount hook`. Without memmount it does nothing.
import { execFile } from "node:child_process";

const ID = null;
const TOOLS = null;
const PROGRAM = null;
const SERVER = "memmount";
const SERVER_WAIT_MS = 3000;

const ask = (cwd, event) =>
  new Promise((resolve) => {
    const child = execFile(PROGRAM, ["hook"], { cwd, timeout: 5000 }, (_error, answer) => resolve(answer));
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify({ ...event, cwd }));
  })
    .then(JSON.parse)
    .then((answer) => answer.hookSpecificOutput ?? answer)
    .catch(() => undefined);

const memoryIn = (directory) => {
  // A conversation keeps its brief until it is compacted, so that the prompt cache holds.
  const briefs = new Map();
  const compacted = new Set();
  const askAbout = async (hook_event_name, { tool, sessionID }, tool_input) =>
    TOOLS.includes(tool) && ask(directory, { hook_event_name, session_id: sessionID, tool_name: tool, tool_input });
  return {
    // Both the project and the user may have this plugin, so the other may have added it to `texts`.
    async missingBrief(session, texts) {
      const source = compacted.has(session) ? "compact" : "startup";
      const start = { hook_event_name: "SessionStart", session_id: session, source };
      if (!briefs.has(session)) briefs.set(session, ask(directory, start));
      const brief = (await briefs.get(session))?.additionalContext;
      return texts.includes(brief) ? undefined : brief;
    },
    async compacted(session) {
      briefs.delete(session);
      compacted.add(session);
      await ask(directory, { hook_event_name: "PostCompact", session_id: session });
    },
    // The hook keeps these two only where handoff is on.
    prompted: (session_id, prompt) => ask(directory, { hook_event_name: "UserPromptSubmit", session_id, prompt }),
    answered: (session_id, text) => ask(directory, { hook_event_name: "Stop", session_id, last_assistant_message: text }),
    // Nothing can be added before a call. An error declines it.
    async check(call, input) {
      const reason = (await askAbout("BeforeTool", call, input))?.reason;
      if (reason) throw new Error(reason);
    },
    notes: async (call, input) => (await askAbout("AfterTool", call, input))?.additionalContext,
  };
};

// Version 2 sends its first request without waiting for the servers' tools.
const awaitTools = async (context) => {
  const isStarting = async () => {
    const servers = await context.mcp.list();
    const status = (servers.data ?? servers).find(({ name }) => name === SERVER)?.status.status;
    if (status !== "connected") return status === "pending";
    return !(await context.tool.list()).some(({ id }) => id.startsWith(`${SERVER}_`));
  };
  const deadline = Date.now() + SERVER_WAIT_MS;
  while (Date.now() < deadline && (await isStarting())) await new Promise((resolve) => setTimeout(resolve, 20));
};

// For version 2.
const setup = async (context) => {
  // Version 1 calls this too, with less.
  if (!context.session?.hook) return;
  const memory = memoryIn(context.location.directory);
  await context.mcp.transform((servers) => {
    // Otherwise the tools can only be called from a script.
    for (const [name, server] of servers.list()) if (name === SERVER) server.codemode ??= false;
  });
  let started;
  await context.session.hook("prompt", async ({ sessionID, prompt }) => {
    started ??= awaitTools(context).catch(() => {});
    await Promise.all([started, memory.prompted(sessionID, prompt?.text)]);
  });
  await context.session.hook("context", async ({ sessionID, system }) => {
    const texts = system.map(({ text }) => text);
    const text = await memory.missingBrief(sessionID, texts);
    if (text) system.push({ type: "text", text });
  });
  await context.session.hook("compaction", ({ sessionID }) => memory.compacted(sessionID));
  await context.tool.hook("execute.before", (call) => memory.check(call, call.input));
  await context.tool.hook("execute.after", async (call) => {
    const text = call.status === "completed" && (await memory.notes(call, call.input));
    if (!text) return;
    const { content = [] } = call.result;
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
    call.result = { ...call.result, content: [...blocks, { type: "text", text }] };
  });
};

// For version 1.
const server = async ({ directory }) => {
  const memory = memoryIn(directory);
  return {
    event: async ({ event }) => {
      if (event.type === "session.compacted") await memory.compacted(event.properties.sessionID);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = parts.filter(({ type, synthetic }) => type === "text" && !synthetic);
      await memory.prompted(sessionID, typed.map(({ text }) => text).join("\n"));
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => void (await memory.answered(sessionID, text)),
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const brief = sessionID && (await memory.missingBrief(sessionID, system));
      if (brief) system.push(brief);
    },
    "tool.execute.before": (call, { args }) => memory.check(call, args),
    "tool.execute.after": async (call, result) => {
      const notes = await memory.notes(call, call.args);
      if (notes) result.output += `\n\n${notes}`;
    },
  };
};

export default { id: ID, setup, server };
