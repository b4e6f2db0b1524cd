/** Starting and restarting a store, with its passphrase if it needs one. */

import { askSecret } from "../dialogs";
import type { Store } from "../store";

export type Variables = Record<string, string>;

/** Asks until `opens` agrees. Returns the variables that did, or nothing if the user gives up. */
async function askUntil(
  store: Store,
  opens: (env: Variables) => Promise<boolean>,
): Promise<Variables | undefined> {
  let [env, title]: [Variables, string] = [
    {},
    `The passphrase or the recovery key of ${store.name}`,
  ];
  while (!(await opens(env))) {
    const passphrase = await askSecret(title);
    if (!passphrase) return undefined;
    env = { MEMMOUNT_PASSPHRASE: passphrase };
    title = `That did not open it. The passphrase or the recovery key of ${store.name}`;
  }
  return env;
}

export function start(store: Store): Promise<Variables | undefined> {
  return askUntil(store, async (env) => {
    const problem = await store.start([], env);
    if (problem && !store.isLocked) throw new Error(problem);
    return !problem;
  });
}

/** What the store will need to start again. It runs on meanwhile, so Cancel changes nothing. */
export async function keyForRestart(store: Store): Promise<Variables | undefined> {
  if (!store.status.running) return start(store);
  if (!store.status.encrypted) return {};
  return askUntil(store, (env) => store.run(["key", "check"], { env }).then(Boolean, () => false));
}

/** Stops it, and starts it with `flags`. If those are refused, it runs as before. */
export async function restart(store: Store, flags: string[], env: Variables): Promise<void> {
  await store.run(["unmount"]);
  const problem = await store.start(flags, env);
  if (!problem) return;
  await store.start([], env);
  throw new Error(problem);
}
