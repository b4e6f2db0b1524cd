/** Search as you type, in every store. */

import * as vscode from "vscode";
import { messageOf } from "../dialogs";
import { inert, relative } from "../format";
import type { Hit } from "../json";
import type { Store } from "../store";
import type { Stores } from "../stores";
import { Throttle } from "../throttle";

interface Item extends vscode.QuickPickItem {
  store: Store;
  hit: Hit;
}

async function itemsOf(store: Store, words: string): Promise<Item[]> {
  const hits = await store.listOwn<Hit>(["search", "-n", "20", "--", words]);
  return hits.map((hit) => ({
    store,
    hit,
    label: inert(relative(hit.path)),
    description: inert(store.name),
    detail: inert(hit.text),
    // A match by meaning may have none of the words.
    alwaysShow: true,
  }));
}

export function search(stores: Stores): void {
  const pick = vscode.window.createQuickPick<Item>();
  pick.placeholder = "Search the memories with words or a question";
  const searching = new Throttle(120, async () => {
    const words = pick.value.trim();
    pick.busy = true;
    const found = await Promise.allSettled(
      words ? stores.running.map((it) => itemsOf(it, words)) : [],
    );
    pick.items = found.flatMap((it) => (it.status === "fulfilled" ? it.value : []));
    const failure = found.find((it) => it.status === "rejected");
    pick.title = failure && inert(messageOf(failure.reason));
    pick.busy = false;
  });
  pick.onDidChangeValue(() => searching.schedule());
  pick.onDidAccept(async () => {
    const [item] = pick.selectedItems;
    if (!item) return;
    const line = Math.max(item.hit.line - 1, 0);
    const selection = new vscode.Range(line, 0, line, 0);
    await vscode.commands.executeCommand("vscode.open", item.store.uri(item.hit.path), {
      selection,
    });
    pick.hide();
  });
  pick.onDidHide(() => {
    searching.dispose();
    pick.dispose();
  });
  pick.show();
}
