/** Choosing a store's backend and mirror. The program keeps both in the store's own settings. */

import { relative, resolve } from "node:path";
import * as vscode from "vscode";
import { askSecret, confirm, tell } from "../dialogs";
import { cause, inert, isInside } from "../format";
import type { Store } from "../store";
import type { Stores } from "../stores";
import { command } from "./command";
import { keyForRestart, restart, type Variables } from "./starting";

const BACKENDS = [
  { label: "disk", detail: "With a history, and the memories as plain files" },
  { label: "encrypted", detail: "With a history, and nothing readable on the disk" },
  { label: "postgres", detail: "Shared with other machines, on a PostgreSQL server" },
];
const PLAINTEXT = "--allow-plaintext-mirror";
const IN_RAM =
  "This store is only in RAM, and would lose its memories. Save them as Markdown first.";

/** The flags and variables that `backend` needs, unless the user backs out. */
async function askAbout(backend: string): Promise<[string[], Variables] | undefined> {
  if (backend === "postgres" && !process.env.MEMMOUNT_POSTGRES_URL) {
    throw new Error(
      "No server is named where the editor starts\nSet MEMMOUNT_POSTGRES_URL there and for your agents, and reload.",
    );
  }
  if (backend !== "encrypted") return [[], {}];
  const passphrase = await askSecret("A new passphrase, or nothing to use the OS keyring");
  if (!passphrase) return passphrase === "" ? [[], {}] : undefined;
  const again = await askSecret("The same again");
  if (again === undefined) return undefined;
  if (again !== passphrase) throw new Error("The two passphrases differ, so nothing was changed.");
  return [["--passphrase"], { MEMMOUNT_NEW_PASSPHRASE: passphrase }];
}

async function chooseBackend(store: Store): Promise<void> {
  const others = BACKENDS.filter(({ label }) => label !== store.status.backend);
  const choice = await vscode.window.showQuickPick(others, {
    placeHolder: inert(`Move the store of ${store.name}, with its history, to`),
  });
  const answers = choice && (await askAbout(choice.label));
  const key = answers && (await keyForRestart(store));
  if (!choice || !answers || !key) return;
  const options = { env: { ...key, ...answers[1] }, doing: `Migrating ${store.name}` };
  const { stderr } = await store.run(["migrate", "--to", choice.label, ...answers[0]], options);
  // A dialog stays, and this may hold a recovery key that is shown only once.
  await vscode.window.showInformationMessage(
    inert(`The store of ${store.name} is on the ${choice.label} backend.`),
    { modal: true, detail: inert(stderr.trim().split("\n").map(cause).join("\n")) },
  );
}

async function chooseMirror(store: Store): Promise<void> {
  const { root, name, status } = store;
  if (status.backend === "memory") throw new Error(IN_RAM);
  const answer = await vscode.window.showInputBox({
    title: inert(`The mirror file of ${name}, or nothing for no mirror`),
    prompt: inert(`A file in ${root}`),
    value: status.mirror ? relative(root, status.mirror.path) : "AGENTS.md",
    validateInput: (it) => (isInside(root, it.trim()) ? null : inert(`Name a file in ${root}.`)),
  });
  const file = answer?.trim() && resolve(root, answer.trim());
  const key = file === undefined ? undefined : await keyForRestart(store);
  if (!key) return;
  const flags = [file ? `--mirror=${file}` : "--no-mirror"];
  if (file && store.status.encrypted) {
    const detail = `It shows the memories of ${name} as plain text.`;
    if (!(await confirm("Keep a mirror that is not encrypted?", detail, "Keep It"))) return;
    flags.push(PLAINTEXT);
  }
  await restart(store, flags, key);
  void tell(
    file ? `The memories of ${name} are mirrored in ${file}.` : `${name} has no mirror now.`,
  );
}

async function sync(store: Store): Promise<void> {
  const { running, mirror, remote } = store.status;
  if (running && !mirror && !remote) {
    const text = `${store.name} has no mirror and no remote to sync with.`;
    if (await tell(text, "Choose the Mirror")) await chooseMirror(store);
    return;
  }
  const { stderr } = await store.run(["sync"], { doing: `Syncing ${store.name}` });
  void tell(`${store.name} is synced. ${stderr && cause(stderr)}`.trim());
}

export function settingsCommands(stores: Stores): vscode.Disposable[] {
  const onStore = (
    name: string,
    title: string,
    run: (store: Store) => unknown,
  ): vscode.Disposable =>
    command(name, async () => {
      const store = await stores.pickSetUp(title);
      if (store) await run(store);
    });
  return [
    onStore("chooseBackend", "Choose the Backend", chooseBackend),
    onStore("chooseMirror", "Choose the Mirror", chooseMirror),
    onStore("sync", "Sync Now", sync),
  ];
}
