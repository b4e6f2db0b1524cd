/** History: the versions of the memory that was last opened. */

import * as vscode from "vscode";
import { command } from "../commands/command";
import { messageOf, tell } from "../dialogs";
import { ROOT, relative, when, who } from "../format";
import type { Version } from "../json";
import type { Snapshots } from "../snapshots";
import type { Target } from "../store";
import type { Stores } from "../stores";
import { click, PagedTree, type Row } from "./tree";

interface VersionRow extends Row {
  version: Version;
  earlier: Version | undefined;
}

async function rowsOf({ store, path }: Target): Promise<VersionRow[]> {
  const versions = await store.json<Version[]>(["history", "--", path]);
  return versions.map((version, index) => {
    const facts = { store, path, version, earlier: versions[index + 1] };
    return {
      ...facts,
      id: `${store.id}${path}@${version.change}`,
      label: `${version.action} by ${who(version)}`,
      description: `${when(version.time)} · change ${version.change}`,
      iconPath: new vscode.ThemeIcon("git-commit"),
      contextValue: version.action === "delete" ? undefined : "version",
      command: click("showVersion", facts),
    };
  });
}

/** Without `version`, that before `later`, which the history no longer lists. */
async function textOf(
  { store, path }: Target,
  version: Version | undefined,
  later?: Version,
): Promise<string> {
  if (version?.action === "delete" || later?.action === "create") return "";
  const change = version?.change ?? (later?.change ?? 1) - 1;
  return (await store.runPassively(["show", "--at", String(change), "--", path])).stdout.toString();
}

export function historyView(stores: Stores, snapshots: Snapshots): vscode.Disposable[] {
  let shown: Target | undefined;
  const list: PagedTree = new PagedTree("history", async () => {
    list.view.message = undefined;
    try {
      return shown?.store.status.running ? await rowsOf(shown) : [];
    } catch (error) {
      list.view.message = messageOf(error);
      return [];
    }
  });
  const show = (target: Target | undefined): void => {
    if (!target || (target.store === shown?.store && target.path === shown.path)) return;
    shown = { store: target.store, path: target.path };
    list.view.description = relative(target.path);
    list.refresh();
  };
  const showOpen = (): void => {
    const uri = vscode.window.activeTextEditor?.document.uri;
    if (uri?.scheme.startsWith("memmount") && uri.path.startsWith(`${ROOT}/`))
      show(stores.targetOf(uri));
  };
  return [
    list,
    vscode.window.onDidChangeActiveTextEditor(showOpen),
    stores.on(["memories"], () => {
      if (!shown) showOpen();
      list.refresh();
    }),
    command("history", async (target?: Target) => {
      show(target);
      await vscode.commands.executeCommand("memmount.history.focus");
    }),
    command("showVersion", async (row: VersionRow) => {
      const [before, after] = await Promise.all([
        textOf(row, row.earlier, row.version),
        textOf(row, row.version),
      ]);
      await snapshots.showDiff(
        row,
        before,
        after,
        `${relative(row.path)} (change ${row.version.change})`,
      );
    }),
    command("restore", async ({ store, path, version }: VersionRow) => {
      const { stdout } = await store.run(["restore", "--at", String(version.change), "--", path]);
      void tell(stdout.toString());
    }),
  ];
}
