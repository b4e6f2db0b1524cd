/** The memories that are open in the editor. */

import * as vscode from "vscode";
import { isWithin } from "./format";
import { SCHEME, type Target } from "./store";

function isAt(uri: vscode.Uri, { store, path }: Target): boolean {
  return uri.scheme === SCHEME && uri.authority === store.id && isWithin(store.pathOf(uri), path);
}

export function documentsWithin(target: Target): vscode.TextDocument[] {
  return vscode.workspace.textDocuments.filter(({ uri }) => isAt(uri, target));
}

export function openTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

export async function saveWithin(target: Target): Promise<boolean> {
  const edited = documentsWithin(target).filter((it) => it.isDirty);
  return (await Promise.all(edited.map((it) => it.save()))).every(Boolean);
}

/** Puts the new names in the tabs of the old. One with edits stays, and its next save follows. */
export async function followMove(from: Target, to: string): Promise<boolean> {
  let hasMoved = false;
  for (const tab of openTabs()) {
    const { input, group } = tab;
    if (!(input instanceof vscode.TabInputText) || !isAt(input.uri, from) || tab.isDirty) continue;
    const old = vscode.window.visibleTextEditors.find(
      (it) => it.document.uri.path === input.uri.path,
    );
    const uri = from.store.uri(to + from.store.pathOf(input.uri).slice(from.path.length));
    await vscode.commands.executeCommand("vscode.open", uri, {
      viewColumn: group.viewColumn,
      selection: old?.selection,
      preview: false,
      preserveFocus: !(tab.isActive && group.isActive),
      background: !tab.isActive,
    });
    const isOld = (it: vscode.Tab): boolean =>
      it.input instanceof vscode.TabInputText && `${it.input.uri}` === `${input.uri}`;
    await vscode.window.tabGroups.close(
      openTabs().filter(
        (it) => isOld(it) && !it.isDirty && it.group.viewColumn === group.viewColumn,
      ),
    );
    hasMoved = true;
  }
  return hasMoved;
}
