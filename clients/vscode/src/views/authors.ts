/** Who wrote each line of an open memory, at the line's end. */

import * as vscode from "vscode";
import { when, who } from "../format";
import type { BlamedLine } from "../json";
import { SCHEME } from "../store";
import type { Stores } from "../stores";
import { Throttle } from "../throttle";

/** More would slow the editor down. */
const MAX_LINES = 5000;

function decoration({ line, actor, host, time }: BlamedLine): vscode.DecorationOptions {
  const contentText = actor && time ? `${who({ actor, host })}, ${when(time)}` : "long ago";
  const end = new vscode.Position(line - 1, Number.MAX_SAFE_INTEGER);
  return { range: new vscode.Range(end, end), renderOptions: { after: { contentText } } };
}

export function authors(stores: Stores): vscode.Disposable[] {
  const style = vscode.window.createTextEditorDecorationType({
    after: { color: new vscode.ThemeColor("editorCodeLens.foreground"), margin: "0 0 0 3em" },
  });
  /** The version of its text that each editor has the authors of. */
  let known = new WeakMap<vscode.TextEditor, number>();
  const annotate = async (editor: vscode.TextEditor): Promise<void> => {
    const { document } = editor;
    const target = document.uri.scheme === SCHEME ? stores.targetOf(document.uri) : undefined;
    if (!target || known.get(editor) === document.version) return;
    const { version, isDirty, lineCount } = document;
    const isWanted = vscode.workspace.getConfiguration("memmount").get("showAuthors");
    // Until it is saved, the store does not know the lines.
    const lines =
      isWanted && !isDirty && lineCount <= MAX_LINES
        ? await target.store.json<BlamedLine[]>(["blame", "--", target.path]).catch(() => [])
        : [];
    if (document.version !== version) return;
    const isShown = ({ line, text }: BlamedLine): boolean =>
      !!text.trim() && line <= lineCount && document.lineAt(line - 1).text.trim() === text.trim();
    editor.setDecorations(style, lines.filter(isShown).map(decoration));
    if (!isDirty) known.set(editor, version);
  };
  const annotating = new Throttle(200, async () => {
    await Promise.all(vscode.window.visibleTextEditors.map(annotate));
  });
  const anew = (): void => {
    known = new WeakMap();
    annotating.schedule();
  };
  return [
    style,
    annotating,
    // To ask one that has stopped by itself would start it again.
    stores.onState(() => stores.all.some(({ status }) => status.idle) || anew()),
    vscode.workspace.onDidChangeConfiguration(
      (it) => it.affectsConfiguration("memmount") && anew(),
    ),
    vscode.window.onDidChangeVisibleTextEditors(() => annotating.schedule()),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (document.uri.scheme === SCHEME) annotating.schedule();
    }),
  ];
}
