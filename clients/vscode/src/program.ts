/** Finding the `memmount` program, and running it. */

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { access, constants } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import * as vscode from "vscode";

export const NOT_RUNNING = 3;

export interface RunOptions {
  cwd?: string;
  input?: Uint8Array;
  env?: Record<string, string>;
}

export interface Printed {
  stdout: Buffer;
  stderr: string;
}

/** The program has said what failed, and what to do next. */
export class Failure extends Error {
  constructor(
    readonly code: number | null,
    readonly printed: Printed,
  ) {
    super(printed.stderr.replace(/^memmount: /m, "").trim() || `memmount ended with ${code}`);
  }
}

export class Program {
  constructor(readonly path: string) {}

  spawn(args: string[], { cwd, env }: RunOptions): ChildProcessWithoutNullStreams {
    return spawn(this.path, args, { cwd, env: { ...process.env, ...env } });
  }

  async run(args: string[], options: RunOptions = {}): Promise<Printed> {
    const child = this.spawn(args, options);
    // A command that fails early closes its end, and says why on stderr.
    child.stdin.on("error", () => {}).end(options.input);
    const [[code], stdout, stderr] = await Promise.all([
      once(child, "close"),
      buffer(child.stdout),
      text(child.stderr),
    ]);
    if (code !== 0) throw new Failure(code, { stdout, stderr });
    return { stdout, stderr };
  }
}

async function versionOf(path: string): Promise<string | undefined> {
  try {
    await access(path, constants.X_OK);
    const { stdout } = await new Program(path).run(["--version"]);
    return /^memmount (\S+)/.exec(stdout.toString())?.[1];
  } catch {
    return undefined;
  }
}

/** A relative path would be the workspace's choice, so none is used. */
export async function findProgram(context: vscode.ExtensionContext): Promise<Program> {
  const named = vscode.workspace.getConfiguration("memmount").get<string>("path");
  // An editor that a desktop starts may lack the PATH of the user's shell.
  const usual = [".local/bin", ".cargo/bin"].map((folder) => join(homedir(), folder));
  const folders = [
    ...(process.env.PATH ?? "").split(delimiter),
    ...usual,
    context.asAbsolutePath("bin"),
  ];
  const paths = named ? [named] : folders.map((folder) => join(folder, "memmount"));
  const needed: string = context.extension.packageJSON.version;
  let problem = named
    ? `The setting memmount.path names ${named}, which is not the absolute path of a memmount program.`
    : "The memmount program is not on the PATH.";
  for (const path of paths.filter(isAbsolute)) {
    const version = await versionOf(path);
    if (!version) continue;
    if (version.localeCompare(needed, "en", { numeric: true }) >= 0) return new Program(path);
    problem = `${path} is memmount ${version}, and this extension needs ${needed}.`;
  }
  throw new Error(`${problem} Install memmount ${needed} or later, or set memmount.path to it.`);
}
