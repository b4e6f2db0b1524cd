/** Texts that can only be read: old versions, the sides of a review, and the brief. */

import * as vscode from "vscode";
import type { Target } from "./store";

const SCHEME = "memmount-text";

export class Snapshots implements vscode.TextDocumentContentProvider {
  readonly #texts = new Map<string, string>();
  #count = 0;

  register(): vscode.Disposable[] {
    return [
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.#texts.delete(uri.toString())),
    ];
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    const text = this.#texts.get(uri.toString());
    // An empty text would read as "nothing has changed".
    if (text === undefined) throw new Error("This view has expired. Open it from the side bar.");
    return text;
  }

  uri({ store, path }: Target, text: string): vscode.Uri {
    const uri = store.uri(path).with({ scheme: SCHEME, query: `${Date.now()}-${this.#count++}` });
    this.#texts.set(uri.toString(), text);
    return uri;
  }

  async showDiff(target: Target, before: string, after: string, title: string): Promise<void> {
    const sides = [this.uri(target, before), this.uri(target, after)];
    await vscode.commands.executeCommand("vscode.diff", ...sides, title);
  }
}
