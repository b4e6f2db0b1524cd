/** One store, as the editor knows it. It follows the daemon's log, and polls nothing. */

import type { ChildProcess } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, type FSWatcher, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import type { Finding, Memory, Operation, Pending, Status } from "./json";
import { Pace } from "./pace";
import { Failure, NOT_RUNNING, type Printed, type Program, type RunOptions } from "./program";
import { messageOf, TOP, who } from "./text";

const KEPT_OPERATIONS = 200;
const PERSONAL = `${TOP}/@user/`;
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
  /** Who changed each memory last, as far as the log goes back. */
  readonly authors = new Map<string, string>();
  /** Why it could not be started. */
  problem: string | undefined;

  readonly #listing = new Pace(100, () => this.#list());
  readonly #logging = new Pace(100, async () => this.changed("operations"));
  readonly #tidying = new Pace(2000, () => this.#tidy());
  readonly #checking = new Pace(100, () => this.#check());
  #log: ChildProcess | undefined;
  #watcher: FSWatcher | undefined;
  #isDisposed = false;

  constructor(
    readonly program: Program,
    public status: Status,
    readonly isPersonal: boolean,
    readonly changed: (aspect: Aspect) => void,
  ) {
    this.root = status.workspace;
    this.id = createHash("sha256").update(this.root).digest("hex").slice(0, 12);
  }

  get name(): string {
    return this.isPersonal ? "Personal" : basename(this.root);
  }

  get isSetUp(): boolean {
    return this.status.running || existsSync(join(this.root, ".memmount/config.toml"));
  }

  get isLocked(): boolean {
    return this.problem?.includes("is locked") ?? false;
  }

  get #flags(): string[] {
    return this.isPersonal ? ["--personal"] : ["-C", this.root];
  }

  uri(path: string): vscode.Uri {
    return vscode.Uri.from({ scheme: "memmount", authority: this.id, path });
  }

  /** For what the user asks for. It starts the daemon if need be. */
  run(args: string[], options?: RunOptions): Promise<Printed> {
    return this.program.run([...this.#flags, ...args], options);
  }

  /** For what the editor wants to know. */
  look(args: string[]): Promise<Printed> {
    return this.run(args, PASSIVE);
  }

  async json<T>([command = "", ...rest]: string[]): Promise<T> {
    return JSON.parse((await this.look([command, "--json", ...rest])).stdout.toString());
  }

  /** A project lists the personal memories too, and those have a root of their own here. */
  async own<T extends { path: string }>(args: string[]): Promise<T[]> {
    const all = await this.json<T[]>(args);
    return this.status.personal ? all.filter(({ path }) => !path.startsWith(PERSONAL)) : all;
  }

  async start(env?: Record<string, string>): Promise<void> {
    this.problem = await this.run(["log", "-n", "0"], { env }).then(() => undefined, messageOf);
    await this.#check();
  }

  refresh(): void {
    this.#checking.ask();
  }

  async #check(): Promise<void> {
    // First, so that a start right after the question is not missed.
    if (!this.#log) this.#awaitDaemon();
    try {
      this.status = await statusOf(this.program, this.#flags);
    } catch (error) {
      [this.status, this.problem] = [{ ...this.status, running: false }, messageOf(error)];
    }
    if (this.#isDisposed) return;
    if (this.status.running) {
      this.problem = undefined;
      this.#watcher?.close();
      this.#log ??= this.#follow();
      await this.#list();
    } else {
      [this.memories, this.pending, this.findings] = [[], [], []];
    }
    this.changed("state");
  }

  /** Watches for the daemon's socket, or for the first folder on the way to it. */
  #awaitDaemon(): void {
    let awaited = join(this.root, ".memmount/control.sock");
    while (!existsSync(dirname(awaited))) awaited = dirname(awaited);
    this.#watcher?.close();
    try {
      const names = [basename(awaited), basename(dirname(awaited))];
      this.#watcher = watch(dirname(awaited), (_, name) => {
        if (name && names.includes(name)) this.refresh();
      }).on("error", () => {});
    } catch (error) {
      this.problem = `It cannot be watched, so refresh by hand: ${messageOf(error)}`;
    }
  }

  #follow(): ChildProcess {
    const log = this.program.spawn([...this.#flags, "log", "--json", "--follow"], PASSIVE);
    this.operations = [];
    log.stderr.resume();
    createInterface(log.stdout).on("line", (line) => this.#note(JSON.parse(line)));
    log.on("error", () => {});
    return log.on("close", () => {
      this.#log = undefined;
      if (!this.#isDisposed) this.refresh();
    });
  }

  #note(operation: Operation): void {
    this.operations.unshift(operation);
    this.operations.length = Math.min(this.operations.length, KEPT_OPERATIONS);
    if (operation.change && !/^(un)?pin$|^accept$/.test(operation.command)) {
      this.authors.set(operation.path, who(operation));
    }
    this.#logging.ask();
    this.#listing.ask();
  }

  async #list(): Promise<void> {
    const before = JSON.stringify(this.memories.map(({ path, modified }) => [path, modified]));
    [this.memories, this.pending, this.status] = await Promise.all([
      this.own<Memory>(["ls"]),
      this.own<Pending>(["review"]),
      statusOf(this.program, this.#flags),
    ]);
    const after = JSON.stringify(this.memories.map(({ path, modified }) => [path, modified]));
    if (after !== before) this.#tidying.ask();
    this.changed("memories");
  }

  async #tidy(): Promise<void> {
    this.findings = await this.own<Finding>(["tidy"]);
    this.changed("findings");
  }

  /** After the project's files have changed, or on request. */
  tidySoon(): void {
    if (this.status.running) this.#tidying.ask();
  }

  dispose(): void {
    this.#isDisposed = true;
    for (const pace of [this.#listing, this.#logging, this.#tidying, this.#checking])
      pace.dispose();
    this.#watcher?.close();
    this.#log?.kill();
  }
}

/** A memory or a folder, as commands get it from a view. */
export interface Target {
  store: Store;
  path: string;
}
