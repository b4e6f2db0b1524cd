/** Giving the editor's own agent the memory tool, unless its settings do that already. */

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import { leftovers } from "./commands/adoption";
import type { Store } from "./store";
import type { Stores } from "./stores";

const PROJECT_FILE = ".vscode/mcp.json";

async function hasServer(file: string): Promise<boolean> {
  const text = await readFile(file, "utf8").catch(() => "");
  return /^(?!\s*\/\/).*"memmount"\s*:\s*\{/m.test(text);
}

export function mcpServers(context: vscode.ExtensionContext, stores: Stores): vscode.Disposable[] {
  // Forks and older editors lack this API. `memmount connect` serves those.
  if (!vscode.lm?.registerMcpServerDefinitionProvider) return [];
  const userFolder = vscode.Uri.file(join(context.globalStorageUri.fsPath, "../.."));
  const isConfigured = async (store: Store): Promise<boolean> => {
    const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
    // With several stores, a folder's settings speak only for its own.
    const own = folders.filter(
      (it) => stores.projects.length === 1 || `${it}/`.startsWith(`${store.root}/`),
    );
    const files = [join(userFolder.fsPath, "mcp.json"), ...own.map((it) => join(it, PROJECT_FILE))];
    const inSettings = vscode.workspace.getConfiguration("mcp").get("servers.memmount");
    return Boolean(inSettings) || (await Promise.all(files.map(hasServer))).includes(true);
  };
  const definition = (store: Store): vscode.McpStdioServerDefinition => {
    const label = stores.projects.length === 1 ? "memmount" : `memmount (${store.name})`;
    const { version } = context.extension.packageJSON;
    return new vscode.McpStdioServerDefinition(
      label,
      store.program.path,
      ["-C", store.root, "mcp"],
      {},
      version,
    );
  };
  const changes = new vscode.EventEmitter<void>();
  const patterns = [`**/${PROJECT_FILE}`, new vscode.RelativePattern(userFolder, "mcp.json")];
  const watchers = patterns.map((pattern) => vscode.workspace.createFileSystemWatcher(pattern));
  for (const { onDidCreate, onDidChange, onDidDelete } of watchers) {
    for (const listen of [onDidCreate, onDidChange, onDidDelete]) listen(() => changes.fire());
  }
  const provider = vscode.lm.registerMcpServerDefinitionProvider("memmount", {
    onDidChangeMcpServerDefinitions: changes.event,
    async provideMcpServerDefinitions(): Promise<vscode.McpServerDefinition[]> {
      await stores.ready;
      // There, a first call would start an empty store beside the memories that wait to be adopted.
      const projects = stores.projects.filter((it) => it.isSetUp || !leftovers(it)?.notes);
      const configured = await Promise.all(projects.map(isConfigured));
      return projects.filter((_, index) => !configured[index]).map(definition);
    },
  });
  return [provider, ...watchers, stores.onState(() => changes.fire())];
}
