/** Activity Log: each operation as it happens. */

import * as vscode from "vscode";
import { ROOT, relative, when, who } from "../format";
import type { Operation } from "../json";
import type { Store } from "../store";
import type { Stores } from "../stores";
import { click, PagedTree, type Row } from "./tree";

const PASSED = new vscode.ThemeIcon("pass", new vscode.ThemeColor("testing.iconPassed"));
const FAILED = new vscode.ThemeIcon("error", new vscode.ThemeColor("testing.iconFailed"));

function row(store: Store, operation: Operation): Row {
  const { command, path, ok, error, time } = operation;
  return {
    store,
    path,
    label: `${command} ${relative(path)}`,
    description: [when(time), who(operation), error].filter(Boolean).join(" · "),
    tooltip: `${command} ${path}\n${new Date(time).toLocaleString()}, ${who(operation)}, ${error ?? "done"}`,
    iconPath: ok ? PASSED : FAILED,
    command: ok && path.startsWith(`${ROOT}/`) ? click("open", { store, path }) : undefined,
  };
}

export function activityView(stores: Stores): vscode.Disposable[] {
  const list = new PagedTree("activity", () => {
    const all = stores.all.flatMap((store) => store.operations.map((it) => [store, it] as const));
    all.sort(([, one], [, other]) => Date.parse(other.time) - Date.parse(one.time));
    return all.map(([store, operation]) => row(store, operation));
  });
  return [list, stores.on(["operations"], () => list.refresh())];
}
