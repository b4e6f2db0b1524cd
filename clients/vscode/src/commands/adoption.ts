/** Taking over what the Agent Memory extension has left. */

import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import * as vscode from "vscode";
import { isInside, isWithin, ROOT, relative } from "../format";
import type { Memory, Outcome } from "../json";
import type { Store } from "../store";
import { keyForRestart, restart, type Variables } from "./starting";

const THEIR_FOLDER = ".vscode/memory";

export interface Leftovers {
  notes?: string;
  mirror?: string;
}

/** It keeps them in the folder that is open, which may lie below the store's root. */
export function leftovers(store: Store): Leftovers | undefined {
  const found = store.folders.flatMap((folder): Leftovers[] => {
    const settings = vscode.workspace.getConfiguration("agentMemory", vscode.Uri.file(folder));
    const name =
      settings.get<string>("autoSyncToFile") || (settings.get("autoSyncToAgentsMd") && "AGENTS.md");
    const notes = existsSync(join(folder, THEIR_FOLDER)) ? join(folder, THEIR_FOLDER) : undefined;
    // The setting may have come with a clone, so it cannot name a file outside the project.
    const isSafe = typeof name === "string" && name && isInside(folder, name);
    const mirror = isSafe ? resolve(folder, name) : undefined;
    return notes || mirror || settings.get("storageBackend") ? [{ notes, mirror }] : [];
  });
  return found.find(({ notes }) => notes) ?? found[0];
}

/** Returns what it has taken, in sentences. */
export async function adopt(store: Store, { notes, mirror }: Leftovers): Promise<string[]> {
  // A store must not live in another worktree, which may be removed.
  const isHere = (path: string | undefined): path is string => !!path && isWithin(path, store.root);
  const amongNotes = notes && mirror && isWithin(mirror, notes) && mirror.slice(notes.length);
  const inPlace = !store.isSetUp && isHere(notes);
  const key = store.isSetUp ? await keyForRestart(store) : {};
  if (!key) return [];
  const problem = await store.start(inPlace ? [notes] : [], key);
  if (problem) throw new Error(problem);
  const said: string[] = [];
  const had = new Set(inPlace ? [] : await names(store));
  const imported =
    notes && !inPlace && (await store.ask<Outcome>(["import", "--keep-both", notes]));
  const taken = (await names(store)).filter((it) => !had.has(it));
  if (amongNotes && taken.includes(ROOT + amongNotes)) {
    await store.run(["rm", "--", ROOT + amongNotes]);
    taken.splice(taken.indexOf(ROOT + amongNotes), 1);
  }
  said.push(`Adopted ${taken.length} ${taken.length === 1 ? "note" : "notes"} into ${store.name}.`);
  // After its count, the summary says which names were taken.
  const clashes = imported ? imported.summary.split(". ").slice(1) : [];
  said.push(...clashes.map((it) => `${it.replaceAll(`${ROOT}/`, "")}.`));
  if (amongNotes) {
    said.push(`${basename(mirror)} was only a copy of them, so it is left out.`);
  } else if (isHere(mirror) && canTakeMirror(store)) {
    said.push(...(await takeMirror(store, mirror, key)));
  }
  return said;
}

async function names(store: Store): Promise<string[]> {
  return (await store.listOwn<Memory>(["ls"])).map(({ path }) => path);
}

/** A restart would empty a store in RAM, and an encrypted one gets a mirror only on request. */
function canTakeMirror({ status }: Store): boolean {
  return !status.mirror && !status.encrypted && status.backend !== "memory";
}

/** An old mirror may still have a note that was deleted, or an older text. */
async function takeMirror(store: Store, file: string, key: Variables): Promise<string[]> {
  const state = async (): Promise<Map<string, string>> => {
    const all = await store.listOwn<Memory>(["ls"]);
    return new Map(all.map((it) => [it.path, it.modified]));
  };
  const before = await state();
  await restart(store, [`--mirror=${file}`], key);
  const brought = [...(await state())].filter(([path, time]) => before.get(path) !== time);
  const list = brought.map(([path]) => relative(path)).join(", ");
  return list ? [`${basename(file)} also had text for ${list}. Check that it still holds.`] : [];
}
