/** The stores of the open folders, and the personal one. */

import { basename, dirname } from "node:path";
import * as vscode from "vscode";
import { complain, confirm, Mendable, messageOf, noticeIfSlow } from "./dialogs";
import { inert, isWithin, PERSONAL, ROOT } from "./format";
import { findProgram, type Program } from "./program";
import { type Aspect, Store, statusOf, type Target } from "./store";

/** Two projects may have one name, and one may be called "Personal". */
function nameApart(stores: Store[]): void {
  const plain = (store: Store): string => (store.isPersonal ? "Personal" : basename(store.root));
  const placed = (store: Store): string => `${plain(store)} (${basename(dirname(store.root))})`;
  const whole = (store: Store): string => `${plain(store)} (${store.id.slice(0, 4)})`;
  for (const store of stores.filter((it) => !it.isPersonal)) {
    const isOwn = (name: (it: Store) => string): boolean =>
      stores.every((other) => other === store || name(other) !== name(store));
    store.name = ([plain, placed].find(isOwn) ?? whole)(store);
  }
}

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

  get personal(): Store | undefined {
    return this.all.find((store) => store.isPersonal);
  }

  /** The projects, and the personal store once there is one. */
  get usual(): Store[] {
    return this.all.filter((store) => store.isSetUp || !store.isPersonal);
  }

  /** What every view says while it is not current. */
  get caveat(): string | undefined {
    return this.all.flatMap((store) => store.caveat ?? []).join(" ") || undefined;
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
    const discover = (): Promise<void> =>
      noticeIfSlow("Waiting for the stores to answer", this.#discover());
    this.ready = this.ready.then(discover).catch(complain);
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
      complain(this.#lackOfProgram());
    }
    nameApart(this.all);
    for (const store of earlier) if (!this.all.includes(store)) store.dispose();
    for (const store of this.all) {
      if (store.isSetUp && !earlier.includes(store)) await store.start();
      else store.refresh();
    }
    this.#changes.fire("state");
  }

  #lackOfProgram(): Mendable {
    return new Mendable(this.problem ?? "", "Open the Setting", () =>
      vscode.commands.executeCommand("workbench.action.openSettings", "memmount.path"),
    );
  }

  /** The program knows which store a folder uses. Worktrees of one repository share theirs. */
  async #find(program: Program): Promise<Store[]> {
    const folders = (vscode.workspace.workspaceFolders ?? []).filter(
      ({ uri }) => uri.scheme === "file",
    );
    this.failures = [];
    const note = (error: unknown): undefined => void this.failures.push(messageOf(error));
    const personal = await statusOf(program, ["--personal"]).catch(note);
    const projects = await Promise.all(
      folders.map(({ uri }) => statusOf(program, [], uri.fsPath).catch(note)),
    );
    const stores = new Map<string, Store>();
    for (const status of [...projects, personal]) {
      if (!status || stores.has(status.workspace)) continue;
      const known = this.all.find((it) => it.root === status.workspace && it.program === program);
      const isPersonal = status.workspace === personal?.workspace;
      const own = folders.filter((_, index) => projects[index]?.workspace === status.workspace);
      const changed = (aspect: Aspect): void => this.#changes.fire(aspect);
      const store = known ?? new Store(program, status, isPersonal, changed);
      store.folders = own.map(({ uri }) => uri.fsPath);
      stores.set(status.workspace, store);
    }
    return [...stores.values()];
  }

  targetOf(uri: vscode.Uri | undefined): Target | undefined {
    const store = this.all.find(({ id }) => id === uri?.authority);
    return store && uri && { store, path: store.pathOf(uri) };
  }

  /** Where a path is that `store` has named. A project also speaks of the personal memories. */
  locate(store: Store, path: string): Target {
    const { personal } = this;
    if (!personal || !isWithin(path, PERSONAL)) return { store, path };
    return { store: personal, path: ROOT + path.slice(PERSONAL.length) };
  }

  /** Asks which one, unless a project is all that there is. The personal one is never assumed. */
  async pick(title: string, among: Store[]): Promise<Store | undefined> {
    if (this.problem) throw this.#lackOfProgram();
    if (among.length === 0) {
      throw new Mendable("No folder with a memory is open.", "Open Folder", () =>
        vscode.commands.executeCommand("vscode.openFolder"),
      );
    }
    if (among.length === 1 && !among[0]?.isPersonal) return among[0];
    const items = among.map((store) => ({
      label: inert(store.name),
      description: inert(store.isPersonal ? "Yours, in every project" : store.root),
      detail: store.isSetUp ? undefined : "It is not set up yet",
      store,
    }));
    const options = { title, placeHolder: "Whose memories?" };
    return (await vscode.window.showQuickPick(items, options))?.store;
  }

  /** Like `pick`, for a command that needs a store. It offers to set up one that is not. */
  async pickSetUp(title: string, among: Store[] = this.usual): Promise<Store | undefined> {
    const store = await this.pick(title, among);
    if (store && !store.isSetUp) {
      if (!(await confirm(`${store.name} has no memory yet.`, "", "Set It Up"))) return undefined;
      await vscode.commands.executeCommand("memmount.setUp", store.top);
    }
    return store?.isSetUp ? store : undefined;
  }

  dispose(): void {
    for (const store of this.all) store.dispose();
  }
}
