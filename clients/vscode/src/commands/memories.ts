/** Opening, making, changing and deleting memories. */

import { basename, join } from "node:path";
import * as vscode from "vscode";
import { confirm, tell } from "../dialogs";
import { ROOT, relative } from "../format";
import type { Outcome } from "../json";
import type { Snapshots } from "../snapshots";
import type { Store, Target } from "../store";
import type { Stores } from "../stores";
import { command } from "./command";

async function open({ store, path }: Target): Promise<void> {
  const uri = store.uri(path);
  const stat = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
  // What is gone still has a history.
  if (stat?.type === vscode.FileType.File) await vscode.commands.executeCommand("vscode.open", uri);
  else if (!stat) await vscode.commands.executeCommand("memmount.history", { store, path });
}

async function askPath(title: string, value: string): Promise<string | undefined> {
  const start = value.lastIndexOf("/") + 1;
  const valueSelection: [number, number] = [start, Math.max(start, value.lastIndexOf("."))];
  const name = await vscode.window.showInputBox({ title, value, valueSelection });
  return name?.trim() ? `${ROOT}/${relative(name.trim())}` : undefined;
}

async function append(store: Store, path: string, text: string): Promise<void> {
  await store.run(["write", "--append", "--", path], {
    input: Buffer.from(text),
  });
}

async function create(stores: Stores, folder?: Partial<Target>): Promise<void> {
  const store = folder?.store ?? (await stores.pick());
  const isFolder =
    store && folder?.path && !store.memories.some(({ path }) => path === folder.path);
  const path =
    store && (await askPath("New memory", relative(`${isFolder ? folder.path : ROOT}/note.md`)));
  if (!store || !path) return;
  await append(store, path, "");
  await open({ store, path });
}

async function remember(stores: Stores): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const text = editor?.document.getText(editor.selection).trimEnd();
  if (!text) throw new Error("Select the text to remember first.");
  const store = await stores.pick();
  const path = store && (await askPath("Add the selection to this memory", "notes.md"));
  if (!store || !path) return;
  await append(store, path, `${text}\n`);
  if (await tell(`Remembered in ${relative(path)}.`, "Open")) await open({ store, path });
}

async function rename({ store, path }: Target): Promise<void> {
  const to = await askPath("Rename", relative(path));
  if (!to || to === path) return;
  // A renamed buffer with edits would forget which version they were made to.
  const uri = store.uri(path).toString();
  for (const document of vscode.workspace.textDocuments) {
    const isAffected = `${document.uri}/`.startsWith(`${uri}/`);
    if (isAffected && document.isDirty && !(await document.save())) return;
  }
  // Through the editor, so that an open buffer follows.
  const edit = new vscode.WorkspaceEdit();
  edit.renameFile(store.uri(path), store.uri(to));
  if (!(await vscode.workspace.applyEdit(edit)))
    throw new Error(`${relative(path)} was not renamed.`);
}

async function runWithUndo(store: Store, args: string[]): Promise<void> {
  const { summary, change }: Outcome = JSON.parse((await store.run(args)).stdout.toString());
  if (change && (await tell(`${summary}.`, "Undo"))) await store.run(["undo", String(change)]);
}

async function clear(stores: Stores): Promise<void> {
  const store = await stores.pick();
  if (
    store &&
    (await confirm(`Delete all memories of ${store.name}?`, "You can undo this.", "Delete All"))
  ) {
    await runWithUndo(store, ["clear", "--yes", "--json"]);
  }
}

async function saveAsMarkdown({ store, path }: Target): Promise<void> {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? store.root;
  const defaultUri = vscode.Uri.file(join(folder, `${basename(path, ".md")}.md`));
  const to = await vscode.window.showSaveDialog({ defaultUri, filters: { Markdown: ["md"] } });
  if (!to) return;
  await vscode.workspace.fs.writeFile(
    to,
    (await store.run(["export", "--to", "-", "--", path])).stdout,
  );
}

async function showBrief(stores: Stores, snapshots: Snapshots): Promise<void> {
  const projects = stores.projects.filter((store) => store.isSetUp);
  const store = await stores.pick(projects.length ? projects : undefined);
  if (!store) return;
  const text = (await store.run(["brief"])).stdout.toString();
  await vscode.window.showTextDocument(
    snapshots.uri({ store, path: "/What agents see.txt" }, text),
  );
}

export function memoryCommands(stores: Stores, snapshots: Snapshots): vscode.Disposable[] {
  return [
    command("open", open),
    command("more", ({ showMore }: { showMore: () => void }) => showMore()),
    command("new", (folder?: Partial<Target>) => create(stores, folder)),
    command("remember", () => remember(stores)),
    command("pin", ({ store, path }: Target) => store.run(["pin", "--", path])),
    command("unpin", ({ store, path }: Target) => store.run(["unpin", "--", path])),
    command("rename", rename),
    command("delete", ({ store, path }: Target) =>
      runWithUndo(store, ["rm", "--json", "--", path]),
    ),
    command("clear", () => clear(stores)),
    command("export", saveAsMarkdown),
    command("brief", () => showBrief(stores, snapshots)),
    command("clearLog", async () => {
      for (const store of stores.running) {
        await store.run(["log", "--clear"]);
        store.operations = [];
        store.changed("operations");
      }
    }),
  ];
}
