/** The stores of the open folders, and the personal one. */

import * as vscode from "vscode";
import { complain, messageOf } from "./dialogs";
import { inert, original } from "./format";
import { findProgram, type Program } from "./program";
import { type Aspect, Store, statusOf, type Target } from "./store";

export class Stores {
  all: Store[] = [];
  program: Program | undefined;
  /** Why there is no program. */
  problem: string | undefined;
  /** Why each folder that has no store here has none. */
  failures: string[] = [];
  /** Ends once the stores are known, and those that are set up have been started. */
  ready: Promise<void> = Promise.resolve();
  readonly #changes = new vscode.EventEmitter<Aspect>();

  constructor(readonly context: vscode.ExtensionContext) {}

  get projects(): Store[] {
    return this.all.filter((store) => !store.isPersonal);
  }

  get running(): Store[] {
    return this.all.filter((store) => store.status.running);
  }

  /** Calls `listener` when one of `aspects` changes, or which stores run. */
  on(aspects: Aspect[], listener: () => void): vscode.Disposable {
    return this.#changes.event((aspect) => {
      if (aspect === "state" || aspects.includes(aspect)) listener();
    });
  }

  onState(listener: () => void): vscode.Disposable {
    return this.on([], listener);
  }

  /** Looks anew for the program and the stores. */
  discover(): Promise<void> {
    this.ready = this.ready.then(() => this.#discover()).catch(complain);
    return this.ready;
  }

  async #discover(): Promise<void> {
    const earlier = this.all;
    try {
      const program = await findProgram(this.context);
      if (program.path !== this.program?.path) this.program = program;
      [this.all, this.problem] = [await this.#find(this.program), undefined];
    } catch (error) {
      [this.all, this.program, this.problem] = [[], undefined, messageOf(error)];
      complain(error);
    }
    for (const store of earlier) if (!this.all.includes(store)) store.dispose();
    for (const store of this.all) {
      if (store.isSetUp && !earlier.includes(store)) await store.start();
      else store.refresh();
    }
    this.#changes.fire("state");
  }

  /** The program knows which store a folder uses. Worktrees of one repository share theirs. */
  async #find(program: Program): Promise<Store[]> {
    const folders = (vscode.workspace.workspaceFolders ?? []).filter(
      ({ uri }) => uri.scheme === "file",
    );
    this.failures = [];
    const note = (error: unknown): undefined => void this.failures.push(messageOf(error));
    const personal = await statusOf(program, ["--personal"]).catch(note);
    const projects = folders.map(({ uri }) => statusOf(program, [], uri.fsPath).catch(note));
    const stores = new Map<string, Store>();
    for (const status of [...(await Promise.all(projects)), personal]) {
      if (!status || stores.has(status.workspace)) continue;
      const known = this.all.find((it) => it.root === status.workspace && it.program === program);
      const isPersonal = status.workspace === personal?.workspace;
      const changed = (aspect: Aspect): void => this.#changes.fire(aspect);
      stores.set(status.workspace, known ?? new Store(program, status, isPersonal, changed));
    }
    return [...stores.values()];
  }

  targetOf(uri: vscode.Uri | undefined): Target | undefined {
    const store = this.all.find(({ id }) => id === uri?.authority);
    return store && uri && { store, path: original(uri.path) };
  }

  /** Asks which one, if there are several. */
  async pick(
    among: Store[] = this.all.filter((store) => store.isSetUp),
  ): Promise<Store | undefined> {
    if (this.problem) throw new Error(this.problem);
    if (among.length === 0)
      throw new Error('Open a folder, and run "memmount: Set Up This Project".');
    if (among.length === 1) return among[0];
    const items = among.map((store) => ({
      label: inert(store.name),
      description: inert(store.root),
      store,
    }));
    return (await vscode.window.showQuickPick(items, { placeHolder: "Whose memories?" }))?.store;
  }

  dispose(): void {
    for (const store of this.all) store.dispose();
  }
}
