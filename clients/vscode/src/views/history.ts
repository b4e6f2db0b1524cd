/** History: the versions of the memory that was last opened, or the changes in a folder. */

import * as vscode from "vscode";
import { command } from "../commands/command";
import { report } from "../commands/undo";
import { messageOf } from "../dialogs";
import { cause, relative, subject, when, who } from "../format";
import type { Outcome, Version } from "../json";
import type { Target } from "../store";
import type { Stores } from "../stores";
import { diff } from "../texts";
import { click, PagedTree, type Row } from "./tree";

/** These say more than what they did to the text. */
const NAMED_COMMANDS = ["reject", "restore", "undo", "import", "clear", "fix"];

interface VersionRow extends Row {
  change: number;
}

function row({ store, path }: Target, version: Version, earlier?: Version): VersionRow {
  const { action, command, change } = version;
  const what = `${NAMED_COMMANDS.includes(command) ? command : action} by ${who(version)}`;
  const common = {
    store,
    change,
    id: `${store.id}${path}@${change}`,
    description: `${when(version.time)} · change ${change}`,
    iconPath: new vscode.ThemeIcon("git-commit"),
  };
  if (version.path.startsWith(`${path}/`) || store.memory(path)?.folder) {
    const inside = { store, path: version.path };
    const label = `${what}: ${subject(version.path, version.from, version.paths - 1)}`;
    return { ...common, ...inside, label, command: click("history", inside) };
  }
  // The history may no longer list the version before.
  const isNew = action === "create" || earlier?.action === "delete";
  const before = isNew ? "nothing" : (earlier?.change ?? change - 1);
  const after = action === "delete" ? "nothing" : change;
  return {
    ...common,
    path,
    label: version.from ? `${what}: ${subject(version.path, version.from, 0)}` : what,
    contextValue: action === "delete" ? undefined : "version",
    command: diff({ store, path }, [before, after], `change ${change}`),
  };
}

export function historyView(stores: Stores): vscode.Disposable[] {
  let shown: Target | undefined;
  const list: PagedTree<VersionRow> = new PagedTree("history", async () => {
    const target = shown;
    list.view.message = target ? target.store.caveat : stores.caveat;
    if (!target || list.view.message) return [];
    try {
      const versions = await target.store.json<Version[]>(["history", "--", target.path]);
      return versions.map((version, index) => row(target, version, versions[index + 1]));
    } catch (error) {
      list.view.message = cause(messageOf(error));
      return [];
    }
  });
  const show = (target: Target | undefined): void => {
    if (!target || (target.store === shown?.store && target.path === shown.path)) return;
    shown = { store: target.store, path: target.path };
    list.view.description = `${relative(target.path)} of ${target.store.name}`;
    list.refresh();
  };
  const showOpen = (): void => {
    const uri = vscode.window.activeTextEditor?.document.uri;
    if (uri?.scheme.startsWith("memmount") && uri.query !== "brief") show(stores.targetOf(uri));
  };
  return [
    list,
    vscode.window.onDidChangeActiveTextEditor(showOpen),
    stores.on(["memories"], () => {
      if (!shown) showOpen();
      // Here too, since a question to a daemon that hangs holds up the list.
      if (shown?.store.caveat) list.view.message = shown.store.caveat;
      // To ask one that has stopped by itself would start it again.
      if (!shown?.store.status.idle) list.refresh();
    }),
    command("history", async (target?: Target) => {
      show(target);
      await vscode.commands.executeCommand("memmount.history.focus");
    }),
    list.rowCommand("restore", async (rows) => {
      for (const { store, path, change } of rows) {
        void report(store, await store.ask<Outcome>(["restore", "--at", `${change}`, "--", path]));
      }
    }),
  ];
}
