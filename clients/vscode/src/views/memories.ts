/** Memory Files: each store's tree, with its pinned memories on top. */

import * as vscode from "vscode";
import { ROOT, relative, size, when, who } from "../format";
import type { Memory, Version } from "../json";
import type { Store } from "../store";
import type { Stores } from "../stores";
import { click, PagedTree, type Row } from "./tree";

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

function memoryRow(store: Store, memory: Memory, label: string): Row {
  const { path, pinned } = memory;
  return {
    store,
    path,
    id: `${store.id}${path}`,
    label,
    resourceUri: store.uri(path),
    iconPath: pinned ? new vscode.ThemeIcon("pinned") : vscode.ThemeIcon.File,
    contextValue: pinned ? "pinned" : "memory",
    command: click("open", { store, path }),
    // Only for the rows that are shown.
    get description(): string {
      return [size(memory.size), when(memory.accessed), store.authorOf(memory)]
        .filter(Boolean)
        .join(" · ");
    },
    async describe(): Promise<string> {
      const [last] = await store.json<Version[]>(["history", "-n", "1", "--", path]);
      const changed = last ? `\nChanged by ${who(last)}, ${when(last.time)}` : "";
      return `${path}${changed}\nLast read ${when(memory.accessed)}`;
    },
  };
}

/** `memories` are those below `folder`. */
function folderRows(store: Store, folder: string, memories: Memory[]): Row[] {
  const folders = new Map<string, Memory[]>();
  const files: Row[] = [];
  for (const memory of memories) {
    const [name = "", ...below] = memory.path.slice(folder.length + 1).split("/");
    if (below.length === 0) files.push(memoryRow(store, memory, name));
    else (folders.get(name) ?? folders.set(name, []).get(name))?.push(memory);
  }
  const folderRow = ([label, inside]: [string, Memory[]]): Row => ({
    store,
    path: `${folder}/${label}`,
    id: `${store.id}${folder}/${label}/`,
    label,
    iconPath: new vscode.ThemeIcon("symbol-folder"),
    contextValue: "folder",
    collapsibleState: Collapsed,
    children: () => folderRows(store, `${folder}/${label}`, inside),
  });
  return [...[...folders].map(folderRow), ...files];
}

function storeRows(store: Store): Row[] {
  const action = (label: string, icon: string, command: string): Row[] => {
    const [iconPath, target] = [new vscode.ThemeIcon(icon), { store, path: ROOT }];
    return [
      { ...target, label, iconPath, tooltip: store.problem, command: click(command, target) },
    ];
  };
  if (!store.isSetUp) return action("Set up this project", "add", "setUp");
  if (store.isLocked) return action("Locked. Click to unlock", "lock", "start");
  if (!store.status.running) return action("Stopped. Click to start", "play", "start");
  const pinned = store.memories.filter((memory) => memory.pinned);
  const others = store.memories.filter((memory) => !memory.pinned);
  return [
    ...pinned.map((it) => memoryRow(store, it, relative(it.path))),
    ...folderRows(store, ROOT, others),
  ];
}

function topRows(stores: Stores): Row[] {
  const shown = stores.all.filter((store) => store.isSetUp || !store.isPersonal);
  if (!shown.some((store) => store.isSetUp)) return [];
  if (shown.length === 1) return shown.flatMap(storeRows);
  return shown.map((store) => ({
    store,
    path: ROOT,
    id: store.id,
    label: store.name,
    tooltip: store.root,
    iconPath: new vscode.ThemeIcon(store.isPersonal ? "account" : "root-folder"),
    contextValue: store.status.running ? "root" : undefined,
    collapsibleState: Expanded,
    children: () => storeRows(store),
  }));
}

export function memoriesView(stores: Stores): vscode.Disposable[] {
  const list = new PagedTree("files", () => topRows(stores));
  return [list, stores.on(["memories"], () => list.refresh())];
}
