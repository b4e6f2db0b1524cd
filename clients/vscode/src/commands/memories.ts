/** Making, changing and deleting memories. */

import { basename, join } from "node:path";
import * as vscode from "vscode";
import { documentsWithin, followMove, saveWithin } from "../buffers";
import { confirm, tell } from "../dialogs";
import { inert, isWithin, ROOT, relative } from "../format";
import type { Outcome } from "../json";
import type { Store, Target } from "../store";
import type { Stores } from "../stores";
import { briefUri } from "../texts";
import type { PagedTree } from "../views/tree";
import { command } from "./command";
import { chooseUndo, report } from "./undo";

function open({ store, path }: Target): Thenable<unknown> {
  return vscode.commands.executeCommand("vscode.open", store.uri(path));
}

async function askPath(title: string, value: string): Promise<string | undefined> {
  const start = value.lastIndexOf("/") + 1;
  const end = value.lastIndexOf(".") > start ? value.lastIndexOf(".") : value.length;
  const name = await vscode.window.showInputBox({
    title: inert(title),
    value,
    valueSelection: [start, end],
    validateInput: (it) => (it.trim().endsWith("/") ? "Add a name after the last slash." : null),
  });
  return name?.trim() ? `${ROOT}/${relative(name.trim())}` : undefined;
}

/** A store that is not set up yet is made only once the last question is answered. */
async function append(store: Store, path: string, text: string): Promise<boolean> {
  if (!store.isSetUp) await vscode.commands.executeCommand("memmount.setUp", store.top);
  if (store.isSetUp)
    await store.run(["write", "--append", "--", path], { input: Buffer.from(text) });
  return store.isSetUp;
}

async function create(stores: Stores, clicked?: Partial<Target>): Promise<void> {
  const store = clicked?.store ?? (await stores.pick("New Memory", stores.all));
  const folder = clicked?.path && store?.memory(clicked.path)?.folder ? clicked.path : ROOT;
  const path =
    store && (await askPath(`New memory in ${store.name}`, relative(`${folder}/note.md`)));
  if (store && path && (await append(store, path, ""))) await open({ store, path });
}

async function remember(stores: Stores): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const ranges = [...(editor?.selections ?? [])].sort((a, b) => a.start.compareTo(b.start));
  const texts = ranges.map((it) => editor?.document.getText(it).trimEnd()).filter(Boolean);
  if (texts.length === 0) return void tell("Select the text to remember first.");
  const store = await stores.pick("Remember This", stores.all);
  const path =
    store && (await askPath(`Add the selection to a memory of ${store.name}`, "notes.md"));
  if (!store || !path || !(await append(store, path, `${texts.join("\n")}\n`))) return;
  if (await tell(`Remembered in ${relative(path)} of ${store.name}.`, "Open")) {
    await open({ store, path });
  }
}

async function rename(target: Target): Promise<void> {
  const { store, path } = target;
  const to = await askPath(`Rename in ${store.name}`, relative(path));
  if (!to || to === path || !(await saveWithin(target))) return;
  await store.run(["mv", "--", path, to]);
  await followMove(target, to);
}

async function remove({ store, path }: Target): Promise<void> {
  // The tree shows these at its top, and not in the folder.
  const pinned = store.memories.filter(
    (it) => it.pinned && isWithin(it.path, path) && it.path !== path,
  );
  const question = `Delete ${relative(path)} of ${store.name}, with its pinned memories?`;
  const names = pinned.map((it) => relative(it.path)).join("\n");
  if (pinned.length && !(await confirm(question, names, "Delete"))) return;
  void report(store, await store.ask<Outcome>(["rm", "--", path]));
}

async function clear(stores: Stores): Promise<void> {
  const store = await stores.pickSetUp("Clear All Memories");
  const question = `Delete all memories of ${store?.name}?`;
  if (store && (await confirm(question, "You can undo this.", "Delete All"))) {
    void report(store, await store.ask<Outcome>(["clear", "--yes"]));
  }
}

async function clearLog(stores: Stores): Promise<void> {
  const store = await stores.pickSetUp("Clear the Activity Log");
  if (!store) return;
  await store.run(["log", "--clear"]);
  store.operations = [];
  store.changed("operations");
  void tell(`The activity log of ${store.name} is cleared. Its history stays.`);
}

async function saveAsMarkdown(target: Target): Promise<void> {
  const { store, path } = target;
  const folder = store.folders[0] ?? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const defaultUri = vscode.Uri.file(join(folder ?? store.root, `${basename(path, ".md")}.md`));
  const to = await vscode.window.showSaveDialog({ defaultUri, filters: { Markdown: ["md"] } });
  if (!to) return;
  const edited = documentsWithin(target).find((it) => it.isDirty && store.pathOf(it.uri) === path);
  if (!edited && !(await saveWithin(target))) return;
  const text = edited?.getText() ?? (await store.run(["export", "--to", "-", "--", path])).stdout;
  await vscode.workspace.fs.writeFile(to, Buffer.from(text));
}

async function showBrief(stores: Stores): Promise<void> {
  // A project's brief has the personal memories too.
  const among = stores.projects.length ? stores.projects : stores.usual;
  const store = await stores.pickSetUp("Show What Agents See", among);
  if (store) await vscode.window.showTextDocument(briefUri(store));
}

/** `files` is the view whose rows they act on. */
export function memoryCommands(stores: Stores, files: PagedTree): vscode.Disposable[] {
  const onRow = (name: string, run: (target: Target) => Promise<unknown>): vscode.Disposable =>
    files.rowCommand(name, async (rows) => {
      for (const row of rows) await run(row);
    });
  return [
    command("more", ({ showMore }: { showMore: () => void }) => showMore()),
    command("new", (clicked?: Partial<Target>) => create(stores, clicked)),
    command("remember", () => remember(stores)),
    onRow("pin", ({ store, path }) => store.run(["pin", "--", path])),
    onRow("unpin", ({ store, path }) => store.run(["unpin", "--", path])),
    onRow("rename", async (row) => row.path === ROOT || rename(row)),
    onRow("delete", async (row) => row.path === ROOT || remove(row)),
    onRow("export", saveAsMarkdown),
    command("undo", () => chooseUndo(stores)),
    command("clear", () => clear(stores)),
    command("clearLog", () => clearLog(stores)),
    command("brief", () => showBrief(stores)),
  ];
}
