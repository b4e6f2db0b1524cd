/** The plain client. */

import type { Socket } from "node:net";
import { join, resolve } from "node:path";
import { MemmountError } from "./error.js";
import type { Reply } from "./reply.js";
import { dial, exchange } from "./wire.js";
import { isSetUp, nearest, start, TOOL_SOCKET } from "./workspace.js";

export interface ClientOptions {
  /**
   * The folder whose daemon is used, and started if need be. Default: the nearest one upward that
   * has `.memmount/`, else the top of the repository's main worktree, else the current one.
   */
  workspace?: string | undefined;
  /** The tool socket of a daemon that you run yourself, instead of a workspace. */
  socket?: string | undefined;
  /** The name in the history. Default: the name of this process. */
  agent?: string | undefined;
}

/** Sends memory tool commands to memmount. */
export class Client {
  readonly #cwd = process.cwd();
  readonly #socket: string | undefined;
  readonly #agent: string | undefined;
  #workspace: string | undefined;
  #lastSocket: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor({ workspace, socket, agent }: ClientOptions = {}) {
    if (workspace !== undefined && socket !== undefined) {
      throw new TypeError("pass a workspace or a socket, not both");
    }
    this.#workspace = workspace === undefined ? undefined : resolve(workspace);
    this.#socket = socket === undefined ? undefined : resolve(socket);
    this.#agent = agent;
  }

  /**
   * Runs one command, such as a model's tool input. It is never sent twice.
   *
   * A refused command is a reply with `is_error`; `MemmountError` means that there is no reply.
   */
  async call(request: object): Promise<Reply> {
    const line = JSON.stringify({ ...request, ...(this.#agent && { agent: this.#agent }) });
    // In order, because a tool runner starts all the calls of a turn at once. Each has its own
    // connection, which cannot go stale or keep the process alive.
    const reply = this.#queue.then(async () => exchange(await this.#connect(), line));
    this.#queue = reply.catch(() => {});
    return reply;
  }

  /**
   * What an agent should know as a conversation starts, for its system prompt.
   *
   * @param budget The most bytes in it. Default: 8,000.
   */
  async brief(budget?: number): Promise<string> {
    const reply = await this.call({ command: "brief", budget });
    if (reply.is_error) throw new MemmountError(reply.content);
    return reply.content;
  }

  async #connect(): Promise<Socket> {
    if (this.#socket) return reach(this.#socket);
    this.#workspace ??= await nearest(this.#cwd);
    if (this.#workspace && (await isSetUp(this.#workspace))) {
      const known = this.#lastSocket ?? join(this.#workspace, TOOL_SOCKET);
      const connection = await dial(known).catch(() => undefined);
      if (connection) return connection;
    }
    const { workspace, socket } = await start(this.#cwd, this.#workspace);
    [this.#workspace, this.#lastSocket] = [workspace, socket];
    return reach(socket);
  }
}

async function reach(socket: string): Promise<Socket> {
  try {
    return await dial(socket);
  } catch (cause) {
    throw new MemmountError(
      `cannot connect to ${socket}: ${(cause as NodeJS.ErrnoException).code}. ` +
        "Start the daemon with `memmount mount`; `memmount status` names its socket.",
      { cause },
    );
  }
}
