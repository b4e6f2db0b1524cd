/** The status bar item, which appears when something needs the owner. */

import * as vscode from "vscode";
import { command } from "../commands/command";
import { showDetails } from "../dialogs";
import { cause, inert } from "../format";
import type { Store } from "../store";
import type { Stores } from "../stores";

interface Trouble {
  title: string;
  detail: string;
  store?: Store;
}

function troublesOf(store: Store): Trouble[] {
  const { mirror, remote, warnings, running } = store.status;
  const stopped = store.isLocked ? "Store locked" : store.problem ? "Cannot start" : "Stopped";
  const found: [string, string | null | undefined][] = running
    ? [
        ["No answer", store.isHung ? store.caveat : undefined],
        ["Out of date", store.staleness],
        ["Mirror paused", mirror?.problem],
        ["Sync failed", remote?.problem],
        ...warnings.map((it): [string, string] => ["Warning", it]),
        ...(mirror?.warnings ?? []).map((it): [string, string] => ["Warning", `the mirror: ${it}`]),
      ]
    : [[stopped, store.problem ?? store.caveat]];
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
    return vscode.commands.executeCommand("memmount.start", first.store.top);
  }
  const all = (words: (detail: string) => string): string =>
    (first ? [first, ...others] : [])
      .map(({ store, detail }) => (store ? `${store.name}: ` : "") + words(detail))
      .join("\n\n");
  const options = { modal: true, detail: inert(all(cause)) };
  const [title, ...buttons] = first ? [first.title, "Details"] : ["Nothing needs you."];
  if (await vscode.window.showWarningMessage(title, options, ...buttons)) showDetails(all(String));
}

export function statusBar(stores: Stores): vscode.Disposable[] {
  const item = vscode.window.createStatusBarItem("memmount", vscode.StatusBarAlignment.Left);
  item.name = "memmount";
  item.command = "memmount.showTroubles";
  item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  const showTrouble = (): void => {
    const [first] = troubles(stores);
    const place = first?.store ? inert(` (${first.store.name})`) : "";
    item.text = `$(warning) memmount: ${first?.title}${place}`;
    item.tooltip = first && inert(cause(first.detail));
    if (first) item.show();
    else item.hide();
  };
  return [
    item,
    stores.on(["memories"], showTrouble),
    command("showTroubles", () => explain(stores)),
  ];
}
