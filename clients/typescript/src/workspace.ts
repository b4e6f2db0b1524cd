/** Finding a workspace, and starting its daemon with the `memmount` program. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Stats } from "node:fs";
import { lstat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { MemmountError } from "./error.js";
import { ownProgram } from "./program.js";

const STATE = ".memmount";
const CONFIG = ".memmount/config.toml";
export const TOOL_SOCKET = ".memmount/tool.sock";
const NOT_RUNNING = 3;

interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

function find(folder: string, name: string): Promise<Stats | undefined> {
  return lstat(join(folder, name)).catch(() => undefined);
}

/** The workspace of a program in `start`, or the place for a new one. */
export async function nearest(start: string): Promise<string> {
  for (let folder = start; ; folder = dirname(folder)) {
    if (await find(folder, STATE)) return folder;
    if (folder === dirname(folder)) break;
  }
  // The program knows about worktrees. Without it, the start fails later, and says why.
  const named = execute(["status", "--json"], start).then(
    ({ stdout }) => (JSON.parse(stdout) as { workspace?: string }).workspace,
  );
  return (await named.catch(() => undefined)) ?? start;
}

/** Whether a daemon ever started here. State that came with a clone is not trusted. */
export async function isSetUp(workspace: string): Promise<boolean> {
  const state = await find(workspace, STATE);
  if (!state) return false;
  if (!state.isDirectory() || state.uid !== process.geteuid?.() || (state.mode & 0o777) !== 0o700) {
    throw new MemmountError(
      `${join(workspace, STATE)} must be a folder of your own with mode 700. ` +
        "If you made it, correct that. If it came with a clone, remove it.",
    );
  }
  return (await find(workspace, CONFIG)) !== undefined;
}

/** Starts the daemon if need be. */
export async function runningSocket(workspace: string): Promise<string> {
  const running = await socketOf(workspace);
  if (running) return running;
  const { stderr } = await run(workspace, (await isSetUp(workspace)) ? "call" : "start");
  // A start also fails when another process got there first.
  const started = await socketOf(workspace);
  if (started) return started;
  throw new MemmountError(`cannot start memmount in ${workspace}: ${stderr.trim()}`);
}

async function socketOf(workspace: string): Promise<string | undefined> {
  const { code, stdout, stderr } = await run(workspace, "status", "--json");
  if (code === NOT_RUNNING) return undefined;
  if (code === 0) return (JSON.parse(stdout) as { socket: string }).socket;
  throw new MemmountError(`cannot use the workspace ${workspace}: ${stderr.trim()}`);
}

async function execute(args: string[], cwd?: string): Promise<Outcome> {
  const child = spawn(ownProgram() ?? "memmount", args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  const [[code], stdout, stderr] = await Promise.all([
    once(child, "close"),
    text(child.stdout),
    text(child.stderr),
  ]);
  return { code, stdout, stderr };
}

async function run(workspace: string, ...args: string[]): Promise<Outcome> {
  try {
    return await execute(["-C", workspace, ...args]);
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const why = code === "ENOENT" ? "is not on PATH" : `failed (${message})`;
    throw new MemmountError(
      `no daemon answers in ${workspace}, and \`memmount\` ${why}. ` +
        "Install it, or run `memmount mount` there, or pass the socket of a running daemon.",
      { cause },
    );
  }
}
