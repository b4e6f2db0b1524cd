/** Hearing of a daemon's start, its operations, its hangs and its end. */

import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { existsSync, type FSWatcher, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { Operation } from "./json";
import { NOT_RUNNING } from "./program";

interface Listener {
  /** The daemon may have started or stopped. */
  changed(): void;
  did(operation: Operation): void;
  /** It has begun to hang, or answers again. */
  answers(does: boolean): void;
  /** Nothing more will be heard until `follow` is called again. */
  failed(why: string): void;
}

export class DaemonWatcher {
  #log: ChildProcessWithoutNullStreams | undefined;
  #folder: FSWatcher | undefined;

  constructor(
    readonly root: string,
    readonly listener: Listener,
  ) {}

  get isFollowing(): boolean {
    return this.#log !== undefined;
  }

  /** Watches for the daemon's socket, or for the first folder on the way to it. */
  awaitStart(): void {
    let awaited = join(this.root, ".memmount/control.sock");
    while (!existsSync(dirname(awaited))) awaited = dirname(awaited);
    this.#folder?.close();
    const names = [basename(awaited), basename(dirname(awaited))];
    this.#folder = watch(dirname(awaited), (_, name) => {
      if (name && names.includes(name)) this.listener.changed();
    }).on("error", () => {});
  }

  /** `log` runs `memmount log --json --follow --heartbeat`. */
  follow(log: ChildProcessWithoutNullStreams): void {
    let said = "";
    this.#folder?.close();
    this.#log = log;
    log.stderr.on("data", (text) => {
      said += text;
    });
    createInterface(log.stdout).on("line", (line) => {
      // One that was killed may end in half a line.
      if (!line.endsWith("}")) return;
      const news: Operation | { answers: boolean } = JSON.parse(line);
      if ("answers" in news) this.listener.answers(news.answers);
      else this.listener.did(news);
    });
    log.on("error", () => {});
    log.on("close", (code) => {
      this.#log = undefined;
      // To try again at once would be to poll.
      if (code && code !== NOT_RUNNING) this.listener.failed(said.trim());
      else this.listener.changed();
    });
  }

  dispose(): void {
    this.#folder?.close();
    this.#log?.removeAllListeners("close").kill();
  }
}
