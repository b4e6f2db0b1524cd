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

interface Started {
  workspace: string;
  socket: string;
}

function find(folder: string, name: string): Promise<Stats | undefined> {
  return lstat(join(folder, name)).catch(() => undefined);
}

/** The workspace at or above `folder`, or none. Beyond a repository's top, only the program knows it. */
export async function nearest(folder: string): Promise<string | undefined> {
  if (await find(folder, STATE)) return folder;
  const isTop =
    folder === dirname(folder) || (await find(folder, ".git")) || (await find(folder, ".jj"));
  return isTop ? undefined : nearest(dirname(folder));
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

/** Starts the daemon if need be. Without a `workspace`, the program finds the one for `cwd`. */
export async function start(cwd: string, workspace: string | undefined): Promise<Started> {
  const folder = workspace ?? cwd;
  const args = [...(workspace ? ["-C", workspace] : []), "start", "--json"];
  const child = spawn(ownProgram() ?? "memmount", args, {
    cwd: workspace ? undefined : cwd,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
  const [[code], stdout, stderr] = await ended.catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "ENOENT" ? "is not on PATH" : `failed (${cause.message})`;
    throw new MemmountError(
      `no daemon answers in ${folder}, and \`memmount\` ${why}. ` +
        "Install it, or run `memmount mount` there, or pass the socket of a running daemon.",
      { cause },
    );
  });
  if (code === 0) return JSON.parse(stdout) as Started;
  throw new MemmountError(`cannot start memmount in ${folder}: ${stderr.trim()}`);
}
