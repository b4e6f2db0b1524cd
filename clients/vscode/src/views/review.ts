/** Review: what agents have changed, to accept or reject. What matters most comes first. */

import * as vscode from "vscode";
import { command } from "../commands/command";
import { report } from "../commands/undo";
import { tell } from "../dialogs";
import { inert, relative } from "../format";
import type { Outcome, Pending } from "../json";
import type { Store } from "../store";
import type { Stores } from "../stores";
import { diff, type Texts } from "../texts";
import { PagedTree, type Row } from "./tree";

const ICONS = { new: "diff-added", changed: "diff-modified", deleted: "diff-removed" };
const MIXED = "These still wait, since they also have changes that the filter leaves out";
const SPANS = { "the last hour": "1h", "the last day": "24h", "the last week": "7d" };

interface PendingRow extends Row {
  pending: Pending;
}

/** As the program's flags take them, with the words for each. */
type Filter = Partial<Record<"actor" | "since", { value: string; label: string }>>;

function row(stores: Stores, store: Store, pending: Pending): PendingRow {
  const { path, status, actors } = pending;
  const marks = [
    pending.pinned && "pinned",
    pending.rule && "a rule",
    pending.rejected_before && "rejected before",
  ];
  const facts = [stores.usual.length > 1 && store.name, ...marks, status, actors.join(", ")];
  return {
    store,
    path,
    pending,
    id: `${store.id}${path}`,
    label: relative(path),
    description: facts.filter(Boolean).join(" · "),
    iconPath: new vscode.ThemeIcon(ICONS[status]),
    contextValue: status === "deleted" ? "deletion" : "pending",
    command: diff({ store, path }, ["accepted", "current"], "accepted ↔ now"),
  };
}

async function rowsOf(stores: Stores, filter: Filter): Promise<PendingRow[]> {
  const flags = Object.entries(filter).map(([name, { value }]) => `--${name}=${value}`);
  const ofStore = async (store: Store): Promise<PendingRow[]> => {
    const isFiltered = flags.length > 0 && store.pending.length > 0;
    const listed = isFiltered ? await store.listOwn<Pending>(["review", ...flags]) : store.pending;
    return listed.map((pending) => row(stores, store, pending));
  };
  return (await Promise.all(stores.all.map(ofStore)))
    .flat()
    .sort(
      ({ pending: one }, { pending: other }) =>
        one.priority - other.priority || Date.parse(other.changed) - Date.parse(one.changed),
    );
}

async function askFilter(stores: Stores, filter: Filter): Promise<Filter | undefined> {
  const actors = new Set(stores.all.flatMap((it) => it.pending.flatMap(({ actors }) => actors)));
  const choices: [string, Filter][] = [
    ["All changes", {}],
    ...[...actors].sort().map((value): [string, Filter] => {
      return [`By ${value}`, { ...filter, actor: { value, label: `by ${value}` } }];
    }),
    ...Object.entries(SPANS).map(([span, value]): [string, Filter] => {
      return [`In ${span}`, { ...filter, since: { value, label: `in ${span}` } }];
    }),
  ];
  const items = choices.map(([label, chosen]) => ({ label: inert(label), chosen }));
  return (await vscode.window.showQuickPick(items, { title: "Filter the Review" }))?.chosen;
}

export function reviewView(stores: Stores, texts: Texts): vscode.Disposable[] {
  let filter: Filter = {};
  const count = (): number => stores.all.reduce((sum, store) => sum + store.pending.length, 0);
  const top = async (): Promise<PendingRow[]> => {
    const rows = await rowsOf(stores, filter);
    const words = Object.values(filter)
      .map(({ label }) => label)
      .join(" ");
    list.view.description = words ? `${rows.length} of ${count()}, ${words}` : `${count() || ""}`;
    const isAllHidden = rows.length === 0 && count() > 0;
    list.view.message = stores.caveat ?? (isAllHidden ? `Nothing ${words} waits.` : undefined);
    return rows;
  };
  const rowAt = (uri: vscode.Uri): PendingRow | undefined => {
    const target = stores.targetOf(uri);
    const pending = target?.store.pending.find(({ path }) => path === target.path);
    return target && pending && row(stores, target.store, pending);
  };
  const list: PagedTree<PendingRow> = new PagedTree("review", top, { canSelectMany: true, rowAt });
  const refresh = (): void => {
    list.view.badge = count() ? { value: count(), tooltip: `${count()} to review` } : undefined;
    if (stores.caveat) list.view.message = stores.caveat;
    list.refresh();
  };
  const judge = (name: string, args: string[], done: string): vscode.Disposable =>
    list.rowCommand(name, async (selected) => {
      const rows = selected.filter((it) => selected.length === 1 || !it.pending.mixed);
      const left = selected.filter((it) => !rows.includes(it)).map((it) => it.label);
      if (left.length) void tell(`${MIXED}: ${left.join(", ")}. Decide each by itself.`);
      const versions = rows.map((it) => texts.shownVersion(it) ?? it.pending.version);
      const all = rows.map(({ store, path }, index) => ({ store, path, version: versions[index] }));
      for (const it of rows) list.amend(it, { description: done, contextValue: undefined });
      for (const store of new Set(rows.map((it) => it.store))) {
        const own = all.filter((it) => it.store === store);
        const input = Buffer.from(JSON.stringify(own, ["path", "version"]));
        const outcomes = await store.ask<Outcome[]>(["review", ...args, "--stdin"], input);
        for (const outcome of outcomes) void report(store, outcome);
      }
    });
  return [
    list,
    stores.on(["memories"], refresh),
    judge("accept", ["accept"], "accepted"),
    judge("acceptAndPin", ["accept", "--pin"], "accepted and pinned"),
    judge("reject", ["reject"], "rejected"),
    command("filterReview", async () => {
      filter = (await askFilter(stores, filter)) ?? filter;
      refresh();
    }),
  ];
}
