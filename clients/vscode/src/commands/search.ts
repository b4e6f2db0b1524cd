/** Search as you type, in every store. */

import * as vscode from "vscode";
import { complain, messageOf, tell } from "../dialogs";
import { cause, inert, relative } from "../format";
import type { Hit } from "../json";
import type { Store } from "../store";
import type { Stores } from "../stores";
import { Throttle } from "../throttle";

interface Item extends vscode.QuickPickItem {
  run?: () => unknown;
}

function item(label: string, more: Omit<Item, "label"> = {}): Item {
  // A match by meaning may have none of the words.
  return { label: inert(label), alwaysShow: true, ...more };
}

async function hitsOf(stores: Stores, asked: Store, words: string): Promise<Item[]> {
  const hits = await asked.json<Hit[]>(["search", "--typing", "-n", "20", "--", words]);
  return hits.map((hit) => {
    const { store, path } = stores.locate(asked, hit.path);
    const line = Math.max(hit.line - 1, 0);
    const options = { selection: new vscode.Range(line, 0, line, 0) };
    return item(relative(path), {
      description: inert(store.name),
      detail: inert(hit.text),
      run: () => vscode.commands.executeCommand("vscode.open", store.uri(path), options),
    });
  });
}

async function installModel(store: Store): Promise<void> {
  await store.run(["model", "install"], { doing: "Downloading the model" });
  store.refresh();
  void tell("The model is installed. Search now goes by meaning too.");
}

async function itemsFor(stores: Stores, words: string): Promise<Item[]> {
  const ready = stores.all.filter((it) => it.isAvailable && !it.isHung);
  // A project ranks the personal memories together with its own.
  const asked = ready.filter(
    (it) => !it.isPersonal || !ready.some(({ status }) => status.personal),
  );
  const failed = (store: Store, error: unknown): Item[] => [
    item(`${store.name}: ${cause(messageOf(error))}`, { run: () => complain(error) }),
  ];
  const lists = await Promise.all(
    asked.map((it) => (words ? hitsOf(stores, it, words).catch((why) => failed(it, why)) : [])),
  );
  // Scores of two projects do not compare, so their lists take turns.
  const ranked = lists.flatMap((list) => [...list.entries()]).sort(([a], [b]) => a - b);
  const items = [
    ...new Map(ranked.map(([, it]) => [`${it.description} ${it.label}`, it])).values(),
  ];
  if (words && asked.length && !items.length) items.push(item("No memory matches."));
  for (const store of stores.all.filter((it) => it.caveat && !ready.includes(it))) {
    const run = (): unknown => vscode.commands.executeCommand("memmount.start", store.top);
    items.push(item(store.caveat ?? "", { description: "It is not searched", run }));
  }
  if (!stores.all.some((it) => it.isSetUp)) items.push(item("No memory is set up yet."));
  const lacking = asked.find(({ status }) => status.search_lacks_model);
  if (words && lacking) {
    const description = "Downloads a model of 23 MB. No text of yours leaves the machine";
    const run = (): unknown => installModel(lacking).catch(complain);
    items.push(item("Search by meaning too", { description, run }));
  }
  return items;
}

export function search(stores: Stores): void {
  const pick = vscode.window.createQuickPick<Item>();
  // The program has ranked them.
  Object.assign(pick, { sortByLabel: false });
  pick.placeholder = "Search the memories with words or a question";
  /** Whose results are listed, and whether Enter waits for newer ones. */
  let [listed, isAccepted] = ["", false];
  const choose = (chosen: Item | undefined): void => {
    if (!chosen?.run) return;
    pick.hide();
    void chosen.run();
  };
  const searching = new Throttle(120, async () => {
    const words = pick.value;
    pick.items = await itemsFor(stores, words.trim());
    [listed, pick.busy] = [words, words !== pick.value];
    if (isAccepted && !pick.busy) choose(pick.items[0]);
  });
  pick.onDidChangeValue(() => {
    [pick.busy, isAccepted] = [true, false];
    searching.schedule();
  });
  pick.onDidAccept(() => {
    isAccepted = listed !== pick.value;
    if (!isAccepted) choose(pick.selectedItems[0]);
  });
  pick.onDidHide(() => {
    searching.dispose();
    pick.dispose();
  });
  pick.show();
  searching.schedule();
}
