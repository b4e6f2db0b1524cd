/** A view of memmount's stores. Every rule is the program's: this only runs it and shows its JSON. */

import * as vscode from "vscode";
import { leftovers } from "./commands/adoption";
import { command } from "./commands/command";
import { search } from "./commands/search";
import { settingsCommands } from "./commands/settings";
import { setupCommands } from "./commands/setup";
import { MemoryFiles } from "./files";
import { mcpServers } from "./mcp";
import { Stores } from "./stores";
import { Texts } from "./texts";
import { activityView } from "./views/activity";
import { authors } from "./views/authors";
import { diagnostics } from "./views/diagnostics";
import { historyView } from "./views/history";
import { memoriesView } from "./views/memories";
import { reviewView } from "./views/review";
import { statusBar } from "./views/status-bar";

/** Chooses the welcome page in `package.json`. */
function stateOf(stores: Stores): string {
  if (stores.problem) return "missing";
  if (stores.all.some((store) => store.isSetUp)) return "ready";
  if (stores.projects.length === 0) return stores.failures.length ? "failed" : "empty";
  return stores.projects.some(leftovers) ? "adoptable" : "new";
}

export function activate(context: vscode.ExtensionContext): void {
  const stores = new Stores(context);
  const texts = new Texts(stores);
  void stores.discover();
  context.subscriptions.push(
    stores,
    ...texts.register(),
    ...new MemoryFiles(stores, context.workspaceState).register(),
    ...memoriesView(stores),
    ...reviewView(stores, texts),
    ...historyView(stores),
    ...activityView(stores),
    ...statusBar(stores),
    ...diagnostics(stores),
    ...setupCommands(stores),
    ...authors(stores),
    ...settingsCommands(stores),
    ...mcpServers(context, stores),
    command("search", () => search(stores)),
    stores.onState(() =>
      vscode.commands.executeCommand("setContext", "memmount.state", stateOf(stores)),
    ),
    vscode.workspace.onDidChangeWorkspaceFolders(() => stores.discover()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("memmount.path")) void stores.discover();
    }),
  );
}
