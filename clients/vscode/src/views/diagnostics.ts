/** The findings of `tidy`, in the Problems panel, with a quick fix for renamed files. */

import * as vscode from "vscode";
import { saveWithin } from "../buffers";
import { command } from "../commands/command";
import { inert } from "../format";
import type { Finding } from "../json";
import { SCHEME, type Store, type Target } from "../store";
import type { Stores } from "../stores";

/** The gravest come first. More would slow the panel down. */
const MAX_FINDINGS = 500;
/** What changes there says nothing of the files that notes name. */
const BOOKKEEPING = /\/\.(git|memmount)(\/|$)/;

const { Information, Warning } = vscode.DiagnosticSeverity;

function diagnostic(store: Store, { kind, detail, line = 1 }: Finding): vscode.Diagnostic {
  const severity = kind === "unused" || kind === "duplicate" ? Information : Warning;
  const range = new vscode.Range(line - 1, 0, line - 1, 1000);
  const found = new vscode.Diagnostic(range, `This memory ${detail}`, severity);
  return Object.assign(found, { source: `memmount: ${store.name}`, code: kind });
}

function entries(store: Store): [vscode.Uri, vscode.Diagnostic[]][] {
  const findings = store.findings.slice(0, MAX_FINDINGS);
  const all = findings.map((it): [vscode.Uri, vscode.Diagnostic[]] => [
    store.uri(it.path),
    [diagnostic(store, it)],
  ]);
  if (!store.caveat) return all;
  const text = `${store.caveat} Its memories are not being checked.`;
  const notice = new vscode.Diagnostic(new vscode.Range(0, 0, 0, 0), text, Information);
  return [[store.uri(store.top.path), [notice]], ...all];
}

function quickFixes(stores: Stores, uri: vscode.Uri, range: vscode.Range): vscode.CodeAction[] {
  const target = stores.targetOf(uri);
  const isHere = ({ path, line = 1, new_path }: Finding): boolean =>
    path === target?.path && line - 1 === range.start.line && new_path !== undefined;
  return (target?.store.findings ?? []).filter(isHere).map(({ new_path }) => {
    const title = inert(`Correct the path to ${new_path}, and any other that was renamed`);
    const action = new vscode.CodeAction(title, vscode.CodeActionKind.QuickFix);
    return Object.assign(action, {
      command: { command: "memmount.fix", title, arguments: [target] },
    });
  });
}

export function diagnostics(stores: Stores): vscode.Disposable[] {
  const problems = vscode.languages.createDiagnosticCollection("memmount");
  let [shown, watched, watchers]: [string, string, vscode.Disposable[]] = ["", "", []];
  const show = (): void => {
    const state = JSON.stringify(stores.all.map((it) => [it.name, it.caveat, it.findings]));
    if (state === shown) return;
    shown = state;
    problems.clear();
    problems.set(stores.all.flatMap(entries));
  };
  /** A note may name any file of the repository, also outside the folder that is open. */
  const watch = (store: Store, folder: string): vscode.Disposable => {
    const pattern = new vscode.RelativePattern(vscode.Uri.file(folder), "**");
    const watcher = vscode.workspace.createFileSystemWatcher(pattern);
    for (const listen of [watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete]) {
      listen(({ path }) => BOOKKEEPING.test(path) || store.tidySoon());
    }
    return watcher;
  };
  const rewatch = (): void => {
    const projects = stores.projects.filter((it) => it.isSetUp);
    const state = JSON.stringify(projects.map((it) => [it.program.path, it.root, it.folders]));
    if (state === watched) return;
    for (const watcher of watchers) watcher.dispose();
    watched = state;
    watchers = projects.flatMap((store) =>
      [...new Set([store.root, ...store.folders])].map((folder) => watch(store, folder)),
    );
  };
  return [
    problems,
    stores.on(["findings", "memories"], show),
    stores.onState(rewatch),
    new vscode.Disposable(() => vscode.Disposable.from(...watchers).dispose()),
    vscode.languages.registerCodeActionsProvider(
      { scheme: SCHEME },
      { provideCodeActions: ({ uri }, range) => quickFixes(stores, uri, range) },
    ),
    command("fix", async (target: Target) => {
      if (await saveWithin(target)) await target.store.run(["tidy", "--fix", "--", target.path]);
    }),
  ];
}
