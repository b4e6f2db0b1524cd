/** Taking a change back, from its message or later. */

import * as vscode from "vscode";
import { complain, tell } from "../dialogs";
import { inert, ROOT, subject, when, who } from "../format";
import type { Operation, Outcome, Version } from "../json";
import type { Store } from "../store";
import type { Stores } from "../stores";

const LISTED = 50;

/** Says what was done in which store, with a button that reverses it. */
export async function report(store: Store, { summary, change }: Outcome): Promise<void> {
  const text = `${store.name}: ${summary.replaceAll(`${ROOT}/`, "")}.`;
  if (await tell(text, ...(change ? ["Undo"] : []))) await undo(store, change).catch(complain);
}

async function undo(store: Store, change: number | null): Promise<void> {
  void report(store, await store.ask<Outcome>(["undo", String(change)]));
}

export async function chooseUndo(stores: Stores): Promise<void> {
  const store = await stores.pickSetUp("Undo");
  if (!store) return;
  const versions = await store.ask<Version[]>(["history", "-n", String(LISTED), ROOT]);
  // An accept changes no memory, so only the log has it.
  const accepts = store.operations.filter((it) => it.ok && it.command === "accept");
  const all = new Map<number | undefined, Operation | Version>();
  for (const it of [...accepts, ...versions]) all.set(it.change, it);
  const items = [...all.values()].map((it) => ({
    label: inert(
      `${it.command} ${subject(it.path, it.from, "paths" in it ? it.paths - 1 : it.others)}`,
    ),
    description: inert(`${who(it)} · ${when(it.time)}`),
    change: it.change ?? 0,
  }));
  items.sort((one, other) => other.change - one.change);
  const placeHolder = items.length ? "Which change? Later edits stay" : "There are no changes yet";
  const title = inert(`Undo in ${store.name}`);
  const picked = await vscode.window.showQuickPick(items, { title, placeHolder });
  if (picked) await undo(store, picked.change);
}
