/** Choosing a store's backend and mirror. The program keeps both in the store's own settings. */

import { relative } from "node:path";
import * as vscode from "vscode";
import { confirm, tell, withProgress } from "../dialogs";
import { inert } from "../format";
import type { Store } from "../store";
import type { Stores } from "../stores";
import { command } from "./command";

const BACKENDS = [
  { label: "disk", detail: "With a history, and the memories as plain files" },
  { label: "encrypted", detail: "With a history, and nothing readable on the disk" },
  { label: "postgres", detail: "Shared with other machines, on a PostgreSQL server" },
];
const PLAINTEXT = "--allow-plaintext-mirror";

type Variables = Record<string, string>;

function askSecret(title: string): Thenable<string | undefined> {
  return vscode.window.showInputBox({ title, password: true, ignoreFocusOut: true });
}

function allowsPlaintext(): Promise<boolean> {
  return confirm(
    "Keep a mirror that is not encrypted?",
    "It shows the memories as plain text.",
    "Keep It",
  );
}

/** Starts it, and again with what the program says that it lacks. */
async function startAsking(store: Store, flags: string[], env: Variables = {}): Promise<void> {
  const problem = await store.start(flags, env);
  if (store.startError === "plaintext_mirror" && (await allowsPlaintext())) {
    return startAsking(store, [...flags, PLAINTEXT], env);
  }
  const passphrase = store.isLocked && (await askSecret("The store's passphrase"));
  if (passphrase) return startAsking(store, flags, { MEMMOUNT_PASSPHRASE: passphrase });
  if (problem) throw new Error(problem);
}

/** Returns what the program said. */
async function migrate(store: Store, flags: string[], env: Variables): Promise<string> {
  try {
    return (await store.run(["migrate", ...flags], { env })).stderr;
  } catch (error) {
    // A migration stops the daemon first, so a start tells whether the key was lacking.
    await store.start([], env);
    const passphrase = store.isLocked && (await askSecret("The store's passphrase"));
    if (!passphrase) throw error;
    const said = await migrate(store, flags, { ...env, MEMMOUNT_PASSPHRASE: passphrase });
    await store.start([], { MEMMOUNT_PASSPHRASE: env.MEMMOUNT_NEW_PASSPHRASE ?? passphrase });
    return said;
  }
}

/** The flags and variables that `backend` needs, unless the user backs out. */
async function askAbout(backend: string): Promise<[string[], Variables] | undefined> {
  if (backend === "postgres" && !process.env.MEMMOUNT_POSTGRES_URL) {
    throw new Error(
      "Set MEMMOUNT_POSTGRES_URL where the editor and your agents start, and reload.",
    );
  }
  if (backend !== "encrypted") return [[], {}];
  const passphrase = await askSecret("A new passphrase, or nothing to use the OS keyring");
  if (!passphrase) return passphrase === "" ? [[], {}] : undefined;
  if ((await askSecret("The same again")) !== passphrase)
    throw new Error("The two differ. Try again.");
  return [["--passphrase"], { MEMMOUNT_NEW_PASSPHRASE: passphrase }];
}

async function chooseBackend(store: Store): Promise<void> {
  const others = BACKENDS.filter(({ label }) => label !== store.status.backend);
  const choice = await vscode.window.showQuickPick(others, {
    placeHolder: "Move the store, with its history, to",
  });
  const answers = choice && (await askAbout(choice.label));
  if (!choice || !answers) return;
  const flags = ["--to", choice.label, ...answers[0]];
  const said = await withProgress("Migrating the memories", () =>
    migrate(store, flags, answers[1]),
  );
  // A dialog stays, and this may hold a recovery key that is shown only once.
  const options = { modal: true, detail: inert(said) };
  await vscode.window.showInformationMessage(
    `The store is on the ${choice.label} backend.`,
    options,
  );
}

async function chooseMirror(store: Store): Promise<void> {
  const { backend, mirror, running } = store.status;
  if (!running) throw new Error("Start the store first.");
  if (backend === "memory")
    throw new Error("A store in RAM would lose its memories in the restart. Export them first.");
  const value = mirror ? relative(store.root, mirror.path) : "AGENTS.md";
  const file = await vscode.window.showInputBox({
    title: "The mirror file, or nothing for no mirror",
    value,
  });
  if (file === undefined) return;
  await store.run(["unmount"]);
  try {
    await startAsking(store, [file ? `--mirror=${file}` : "--no-mirror"]);
  } finally {
    await store.start();
  }
}

export function settingsCommands(stores: Stores): vscode.Disposable[] {
  const onStore = (name: string, run: (store: Store) => Promise<void>): vscode.Disposable =>
    command(name, async () => {
      const store = await stores.pick();
      if (store) await run(store);
    });
  return [
    onStore("chooseBackend", chooseBackend),
    onStore("chooseMirror", chooseMirror),
    onStore("sync", async (store) => {
      const { stderr } = await withProgress("Syncing the memories", () => store.run(["sync"]));
      if (stderr) void tell(stderr);
    }),
  ];
}
