/** The first run, and starting a store that is stopped or locked. */

import { existsSync } from "node:fs";
import { isAbsolute, join, normalize } from "node:path";
import * as vscode from "vscode";
import { complain, tell, withProgress } from "../dialogs";
import type { Store, Target } from "../store";
import type { Stores } from "../stores";
import { command } from "./command";

const THEIR_FOLDER = ".vscode/memory";

export function hasTheirFolder(store: Store): boolean {
  return existsSync(join(store.root, THEIR_FOLDER));
}

/** The flags that take over what the Agent Memory extension has left, if it has left anything. */
export function adoptionFlags(store: Store): string[] | undefined {
  const settings = vscode.workspace.getConfiguration("agentMemory", vscode.Uri.file(store.root));
  const mirror =
    settings.get<string>("autoSyncToFile") ||
    (settings.get("autoSyncToAgentsMd") ? "AGENTS.md" : "");
  // The setting may have come with a clone, so it cannot name a file outside the project.
  const isInside = mirror && !isAbsolute(mirror) && !normalize(mirror).startsWith("..");
  const flags = [
    ...(hasTheirFolder(store) ? [THEIR_FOLDER] : []),
    ...(isInside ? [`--mirror=${mirror}`] : []),
  ];
  return flags.length || settings.get("storageBackend") ? flags : undefined;
}

async function setUp(store: Store, flags: string[]): Promise<void> {
  const { running, backend } = store.status;
  // Only a start takes flags, and an agent's first call may have started it without them.
  if (running && flags.length) {
    if (backend === "memory") throw new Error("A store in RAM cannot adopt files. Stop it first.");
    await store.run(["unmount"]);
  }
  const problem = await store.start(flags);
  if (problem) throw new Error(problem);
  const connected: string[] = [];
  // This editor may not be on the PATH, where `connect` looks.
  for (const named of [[], ["vscode"]]) {
    await store
      .run(["connect", "--json", ...named])
      .then(({ stdout }) => connected.push(...JSON.parse(stdout.toString())), complain);
  }
  const agents = connected.join(", ");
  void tell(`The memory is set up${agents && `, and connected to ${agents}`}.`);
}

async function start(store: Store): Promise<void> {
  await store.start();
  if (store.isLocked) {
    const title = "The passphrase or the recovery key";
    const passphrase = await vscode.window.showInputBox({
      title,
      password: true,
      ignoreFocusOut: true,
    });
    if (!passphrase) return;
    await store.start([], { MEMMOUNT_PASSPHRASE: passphrase });
  }
  if (store.problem) throw new Error(store.problem);
}

export function setupCommands(stores: Stores): vscode.Disposable[] {
  const firstRun = async (store: Store | undefined, adopts: boolean): Promise<void> => {
    if (!store) return;
    const flags = adopts ? adoptionFlags(store) : undefined;
    await withProgress("Setting up the memory", () => setUp(store, flags ?? []));
    if (flags)
      void tell(
        "Now disable Agent Memory, so that agents have one memory tool. What it kept outside the project's files is not adopted.",
      );
  };
  return [
    command("setUp", async (target?: Partial<Target>) => {
      const store = target?.store ?? (await stores.pick(stores.projects));
      // From a row, where no welcome page has offered it.
      const offer = target?.store && adoptionFlags(target.store);
      const answer =
        offer && (await tell("Adopt what Agent Memory has here?", "Adopt", "Start Empty"));
      if (!offer || answer) await firstRun(store, answer === "Adopt");
    }),
    command("adopt", async () => firstRun(await stores.pick(stores.projects), true)),
    command("start", async (target?: Partial<Target>) => {
      const store = target?.store ?? (await stores.pick());
      if (store) await start(store);
    }),
    command("refresh", async () => {
      await stores.discover();
      for (const store of stores.all) store.tidySoon();
    }),
  ];
}
