/** What the views share: a row is its own tree item, and knows its children. */

import * as vscode from "vscode";
import type { Store, Target } from "../store";

export interface Row extends vscode.TreeItem, Target {
  children?: () => Row[];
  /** A tooltip that takes a question to the daemon. */
  describe?: () => Promise<string>;
}

/** The editor slows down with more rows than this under one parent. */
const PAGE = 500;

export function click(command: string, argument: object): vscode.Command {
  return { command: `memmount.${command}`, title: "Open", arguments: [argument] };
}

export class PagedTree implements vscode.TreeDataProvider<Row> {
  readonly #changes = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.#changes.event;
  readonly view: vscode.TreeView<Row>;
  /** By the id of the parent. */
  readonly #limits = new Map<string | undefined, number>();

  constructor(
    id: string,
    readonly top: () => Row[] | Promise<Row[]>,
  ) {
    this.view = vscode.window.createTreeView(`memmount.${id}`, { treeDataProvider: this });
  }

  refresh(): void {
    this.#changes.fire();
  }

  getTreeItem(row: Row): vscode.TreeItem {
    return row;
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    const rows = parent ? (parent.children?.() ?? []) : await this.top();
    const limit = this.#limits.get(parent?.id) ?? PAGE;
    const store: Store | undefined = rows[limit]?.store;
    if (!store) return rows;
    const showMore = (): void => {
      this.#limits.set(parent?.id, 2 * limit);
      this.refresh();
    };
    const label = `Show more (${rows.length - limit} left)`;
    return [
      ...rows.slice(0, limit),
      { store, path: "", label, command: click("more", { showMore }) },
    ];
  }

  async resolveTreeItem(item: vscode.TreeItem, row: Row): Promise<vscode.TreeItem> {
    return { ...item, tooltip: await row.describe?.() };
  }

  dispose(): void {
    this.view.dispose();
  }
}
