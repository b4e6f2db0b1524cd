/** Review: what agents have changed, to accept or reject. */

import * as vscode from "vscode";
import { command } from "../commands/command";
import { tell } from "../dialogs";
import { relative } from "../format";
import type { Pending } from "../json";
import type { Snapshots } from "../snapshots";
import type { Store, Target } from "../store";
import type { Stores } from "../stores";
import { click, PagedTree, type Row } from "./tree";

const ICONS = { new: "diff-added", changed: "diff-modified", deleted: "diff-removed" };

function row(store: Store, { path, status, actors }: Pending): Row {
  return {
    store,
    path,
    id: `${store.id}${path}`,
    label: relative(path),
    description: `${status} · ${actors.join(", ")}${store.isPersonal ? " · personal" : ""}`,
    iconPath: new vscode.ThemeIcon(ICONS[status]),
    contextValue: "pending",
    command: click("showReview", { store, path }),
  };
}

export function reviewView(stores: Stores, snapshots: Snapshots): vscode.Disposable[] {
  const list = new PagedTree("review", () =>
    stores.all.flatMap((it) => it.pending.map((one) => row(it, one))),
  );
  const refresh = (): void => {
    const value = stores.all.reduce((sum, store) => sum + store.pending.length, 0);
    list.view.badge = value ? { value, tooltip: `${value} to review` } : undefined;
    list.refresh();
  };
  const show = async ({ store, path }: Target): Promise<void> => {
    // The daemon notes this, so that an accept covers no later change.
    const { stdout } = await store.run(["review", "show", "--json", "--", path]);
    const sides: { accepted: string | null; current: string | null } = JSON.parse(
      stdout.toString(),
    );
    const title = `${relative(path)} (accepted ↔ now)`;
    await snapshots.showDiff({ store, path }, sides.accepted ?? "", sides.current ?? "", title);
  };
  const judge = (verdict: string): vscode.Disposable =>
    command(verdict, async ({ store, path }: Target) => {
      const { stdout } = await store.run(["review", verdict, "--", path]);
      void tell(stdout.toString());
    });
  return [
    list,
    stores.on(["memories"], refresh),
    command("showReview", show),
    judge("accept"),
    judge("reject"),
  ];
}
