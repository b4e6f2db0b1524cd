/** One store, as the editor knows it. It reads the store anew when the daemon's log tells of something. */

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import * as vscode from "vscode";
import { DaemonWatcher } from "./daemon";
import { Mendable, messageOf, noticeIfSlow } from "./dialogs";
import { inert, isWithin, original, PERSONAL, ROOT } from "./format";
import type { Finding, Memory, Operation, Pending, StartError, Status } from "./json";
import { Failure, NOT_RUNNING, type Printed, type Program, type RunOptions } from "./program";
import { Throttle } from "./throttle";

export const SCHEME = "memmount";
const KEPT_OPERATIONS = 200;
const NO_START = { MEMMOUNT_NO_START: "1" };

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
  /** No other store in this window has it. */
  name: string;
  /** The open folders that use it. They may lie below its root, or be other worktrees. */
  folders: string[] = [];
  /** With the folders. */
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
  isHung = false;

  readonly #listing = new Throttle(100, () => this.#list());
  readonly #logging = new Throttle(100, async () => this.changed("operations"));
  readonly #tidying = new Throttle(1000, () => this.#tidy());
  readonly #checking = new Throttle(100, () => this.#check());
  readonly #daemon: DaemonWatcher;
  #listings = 0;
  #isDisposed = false;

  constructor(
    readonly program: Program,
    public status: Status,
    readonly isPersonal: boolean,
    readonly changed: (aspect: Aspect) => void,
  ) {
    this.root = status.workspace;
    this.name = isPersonal ? "Personal" : basename(this.root);
    this.id = createHash("sha256").update(this.root).digest("hex").slice(0, 12);
    this.#daemon = new DaemonWatcher(this.root, {
      changed: () => this.refresh(),
      did: (operation) => this.#note(operation),
      answers: (does) => {
        this.isHung = !does;
        this.changed("memories");
      },
      failed: (why) => this.#fallBehind(why),
    });
  }

  get isSetUp(): boolean {
    return this.status.running || existsSync(join(this.root, ".memmount/config.toml"));
  }

  get top(): Target {
    return { store: this, path: ROOT };
  }

  get isLocked(): boolean {
    return this.startError === "locked";
  }

  /** Whether a read gets an answer. One that has stopped by itself starts again for that. */
  get isAvailable(): boolean {
    return this.status.running || Boolean(this.status.idle);
  }

  /** Why a view of it is not current, if it is not. */
  get caveat(): string | undefined {
    if (!this.isSetUp) return undefined;
    if (!this.isAvailable) return `${this.name} is ${this.isLocked ? "locked" : "stopped"}.`;
    if (this.isHung) return `${this.name} does not answer, so this may be out of date.`;
    return this.staleness && `${this.name} cannot be read, so this may be out of date.`;
  }

  get #flags(): string[] {
    return this.isPersonal ? ["--personal"] : ["-C", this.root];
  }

  /** Its path starts with the store's name, which tabs and problems then show. */
  uri(path: string): vscode.Uri {
    // The editor puts the path into messages of its own, where a name must not become a link.
    const shown = inert(`/${this.name}${path.slice(ROOT.length)}`);
    return vscode.Uri.from({ scheme: SCHEME, authority: this.id, path: shown });
  }

  /** Reverses `uri`. */
  pathOf(uri: vscode.Uri): string {
    return original(uri.path).replace(/^\/[^/]*/, ROOT);
  }

  memory(path: string): Memory | undefined {
    return this.memories.find((it) => it.path === path);
  }

  /** In an open folder, where `tidy` looks for the files that notes name. */
  #run(args: string[], options: RunOptions): Promise<Printed> {
    const cwd = this.folders[0] ?? (this.isSetUp ? this.root : undefined);
    return this.program.run([...this.#flags, ...args], { cwd, ...options });
  }

  /** For what the user asks for. It starts the daemon if need be. */
  async run(args: string[], options: RunOptions & { doing?: string } = {}): Promise<Printed> {
    const doing = options.doing ?? `The store of ${this.name} does not answer yet. Waiting`;
    try {
      return await noticeIfSlow(doing, this.#run(args, options));
    } catch (error) {
      if (this.isAvailable || !this.isSetUp || args[0] === "start") throw error;
      const start = (): unknown => vscode.commands.executeCommand("memmount.start", this.top);
      throw new Mendable(messageOf(error), this.isLocked ? "Unlock" : "Start", start);
    }
  }

  /** Like `run`, for a command that answers in JSON. */
  async ask<T>([command = "", ...rest]: string[], input?: Uint8Array): Promise<T> {
    return JSON.parse((await this.run([command, "--json", ...rest], { input })).stdout.toString());
  }

  /** For what the editor wants to know. That must not start a daemon which the user has stopped. */
  runPassively(args: string[]): Promise<Printed> {
    return this.#run(args, { env: this.status.idle ? {} : NO_START });
  }

  async json<T>([command = "", ...rest]: string[]): Promise<T> {
    return JSON.parse((await this.runPassively([command, "--json", ...rest])).stdout.toString());
  }

  /** A project lists the personal memories too, and those have a root of their own here. */
  async listOwn<T extends { path: string }>(args: string[]): Promise<T[]> {
    const all = await this.json<T[]>(args);
    return this.isPersonal ? all : all.filter(({ path }) => !isWithin(path, PERSONAL));
  }

  /** Returns why it failed, if it did. */
  async start(flags: string[] = [], env?: Record<string, string>): Promise<string | undefined> {
    try {
      await this.run(["start", "--json", ...flags], { env, doing: `Starting ${this.name}` });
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
        const args = [...this.#flags, "log", "--json", "--follow", "--heartbeat"];
        this.#daemon.follow(this.program.spawn(args, { env: NO_START }));
      }
      await this.#list();
    } else if (!this.status.idle) {
      [this.memories, this.pending, this.findings] = [[], [], []];
    }
    this.isHung = false;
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
    this.staleness = why;
    this.changed("memories");
  }

  #note(operation: Operation): void {
    this.operations.unshift(operation);
    this.operations.length = Math.min(this.operations.length, KEPT_OPERATIONS);
    this.#logging.schedule();
    this.#listing.schedule();
  }

  async #list(): Promise<void> {
    const times = (): string => this.memories.map((it) => it.path + it.modified).join();
    const [before, number] = [times(), ++this.#listings];
    try {
      const answers = await Promise.all([
        this.listOwn<Memory>(["ls", "--folders"]),
        this.listOwn<Pending>(["review"]),
        statusOf(this.program, this.#flags),
      ]);
      if (number !== this.#listings) return;
      [this.memories, this.pending, this.status] = answers;
      this.memories = this.memories.filter(({ path }) => path !== ROOT);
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
    if (this.isAvailable && this.memories.length) this.#tidying.schedule();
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
