/** What needs the owner: a status bar item, and tidy's findings in the Problems panel. */

import * as vscode from "vscode";
import { command } from "../commands/command";
import type { Finding } from "../json";
import type { Store } from "../store";
import type { Stores } from "../stores";
import { inert, TOP } from "../text";

/** The gravest that is shown. More would slow the panel down. */
const MAX_FINDINGS = 500;

interface Trouble {
  title: string;
  detail: string;
  store?: Store;
}

function troublesOf(store: Store): Trouble[] {
  const { mirror, remote, warnings, running } = store.status;
  const found: [string, string | null | undefined][] = running
    ? [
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
    : stores.all.flatMap(troublesOf);
}

async function explain(stores: Stores): Promise<void> {
  const [first, ...others] = troubles(stores);
  if (first?.store && !first.store.status.running) {
    return vscode.commands.executeCommand("memmount.start", { store: first.store, path: TOP });
  }
  const line = ({ store, detail }: Trouble): string =>
    store ? `${store.name}: ${detail}` : detail;
  const detail = first && inert([first, ...others].map(line).join("\n\n"));
  await vscode.window.showWarningMessage(first?.title ?? "Nothing needs you.", {
    modal: true,
    detail,
  });
}

function diagnostic({ kind, detail }: Finding): vscode.Diagnostic {
  const line = Number(/ on line (\d+)/.exec(detail)?.[1] ?? 1) - 1;
  const { Information, Warning } = vscode.DiagnosticSeverity;
  const severity = kind === "unused" || kind === "duplicate" ? Information : Warning;
  const found = new vscode.Diagnostic(
    new vscode.Range(line, 0, line, 1000),
    `This memory ${detail}`,
    severity,
  );
  return Object.assign(found, { source: "memmount", code: kind });
}

export function attention(stores: Stores): vscode.Disposable[] {
  const item = vscode.window.createStatusBarItem("memmount", vscode.StatusBarAlignment.Left);
  item.name = "memmount";
  item.command = "memmount.problems";
  item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  const showTrouble = (): void => {
    const [first] = troubles(stores);
    [item.text, item.tooltip] = [
      `$(warning) memmount: ${first?.title}`,
      first && inert(first.detail),
    ];
    if (first) item.show();
    else item.hide();
  };
  const problems = vscode.languages.createDiagnosticCollection("memmount");
  const showFindings = (): void => {
    problems.clear();
    const entries = (store: Store): [vscode.Uri, vscode.Diagnostic[]][] =>
      store.findings.slice(0, MAX_FINDINGS).map((it) => [store.uri(it.path), [diagnostic(it)]]);
    problems.set(stores.all.flatMap(entries));
  };
  const tidy = (): void => {
    for (const store of stores.projects) store.tidySoon();
  };
  return [
    item,
    problems,
    stores.on(["memories"], showTrouble),
    stores.on(["findings"], showFindings),
    vscode.workspace.onDidDeleteFiles(tidy),
    vscode.workspace.onDidRenameFiles(tidy),
    command("problems", () => explain(stores)),
  ];
}
