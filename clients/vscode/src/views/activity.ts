/** Activity Log: each operation as it happens. */

import * as vscode from "vscode";
import { command } from "../commands/command";
import { inert, isWithin, ROOT, subject, when, who } from "../format";
import type { Operation } from "../json";
import type { Store, Target } from "../store";
import type { Stores } from "../stores";
import { click, PagedTree, type Row } from "./tree";

const PASSED = new vscode.ThemeIcon("pass", new vscode.ThemeColor("testing.iconPassed"));
const FAILED = new vscode.ThemeIcon("error", new vscode.ThemeColor("testing.iconFailed"));

function row(stores: Stores, store: Store, operation: Operation, number: number): Row {
  const { command, path, from, others, ok, error, time } = operation;
  const what = `${command} ${subject(path, from, others)}`;
  const moment = new Date(time).toLocaleString();
  const tooltip = `${what}\n${store.name}, ${moment}, ${who(operation)}: ${error ?? "done"}`;
  const target = stores.locate(store, path.replace(/\/+$/, ""));
  const place = stores.usual.length > 1 ? [store.name] : [];
  return {
    ...target,
    id: `${store.id} ${time} ${number}`,
    // The reason comes first, where a narrow view does not cut it off.
    label: error ? `${error}: ${what}` : what,
    description: [when(time), who(operation), ...place].join(" · "),
    tooltip,
    iconPath: ok ? PASSED : FAILED,
    command:
      ok && isWithin(target.path, ROOT) ? click("open", target) : click("explain", { tooltip }),
  };
}

/** A folder, and what is gone, still have a history. */
function open({ store, path }: Target): Thenable<unknown> {
  const memory = store.memory(path);
  return memory && !memory.folder
    ? vscode.commands.executeCommand("vscode.open", store.uri(path))
    : vscode.commands.executeCommand("memmount.history", { store, path });
}

export function activityView(stores: Stores): vscode.Disposable[] {
  const list = new PagedTree("activity", () => {
    const rows = stores.all.flatMap((store) =>
      store.operations.map((it, index, all) => ({
        time: Date.parse(it.time),
        row: row(stores, store, it, all.length - index),
      })),
    );
    return rows.sort((one, other) => other.time - one.time).map(({ row }) => row);
  });
  return [
    list,
    stores.on(["operations", "memories"], () => {
      list.view.message = stores.caveat;
      list.refresh();
    }),
    command("open", open),
    command("explain", ({ tooltip }: { tooltip: string }) =>
      vscode.window.showInformationMessage(inert(tooltip), { modal: true }),
    ),
  ];
}
