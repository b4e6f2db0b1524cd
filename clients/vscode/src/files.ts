/** The memories as files for the editor. They go through the program, so no mount is needed. */

import { createHash } from "node:crypto";
import * as vscode from "vscode";
import { messageOf } from "./dialogs";
import { inert } from "./format";
import type { Memory } from "./json";
import type { Target } from "./store";
import type { Stores } from "./stores";

const SCHEME = "memmount";

/** The version that a buffer was edited from. */
interface Base {
  /** As `write --base` takes it. */
  name: string;
  stat: vscode.FileStat;
}

function versionId(bytes: Uint8Array): string {
  return `${createHash("sha256").update(bytes).digest("hex")}:${bytes.length}`;
}

/** As the editor holds it, whatever its line ends and byte order mark were. */
function normal(text: string): string {
  return text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
}

/** The editor shows what a file system throws. */
function rethrowInert(error: unknown): never {
  throw new Error(inert(messageOf(error)));
}

export class MemoryFiles implements vscode.FileSystemProvider {
  readonly #changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.#changes.event;
  /** A read becomes the base only once a buffer shows it, since one with edits ignores it. */
  readonly #lastRead = new Map<string, Base & { text: string }>();

  /** The bases are in `saved`, since a buffer with edits outlasts its window. */
  constructor(
    readonly stores: Stores,
    readonly saved: vscode.Memento,
  ) {}

  register(): vscode.Disposable[] {
    const { workspace } = vscode;
    return [
      workspace.registerFileSystemProvider(SCHEME, this, { isCaseSensitive: true }),
      workspace.onDidOpenTextDocument((document) => this.#noteShown(document)),
      workspace.onDidChangeTextDocument(({ document }) => this.#noteShown(document)),
      workspace.onDidSaveTextDocument(() => this.#reloadBuffers()),
      workspace.onDidCloseTextDocument(({ uri }) => this.#lastRead.delete(uri.toString())),
      this.stores.on(["memories"], () => this.#reloadBuffers()),
    ];
  }

  #noteShown(document: vscode.TextDocument): void {
    const key = document.uri.toString();
    const read = this.#lastRead.get(key);
    if (read && read.text === normal(document.getText())) {
      this.#lastRead.delete(key);
      void this.saved.update(key, { name: read.name, stat: read.stat });
    }
  }

  #reloadBuffers(): void {
    const open = vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === SCHEME);
    this.#changes.fire(open.map(({ uri }) => ({ type: vscode.FileChangeType.Changed, uri })));
  }

  #baseOfEdits(uri: vscode.Uri): Base | undefined {
    const key = uri.toString();
    const isEdited = vscode.workspace.textDocuments.some(
      (it) => it.isDirty && it.uri.toString() === key,
    );
    return isEdited ? this.saved.get<Base>(key) : undefined;
  }

  async #target(uri: vscode.Uri): Promise<Target> {
    await this.stores.ready;
    const target = this.stores.targetOf(uri);
    if (!target) throw vscode.FileSystemError.Unavailable(this.stores.problem ?? uri);
    return target;
  }

  async #list(uri: vscode.Uri): Promise<Memory[]> {
    const { store, path } = await this.#target(uri);
    return store.json<Memory[]>(["ls", "--", path]).catch((error) => {
      const { FileNotFound, Unavailable } = vscode.FileSystemError;
      throw store.status.running ? FileNotFound(uri) : Unavailable(inert(messageOf(error)));
    });
  }

  async #liveStat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const memory = (await this.#list(uri)).find(({ path }) => inert(path) === uri.path);
    if (!memory) return { type: vscode.FileType.Directory, ctime: 0, mtime: 0, size: 0 };
    const mtime = Date.parse(memory.modified);
    return { type: vscode.FileType.File, ctime: mtime, mtime, size: memory.size };
  }

  /** A buffer with edits sees no change, or the editor would refuse the save that merges it. */
  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    return this.#baseOfEdits(uri)?.stat ?? this.#liveStat(uri);
  }

  async readDirectory(uri: vscode.Uri): Promise<[string, vscode.FileType][]> {
    const entries = new Map<string, vscode.FileType>();
    for (const { path } of await this.#list(uri)) {
      const [name = "", ...below] = inert(path)
        .slice(uri.path.length + 1)
        .split("/");
      entries.set(name, below.length ? vscode.FileType.Directory : vscode.FileType.File);
    }
    return [...entries];
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const [{ store, path }, stat] = [await this.#target(uri), await this.#liveStat(uri)];
    const { stdout } = await store.runPassively(["show", "--", path]).catch(rethrowInert);
    const text = normal(stdout.toString());
    this.#lastRead.set(uri.toString(), { name: versionId(stdout), stat, text });
    return stdout;
  }

  async writeFile(uri: vscode.Uri, input: Uint8Array): Promise<void> {
    const [{ store, path }, base] = [await this.#target(uri), this.saved.get<Base>(uri.toString())];
    // With no base, every line of both texts is kept.
    await store
      .run(["write", "--base", base?.name ?? versionId(new Uint8Array()), "--", path], {
        input,
      })
      .catch(rethrowInert);
    await this.saved.update(uri.toString(), base && { ...base, name: versionId(input) });
  }

  async delete(uri: vscode.Uri): Promise<void> {
    const { store, path } = await this.#target(uri);
    await store.run(["rm", "--", path]).catch(rethrowInert);
    await this.saved.update(uri.toString(), undefined);
  }

  async rename(from: vscode.Uri, to: vscode.Uri): Promise<void> {
    const { store, path } = await this.#target(from);
    if (to.authority !== from.authority) throw vscode.FileSystemError.NoPermissions(to);
    await store.run(["mv", "--", path, (await this.#target(to)).path]).catch(rethrowInert);
    await this.saved.update(to.toString(), this.saved.get(from.toString()));
    await this.saved.update(from.toString(), undefined);
  }

  /** A folder comes with its first memory. */
  createDirectory(): void {}

  watch(): vscode.Disposable {
    return new vscode.Disposable(() => {});
  }
}
