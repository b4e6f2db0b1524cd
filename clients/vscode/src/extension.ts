/** A view of memmount's stores. Every rule is the program's: this only runs it and shows its JSON. */

import * as vscode from "vscode";
import { command } from "./commands/command";
import { memoryCommands } from "./commands/memories";
import { search } from "./commands/search";
import { settingsCommands } from "./commands/settings";
import { adoptionFlags, setupCommands } from "./commands/setup";
import { Files } from "./files";
import { mcpServers } from "./mcp";
import { Stores } from "./stores";
import { Texts } from "./texts";
import { activityView } from "./views/activity";
import { attention } from "./views/attention";
import { historyView } from "./views/history";
import { memoriesView } from "./views/memories";
import { reviewView } from "./views/review";

/** Chooses the welcome page in `package.json`. */
function stateOf(stores: Stores): string {
  if (stores.problem) return "missing";
  if (stores.all.some((store) => store.isSetUp)) return "ready";
  if (stores.projects.length === 0) return "empty";
  return stores.projects.some(adoptionFlags) ? "adoptable" : "new";
}

export function activate(context: vscode.ExtensionContext): void {
  const [stores, texts] = [new Stores(context), new Texts()];
  void stores.discover();
  context.subscriptions.push(
    stores,
    ...texts.register(),
    ...new Files(stores, context.workspaceState).register(),
    ...memoriesView(stores),
    ...reviewView(stores, texts),
    ...historyView(stores, texts),
    ...activityView(stores),
    ...attention(stores),
    ...setupCommands(stores),
    ...memoryCommands(stores, texts),
    ...settingsCommands(stores),
    ...mcpServers(context, stores),
    command("search", () => search(stores)),
    stores.on([], () =>
      vscode.commands.executeCommand("setContext", "memmount.state", stateOf(stores)),
    ),
    vscode.workspace.onDidChangeWorkspaceFolders(() => stores.discover()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("memmount.path")) void stores.discover();
    }),
  );
}
