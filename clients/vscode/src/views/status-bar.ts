/** The status bar item, which appears when something needs the owner. */

import * as vscode from "vscode";
import { command } from "../commands/command";
import { inert, ROOT } from "../format";
import type { Store } from "../store";
import type { Stores } from "../stores";

interface Trouble {
  title: string;
  detail: string;
  store?: Store;
}

function troublesOf(store: Store): Trouble[] {
  const { mirror, remote, warnings, running } = store.status;
  const found: [string, string | null | undefined][] = running
    ? [
        ["Out of date", store.staleness],
        ["Mirror paused", mirror?.problem],
        ["Sync failed", remote?.problem],
        ...warnings.map((it): [string, string] => ["Warning", it]),
      ]
    : [[store.isLocked ? "Store locked" : "Cannot start", store.problem]];
  return found.flatMap(([title, detail]) => (detail ? [{ title, detail, store }] : []));
}

function troubles(stores: Stores): Trouble[] {
  return stores.problem
    ? [{ title: "Program missing", detail: stores.problem }]
    : [
        ...stores.failures.map((detail) => ({ title: "Cannot open", detail })),
        ...stores.all.flatMap(troublesOf),
      ];
}

async function explain(stores: Stores): Promise<void> {
  const [first, ...others] = troubles(stores);
  if (first?.store && !first.store.status.running) {
    return vscode.commands.executeCommand("memmount.start", { store: first.store, path: ROOT });
  }
  const line = ({ store, detail }: Trouble): string =>
    store ? `${store.name}: ${detail}` : detail;
  const detail = first && inert([first, ...others].map(line).join("\n\n"));
  await vscode.window.showWarningMessage(first?.title ?? "Nothing needs you.", {
    modal: true,
    detail,
  });
}

export function statusBar(stores: Stores): vscode.Disposable[] {
  const item = vscode.window.createStatusBarItem("memmount", vscode.StatusBarAlignment.Left);
  item.name = "memmount";
  item.command = "memmount.showTroubles";
  item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  const showTrouble = (): void => {
    const [first] = troubles(stores);
    item.text = `$(warning) memmount: ${first?.title}`;
    item.tooltip = first && inert(first.detail);
    if (first) item.show();
    else item.hide();
  };
  return [
    item,
    stores.on(["memories"], showTrouble),
    command("showTroubles", () => explain(stores)),
  ];
}
