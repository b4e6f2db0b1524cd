/** The findings of `tidy`, in the Problems panel. */

import * as vscode from "vscode";
import type { Finding } from "../json";
import type { Store } from "../store";
import type { Stores } from "../stores";

/** The gravest come first. More would slow the panel down. */
const MAX_FINDINGS = 500;

function diagnostic({ kind, detail, line = 1 }: Finding): vscode.Diagnostic {
  const { Information, Warning } = vscode.DiagnosticSeverity;
  const severity = kind === "unused" || kind === "duplicate" ? Information : Warning;
  const found = new vscode.Diagnostic(
    new vscode.Range(line - 1, 0, line - 1, 1000),
    `This memory ${detail}`,
    severity,
  );
  return Object.assign(found, { source: "memmount", code: kind });
}

export function diagnostics(stores: Stores): vscode.Disposable[] {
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
    problems,
    stores.on(["findings"], showFindings),
    vscode.workspace.onDidDeleteFiles(tidy),
    vscode.workspace.onDidRenameFiles(tidy),
  ];
}
