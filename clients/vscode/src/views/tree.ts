/**
 * What the views share: a row is its own tree item, and knows its children.
 *
 * While the editor reads a list anew, it cannot say which row was clicked. So a list is read anew
 * only when its rows come or go, and not while the user works through it.
 */

import * as vscode from "vscode";
import { command } from "../commands/command";
import { inert } from "../format";
import type { Target } from "../store";
import { Throttle } from "../throttle";

export interface Row extends vscode.TreeItem, Target {
  id: string;
  label: string;
  children?: () => Row[];
  /** A tooltip that takes a question to the daemon. */
  describe?: () => Promise<string>;
}

/** The editor slows down with more rows than this under one parent. */
const PAGE = 500;
/** How long the rows stay where they are after a click. */
const HOLD = 800;

export function click(name: string, argument: object): vscode.Command {
  return { command: `memmount.${name}`, title: "Open", arguments: [argument] };
}

function looks(row: Row): string {
  const { label, description, tooltip, contextValue, iconPath, command } = row;
  return JSON.stringify([label, description, tooltip, contextValue, iconPath, command?.command]);
}

export class PagedTree<R extends Row = Row> implements vscode.TreeDataProvider<Row> {
  readonly #changes = new vscode.EventEmitter<Row | undefined>();
  readonly onDidChangeTreeData = this.#changes.event;
  readonly view: vscode.TreeView<Row>;
  /** By the id of the parent: how many rows it may show, and those that the editor has. */
  readonly #limits = new Map<string | undefined, number>();
  readonly #given = new Map<string | undefined, Row[]>();
  readonly #updating = new Throttle(20, () => this.#update(undefined));
  #holds = 0;

  constructor(
    id: string,
    readonly top: () => R[] | Promise<R[]>,
    readonly options: { canSelectMany?: boolean; rowAt?: (uri: vscode.Uri) => R | undefined } = {},
  ) {
    const { canSelectMany } = options;
    this.view = vscode.window.createTreeView(`memmount.${id}`, {
      treeDataProvider: this,
      canSelectMany,
    });
  }

  refresh(): void {
    this.#updating.schedule();
  }

  /** Changes how a row looks, until the list is next brought up to date. */
  amend(row: Row, changes: Partial<Row>): void {
    this.#changes.fire(Object.assign(row, changes));
  }

  async #update(parent: Row | undefined): Promise<void> {
    const given = this.#given.get(parent?.id);
    const fresh = given && (await this.#page(parent));
    if (!given || !fresh || this.#holds) return;
    if (given.length !== fresh.length || given.some(({ id }, index) => id !== fresh[index]?.id)) {
      return this.#changes.fire(parent);
    }
    for (const [index, row] of given.entries()) {
      const before = looks(row);
      if (looks(Object.assign(row, fresh[index])) !== before) this.#changes.fire(row);
      else await this.#update(row);
    }
  }

  /** Registers a command for the clicked row, or for all that are selected with it. */
  rowCommand(name: string, run: (rows: R[]) => unknown): vscode.Disposable {
    return command(name, async (...clicked: Parameters<typeof this.rowsMeant>) => {
      this.#holds++;
      try {
        const rows = await this.rowsMeant(...clicked);
        if (rows.length) await run(rows as R[]);
      } finally {
        setTimeout(() => --this.#holds || this.refresh(), HOLD);
      }
    });
  }

  /** A key means the selection, and a button of an editor its file. */
  async rowsMeant(row?: Row | vscode.Uri | "selection", selected?: unknown): Promise<Row[]> {
    const hasActions = (it: Row | undefined): it is Row => Boolean(it?.contextValue);
    if (row === "selection") return this.view.selection.filter(hasActions);
    if (row instanceof vscode.Uri)
      return Array.of<Row | undefined>(this.options.rowAt?.(row)).filter(hasActions);
    if (row) return (Array.isArray(selected) ? selected : [row]).filter(hasActions);
    const rows = [...this.#given.values()].flat().filter(hasActions);
    const items = rows.map((it) => ({
      label: inert(it.label),
      description: inert(it.store.name),
      it,
    }));
    const placeHolder = "The list changed under your click. Which one did you mean?";
    const picked = await vscode.window.showQuickPick(items, { placeHolder });
    return picked ? [picked.it] : [];
  }

  getTreeItem(row: Row): vscode.TreeItem {
    return row;
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    const rows = await this.#page(parent);
    if (!parent) this.#given.clear();
    this.#given.set(parent?.id, rows);
    return rows;
  }

  async #page(parent: Row | undefined): Promise<Row[]> {
    const all = parent ? (parent.children?.() ?? []) : await this.top();
    const limit = this.#limits.get(parent?.id) ?? PAGE;
    // A copy has the values of a row's getters, which are thus called only for the rows shown.
    const rows = all.slice(0, limit).map((row) => ({ ...row }));
    const store = all[limit]?.store;
    if (!store) return rows;
    const showMore = (): void => {
      this.#limits.set(parent?.id, 2 * limit);
      this.refresh();
    };
    const [id, label] = [`more of ${parent?.id}`, `Show more (${all.length - limit} left)`];
    return [...rows, { store, path: "", id, label, command: click("more", { showMore }) }];
  }

  async resolveTreeItem(item: vscode.TreeItem, row: Row): Promise<vscode.TreeItem> {
    return { ...item, tooltip: await row.describe?.() };
  }

  dispose(): void {
    this.#updating.dispose();
    this.view.dispose();
  }
}
