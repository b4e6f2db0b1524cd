/** One store, as the editor knows it. It follows the daemon's log, and polls nothing. */

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import * as vscode from "vscode";
import { DaemonWatcher } from "./daemon";
import { messageOf } from "./dialogs";
import { inert, ROOT, who } from "./format";
import type { Finding, Memory, Operation, Pending, StartError, Status } from "./json";
import { Failure, NOT_RUNNING, type Printed, type Program, type RunOptions } from "./program";
import { Throttle } from "./throttle";

const KEPT_OPERATIONS = 200;
const PERSONAL = `${ROOT}/@user/`;
/** What the editor does by itself must not start a daemon that the user has stopped. */
const PASSIVE = { env: { MEMMOUNT_NO_START: "1" } };

export type Aspect = "state" | "memories" | "operations" | "findings";

/** `status` exits with 3 while no daemon runs, and prints its JSON all the same. */
export async function statusOf(program: Program, flags: string[], cwd?: string): Promise<Status> {
  const printed = await program.run([...flags, "status", "--json"], { cwd }).catch((error) => {
    if (error instanceof Failure && error.code === NOT_RUNNING) return error.printed;
    throw error;
  });
  return JSON.parse(printed.stdout.toString());
}

export class Store {
  readonly root: string;
  /** For URIs. */
  readonly id: string;
  memories: Memory[] = [];
  pending: Pending[] = [];
  findings: Finding[] = [];
  /** Newest first. */
  operations: Operation[] = [];
  /** Why it could not be started. */
  problem: string | undefined;
  startError: StartError | undefined;
  /** Why what is shown may be behind the store. */
  staleness: string | undefined;

  readonly #listing = new Throttle(100, () => this.#list());
  readonly #logging = new Throttle(100, async () => this.changed("operations"));
  readonly #tidying = new Throttle(2000, () => this.#tidy());
  readonly #checking = new Throttle(100, () => this.#check());
  readonly #daemon: DaemonWatcher;
  /** The last logged change to each path. */
  readonly #lastChanges = new Map<string, Operation>();
  #listings = 0;
  #isDisposed = false;

  constructor(
    readonly program: Program,
    public status: Status,
    readonly isPersonal: boolean,
    readonly changed: (aspect: Aspect) => void,
  ) {
    this.root = status.workspace;
    this.id = createHash("sha256").update(this.root).digest("hex").slice(0, 12);
    this.#daemon = new DaemonWatcher(this.root, {
      changed: () => this.refresh(),
      did: (operation) => this.#note(operation),
      failed: (why) => this.#fallBehind(why),
    });
  }

  get name(): string {
    return this.isPersonal ? "Personal" : basename(this.root);
  }

  get isSetUp(): boolean {
    return this.status.running || existsSync(join(this.root, ".memmount/config.toml"));
  }

  get isLocked(): boolean {
    return this.startError === "locked";
  }

  get #flags(): string[] {
    return this.isPersonal ? ["--personal"] : ["-C", this.root];
  }

  /** The editor puts its path into messages of its own, where a name must not become a link. */
  uri(path: string): vscode.Uri {
    return vscode.Uri.from({ scheme: "memmount", authority: this.id, path: inert(path) });
  }

  /** Who changed it last, if the log tells. A change to many memories is logged under only one. */
  authorOf({ path, modified }: Memory): string | undefined {
    const change = this.#lastChanges.get(path);
    return change && Date.parse(change.time) >= Date.parse(modified) ? who(change) : undefined;
  }

  /** For what the user asks for. It starts the daemon if need be. */
  run(args: string[], options?: RunOptions): Promise<Printed> {
    return this.program.run([...this.#flags, ...args], options);
  }

  /** For what the editor wants to know. */
  runPassively(args: string[]): Promise<Printed> {
    return this.run(args, PASSIVE);
  }

  async json<T>([command = "", ...rest]: string[]): Promise<T> {
    return JSON.parse((await this.runPassively([command, "--json", ...rest])).stdout.toString());
  }

  /** A project lists the personal memories too, and those have a root of their own here. */
  async listOwn<T extends { path: string }>(args: string[]): Promise<T[]> {
    const all = await this.json<T[]>(args);
    return this.status.personal ? all.filter(({ path }) => !path.startsWith(PERSONAL)) : all;
  }

  /** Returns why it failed, if it did. */
  async start(flags: string[] = [], env?: Record<string, string>): Promise<string | undefined> {
    try {
      await this.run(["start", "--json", ...flags], { env });
      [this.problem, this.startError] = [undefined, undefined];
    } catch (error) {
      const reply = error instanceof Failure ? error.printed.stdout.toString() : "";
      [this.problem, this.startError] = [
        messageOf(error),
        reply ? JSON.parse(reply).error : "other",
      ];
    }
    // The check forgets it if a daemon runs, though that has not taken the flags.
    const { problem } = this;
    await this.#check();
    return problem;
  }

  refresh(): void {
    this.#checking.schedule();
  }

  async #check(): Promise<void> {
    // First, so that a start right after the question is not missed.
    if (!this.#daemon.isFollowing) this.#awaitStart();
    try {
      this.status = await statusOf(this.program, this.#flags);
    } catch (error) {
      [this.status, this.problem] = [{ ...this.status, running: false }, messageOf(error)];
    }
    if (this.#isDisposed) return this.#daemon.dispose();
    if (this.status.running) {
      [this.problem, this.startError] = [undefined, undefined];
      if (!this.#daemon.isFollowing) {
        this.operations = [];
        const args = [...this.#flags, "log", "--json", "--follow"];
        this.#daemon.follow(this.program.spawn(args, PASSIVE));
      }
      await this.#list();
    } else if (!this.status.idle) {
      [this.memories, this.pending, this.findings] = [[], [], []];
    }
    this.changed("state");
  }

  #awaitStart(): void {
    try {
      this.#daemon.awaitStart();
    } catch (error) {
      this.problem = `It cannot be watched, so refresh by hand: ${messageOf(error)}`;
    }
  }

  #fallBehind(why: string): void {
    this.staleness = `${why}\nRun "memmount: Refresh" to try again.`;
    this.changed("memories");
  }

  #note(operation: Operation): void {
    this.operations.unshift(operation);
    this.operations.length = Math.min(this.operations.length, KEPT_OPERATIONS);
    if (operation.change && !/^(un)?pin$|^accept$/.test(operation.command)) {
      this.#lastChanges.set(operation.path, operation);
    }
    this.#logging.schedule();
    this.#listing.schedule();
  }

  async #list(): Promise<void> {
    const times = (): string => this.memories.map((it) => it.path + it.modified).join();
    const [before, number] = [times(), ++this.#listings];
    try {
      const answers = await Promise.all([
        this.listOwn<Memory>(["ls"]),
        this.listOwn<Pending>(["review"]),
        statusOf(this.program, this.#flags),
      ]);
      if (number !== this.#listings) return;
      [this.memories, this.pending, this.status] = answers;
    } catch (error) {
      // If the daemon has stopped, the end of its log says so.
      if (!(error instanceof Failure && error.code === NOT_RUNNING))
        this.#fallBehind(messageOf(error));
      return;
    }
    if (this.#daemon.isFollowing) this.staleness = undefined;
    if (times() !== before) this.#tidying.schedule();
    this.changed("memories");
  }

  async #tidy(): Promise<void> {
    this.findings = await this.listOwn<Finding>(["tidy"]);
    this.changed("findings");
  }

  /** After the project's files have changed, or on request. */
  tidySoon(): void {
    if (this.status.running) this.#tidying.schedule();
  }

  dispose(): void {
    this.#isDisposed = true;
    for (const job of [this.#listing, this.#logging, this.#tidying, this.#checking]) job.dispose();
    this.#daemon.dispose();
  }
}

/** A memory or a folder, as commands get it from a view. */
export interface Target {
  store: Store;
  path: string;
}
