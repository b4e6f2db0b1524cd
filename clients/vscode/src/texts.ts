/** Texts that can only be read: old versions, the sides of a review, and the brief. */

import * as vscode from "vscode";
import { openTabs } from "./buffers";
import { messageOf } from "./dialogs";
import { cause, inert, ROOT, relative } from "./format";
import type { PendingTexts } from "./json";
import type { Store, Target } from "./store";
import type { Stores } from "./stores";

const SCHEME = "memmount-text";

/** Which text of a memory. A number is that of a change. */
type Side = "accepted" | "current" | "brief" | "nothing" | number;

function uriOf({ store, path }: Target, side: Side): vscode.Uri {
  return store.uri(path).with({ scheme: SCHEME, query: String(side) });
}

export function briefUri(store: Store): vscode.Uri {
  return uriOf({ store, path: `${ROOT}/What agents see.txt` }, "brief");
}

export function diff(target: Target, sides: [Side, Side], remark: string): vscode.Command {
  const title = `${relative(target.path)} of ${target.store.name} (${remark})`;
  const uris = sides.map((side) => uriOf(target, side));
  return { command: "vscode.diff", title: "Open", arguments: [...uris, inert(title)] };
}

/** The memory's current side, if `tab` is the diff of a review. */
function reviewedIn({ input }: vscode.Tab): vscode.Uri | undefined {
  const uri = input instanceof vscode.TabInputTextDiff ? input.modified : undefined;
  return uri?.scheme === SCHEME && uri.query === "current" ? uri : undefined;
}

export class Texts implements vscode.TextDocumentContentProvider {
  readonly #changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.#changes.event;
  /** Both sides of a review come from one answer. By the URI of the current side. */
  readonly #reviews = new Map<string, { texts: Promise<PendingTexts>; asked?: string }>();
  readonly #shown = new Map<string, string>();

  constructor(readonly stores: Stores) {}

  register(): vscode.Disposable[] {
    return [
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.#reviews.delete(uri.toString())),
      vscode.window.onDidChangeVisibleTextEditors(() => this.#follow()),
      this.stores.on(["memories"], () => this.#follow()),
    ];
  }

  /** The version that the memory's diff has last shown. A verdict is on this. */
  shownVersion(target: Target): string | undefined {
    return this.#shown.get(uriOf(target, "current").toString());
  }

  /** A diff in the background keeps what was seen in it, until it is looked at again. */
  #follow(): void {
    for (const key of this.#shown.keys()) {
      const target = this.stores.targetOf(vscode.Uri.parse(key));
      const waits = target?.store.pending.some(({ path }) => path === target.path);
      if (!waits && !target?.store.caveat)
        for (const it of [this.#shown, this.#reviews]) it.delete(key);
    }
    for (const tab of openTabs()) {
      const [uri, { input }] = [reviewedIn(tab), tab];
      if (input instanceof vscode.TabInputText && input.uri.query === "brief" && tab.isActive) {
        if (this.stores.targetOf(input.uri)?.store.status.running) this.#changes.fire(input.uri);
      }
      const target = this.stores.targetOf(uri);
      if (!uri || !target || target.store.caveat) continue;
      const pending = target.store.pending.find(({ path }) => path === target.path);
      if (!pending) {
        void vscode.window.tabGroups.close(tab, true);
      } else if (tab.isActive && this.#reviews.get(`${uri}`)?.asked !== pending.version) {
        this.#reviews.delete(`${uri}`);
        for (const side of ["accepted", "current"] as const)
          this.#changes.fire(uriOf(target, side));
      }
    }
  }

  #review(target: Target): Promise<PendingTexts> {
    const [{ store, path }, key] = [target, uriOf(target, "current").toString()];
    const review = this.#reviews.get(key) ?? {
      texts: store.json<PendingTexts>(["review", "show", "--", path]),
      asked: store.pending.find((it) => it.path === path)?.version,
    };
    this.#reviews.set(key, review);
    review.texts.catch(() => this.#reviews.delete(key));
    return review.texts;
  }

  async #text(uri: vscode.Uri): Promise<string> {
    await this.stores.ready;
    const [target, side] = [this.stores.targetOf(uri), uri.query];
    if (!target) throw new Error("its store is not open in this window");
    if (side === "nothing") return "";
    if (side === "accepted" || side === "current") {
      const texts = await this.#review(target);
      this.#shown.set(uri.toString(), texts.version);
      return texts[side] ?? "";
    }
    const args = side === "brief" ? ["brief"] : ["show", "--at", side, "--", target.path];
    return (await target.store.runPassively(args)).stdout.toString();
  }

  provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    return this.#text(uri).catch((error) => {
      throw new Error(inert(this.stores.targetOf(uri)?.store.caveat ?? cause(messageOf(error))));
    });
  }
}
