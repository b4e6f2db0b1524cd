/** The memories as files for the editor. They go through the program, so no mount is needed. */

import { createHash } from "node:crypto";
import * as vscode from "vscode";
import { documentsWithin, followMove } from "./buffers";
import { messageOf, tell, warn } from "./dialogs";
import { cause, inert, ROOT, relative } from "./format";
import type { Memory, Outcome } from "./json";
import { SCHEME, type Target } from "./store";
import type { Stores } from "./stores";

/** As `write --base` takes it. */
function versionId(bytes: Uint8Array): string {
  return `${createHash("sha256").update(bytes).digest("hex")}:${bytes.length}`;
}

/** As the editor holds it, whatever its line ends and byte order mark were. */
function normal(text: string): string {
  return text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
}

/** The editor shows what a file system throws. */
function rethrowInert(error: unknown): never {
  throw new Error(inert(cause(messageOf(error))));
}

export class MemoryFiles implements vscode.FileSystemProvider {
  readonly #changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.#changes.event;
  /** A read becomes the base only once a buffer shows it, since one with edits ignores it. */
  readonly #lastRead = new Map<string, { version: string; text: string }>();
  /** What the listing said of each buffer's memory, when the buffer last followed it. */
  readonly #followed = new Map<string, string>();
  /** Where the last save of a buffer went, if its memory had been renamed. */
  readonly #moves = new Map<string, string>();
  #clock = 0;

  /** `bases` has the version that each buffer was edited from. Its edits outlast its window. */
  constructor(
    readonly stores: Stores,
    readonly bases: vscode.Memento,
  ) {}

  register(): vscode.Disposable[] {
    const { workspace } = vscode;
    return [
      workspace.registerFileSystemProvider(SCHEME, this, { isCaseSensitive: true }),
      workspace.onDidOpenTextDocument((document) => this.#noteShown(document)),
      workspace.onDidChangeTextDocument(({ document }) => this.#noteShown(document)),
      workspace.onDidSaveTextDocument((document) => this.#afterSave(document)),
      workspace.onDidCloseTextDocument(({ uri }) => {
        for (const map of [this.#lastRead, this.#followed]) map.delete(uri.toString());
      }),
      this.stores.on(["memories"], () => this.#reloadChanged()),
    ];
  }

  #noteShown(document: vscode.TextDocument): void {
    const key = document.uri.toString();
    const read = this.#lastRead.get(key);
    if (read && read.text === normal(document.getText())) {
      this.#lastRead.delete(key);
      void this.bases.update(`base ${key}`, read.version);
    }
  }

  #reload(uri: vscode.Uri): void {
    this.#changes.fire([{ type: vscode.FileChangeType.Changed, uri }]);
  }

  #reloadChanged(): void {
    for (const store of this.stores.all.filter((it) => it.status.running)) {
      for (const { uri, isDirty } of documentsWithin(store.top)) {
        const memory = store.memory(store.pathOf(uri));
        const state = `${memory?.modified} ${memory?.size}`;
        if (isDirty || this.#followed.get(uri.toString()) === state) continue;
        this.#followed.set(uri.toString(), state);
        this.#reload(uri);
      }
    }
  }

  /** The save may have been joined with an agent's lines, or have followed a rename. */
  async #afterSave({ uri }: vscode.TextDocument): Promise<void> {
    const [target, to] = [this.stores.targetOf(uri), this.#moves.get(uri.toString())];
    if (!target || uri.scheme !== SCHEME) return;
    if (!to) return this.#reload(uri);
    if (await followMove(target, to)) {
      void tell(`${relative(target.path)} was renamed to ${relative(to)}, and your edit is there.`);
    }
  }

  async #target(uri: vscode.Uri): Promise<Target> {
    await this.stores.ready;
    const target = this.stores.targetOf(uri);
    if (!target) throw vscode.FileSystemError.Unavailable(this.stores.problem ?? uri);
    return target;
  }

  async #list(uri: vscode.Uri): Promise<Memory[]> {
    const { store, path } = await this.#target(uri);
    return store.json<Memory[]>(["ls", "--folders", "--", path]).catch(() => {
      const { FileNotFound, Unavailable } = vscode.FileSystemError;
      throw store.caveat ? Unavailable(inert(store.caveat)) : FileNotFound(uri);
    });
  }

  /**
   * The editor refuses a save if the size has changed, and skips a read if the time has not. The
   * program merges every save, so the size is always the same, and the time always new.
   */
  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const target = await this.#target(uri);
    // A save asks too, and must not depend on a name that an agent may have changed.
    const isOpen = documentsWithin(target).some((it) => it.uri.path === uri.path);
    const isFolder = !isOpen && (target.path === ROOT || (await this.#isFolder(uri, target)));
    this.#clock = Math.max(this.#clock + 1, Date.now());
    const type = isFolder ? vscode.FileType.Directory : vscode.FileType.File;
    return { type, ctime: 0, mtime: this.#clock, size: 1 };
  }

  async #isFolder(uri: vscode.Uri, target: Target): Promise<boolean> {
    if (documentsWithin(target).length) return true;
    const known = target.store.memory(target.path);
    return Boolean(
      (known ?? (await this.#list(uri)).find((it) => it.path === target.path))?.folder,
    );
  }

  async readDirectory(uri: vscode.Uri): Promise<[string, vscode.FileType][]> {
    const { path: parent } = await this.#target(uri);
    const entry = ({ path, folder }: Memory): [string, vscode.FileType] => [
      inert(path.slice(parent.length + 1)),
      folder ? vscode.FileType.Directory : vscode.FileType.File,
    ];
    return (await this.#list(uri)).map(entry).filter(([name]) => name && !name.includes("/"));
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const { store, path } = await this.#target(uri);
    const { stdout } = await store.runPassively(["show", "--", path]).catch(async (error) => {
      // That says so if it is gone, or the store is stopped.
      await this.#list(uri);
      return rethrowInert(error);
    });
    const read = { version: versionId(stdout), text: normal(stdout.toString()) };
    this.#lastRead.set(uri.toString(), read);
    return stdout;
  }

  async writeFile(uri: vscode.Uri, input: Uint8Array): Promise<void> {
    const [{ store, path }, key] = [await this.#target(uri), uri.toString()];
    // With no base, every line of both texts is kept.
    const base = this.bases.get<string>(`base ${key}`) ?? versionId(new Uint8Array());
    const args = ["write", "--base", base, "--", path];
    const { conflict, moved_to } = await store.ask<Outcome>(args, input).catch(rethrowInert);
    this.#lastRead.delete(key);
    await this.bases.update(`base ${key}`, versionId(input));
    if (moved_to) this.#moves.set(key, moved_to);
    else this.#moves.delete(key);
    if (conflict) void this.#tellOfClash({ store, path: moved_to ?? path });
  }

  async #tellOfClash(target: Target): Promise<void> {
    const name = `${relative(target.path)} of ${target.store.name}`;
    const text = `Someone else has changed the same lines of ${name}. It now has both texts, so remove the one that is wrong.`;
    if (await warn(text, "Show History")) {
      await vscode.commands.executeCommand("memmount.history", target);
    }
  }

  async delete(uri: vscode.Uri): Promise<void> {
    const { store, path } = await this.#target(uri);
    await store.run(["rm", "--", path]).catch(rethrowInert);
  }

  async rename(from: vscode.Uri, to: vscode.Uri): Promise<void> {
    const { store, path } = await this.#target(from);
    if (to.authority !== from.authority) throw vscode.FileSystemError.NoPermissions(to);
    await store.run(["mv", "--", path, store.pathOf(to)]).catch(rethrowInert);
    await this.bases.update(`base ${to}`, this.bases.get(`base ${from}`));
  }

  /** A folder comes with its first memory. */
  createDirectory(): void {}

  watch(): vscode.Disposable {
    return new vscode.Disposable(() => {});
  }
}
