/** Memory Files: each store's tree, with its pinned memories on top. */

import * as vscode from "vscode";
import { memoryCommands } from "../commands/memories";
import { cause, ROOT, relative, size, when, who } from "../format";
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
    command: { command: "vscode.open", title: "Open", arguments: [store.uri(path)] },
    // Only for the rows that are shown.
    get description(): string {
      return [size(memory.size), when(memory.accessed), memory.author].filter(Boolean).join(" · ");
    },
    async describe(): Promise<string> {
      const [last] = await store.json<Version[]>(["history", "-n", "1", "--", path]);
      const changed = last ? `\nChanged by ${who(last)}, ${when(last.time)}` : "";
      return `${relative(path)} of ${store.name}${changed}\nLast read ${when(memory.accessed)}`;
    },
  };
}

/** `memories` are those below `folder`, each after the folder that it is in. */
function folderRows(store: Store, folder: string, memories: Memory[]): Row[] {
  const folders = new Map<string, Memory[]>();
  const files: Row[] = [];
  for (const memory of memories) {
    const [name = "", ...below] = memory.path.slice(folder.length + 1).split("/");
    if (below.length) folders.get(name)?.push(memory);
    else if (memory.folder) folders.set(name, []);
    else files.push(memoryRow(store, memory, name));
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
    const [id, iconPath] = [`${store.id} ${label}`, new vscode.ThemeIcon(icon)];
    const tooltip = store.problem && cause(store.problem);
    return [{ ...store.top, id, label, iconPath, tooltip, command: click(command, store.top) }];
  };
  if (!store.isSetUp) return action("Set up this project", "add", "setUp");
  if (store.isLocked) return action("Locked. Click to unlock", "lock", "start");
  if (!store.isAvailable) return action("Stopped. Click to start", "play", "start");
  const pinned = store.memories.filter((memory) => memory.pinned);
  const others = store.memories.filter((memory) => !memory.pinned);
  return [
    ...pinned.map((it) => memoryRow(store, it, relative(it.path))),
    ...folderRows(store, ROOT, others),
  ];
}

function topRows(stores: Stores): Row[] {
  const shown = stores.usual;
  if (!shown.some((store) => store.isSetUp)) return [];
  if (shown.length === 1 && !shown[0]?.isPersonal) return shown.flatMap(storeRows);
  return shown.map((store) => ({
    store,
    path: ROOT,
    id: store.id,
    label: store.name,
    tooltip: store.root,
    iconPath: new vscode.ThemeIcon(store.isPersonal ? "account" : "root-folder"),
    contextValue: store.isAvailable ? "root" : undefined,
    collapsibleState: Expanded,
    children: () => storeRows(store),
  }));
}

export function memoriesView(stores: Stores): vscode.Disposable[] {
  const list = new PagedTree("files", () => topRows(stores));
  const refresh = (): void => {
    // A store that is stopped has a row which says so.
    list.view.message = stores.all.find((it) => it.isAvailable && it.caveat)?.caveat;
    list.view.description = stores.usual.length === 1 ? stores.usual[0]?.name : undefined;
    list.refresh();
  };
  return [list, stores.on(["memories"], refresh), ...memoryCommands(stores, list)];
}
