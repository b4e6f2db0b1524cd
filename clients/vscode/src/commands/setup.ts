/** The first run, and starting a store that is stopped or locked. */

import type * as vscode from "vscode";
import { complain, tell, warn } from "../dialogs";
import type { Store, Target } from "../store";
import type { Stores } from "../stores";
import { adopt, leftovers } from "./adoption";
import { command } from "./command";
import { start } from "./starting";

type Adoption = "ask" | "adopt" | "start empty";

async function connect(store: Store): Promise<string> {
  const connected = new Set<string>();
  // This editor may not be on the PATH, where `connect` looks.
  for (const named of [[], ["vscode"]]) {
    const agents = await store.ask<string[]>(["connect", ...named]).catch(complain);
    for (const agent of agents ?? []) connected.add(agent);
  }
  return [...connected].join(", ");
}

async function setUp(store: Store, adoption: Adoption): Promise<void> {
  const left = adoption === "start empty" || store.isPersonal ? undefined : leftovers(store);
  const question = `Adopt what Agent Memory has in ${store.name}?`;
  const answer =
    left && adoption === "ask" ? await tell(question, "Adopt", "Start Empty") : "Adopt";
  if (!answer) return;
  if (adoption === "adopt" && !left)
    return void tell(`Agent Memory has left nothing in ${store.name}.`);
  const adopted = left && answer === "Adopt" ? await adopt(store, left) : undefined;
  if (adopted ? adopted.length === 0 : !(await start(store))) return;
  if (store.isPersonal) return void tell("Your personal memory is set up, for every project.");
  const agents = await connect(store);
  void tell(`The memory is set up for ${store.name}${agents && `, and connected to ${agents}`}.`);
  if (!adopted) return;
  const next = "Now disable Agent Memory, so that agents have one memory tool.";
  void warn(
    [...adopted, next, "What it kept outside the project's files is not adopted."].join(" "),
    "OK",
  );
}

export function setupCommands(stores: Stores): vscode.Disposable[] {
  /** A second click on the button must not start a second set-up. */
  const running = new Set<Store>();
  const once = async (store: Store | undefined, adoption: Adoption): Promise<void> => {
    if (!store || running.has(store)) return;
    running.add(store);
    await setUp(store, adoption).finally(() => running.delete(store));
  };
  const project = (): Promise<Store | undefined> => stores.pick("Set Up", stores.projects);
  return [
    command("setUp", async (clicked?: Partial<Target>) =>
      once(clicked?.store ?? (await project()), "ask"),
    ),
    command("setUpEmpty", async () => once(await project(), "start empty")),
    command("adopt", async () => once(await project(), "adopt")),
    command("setUpPersonal", () => once(stores.personal, "start empty")),
    command("start", async (clicked?: Partial<Target>) => {
      const store = clicked?.store ?? (await stores.pickSetUp("Start"));
      if (store) await start(store);
    }),
    command("refresh", async () => {
      await stores.discover();
      for (const store of stores.all) store.tidySoon();
    }),
  ];
}
