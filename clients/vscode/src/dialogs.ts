/** Messages and questions. Each makes its text inert, since an agent may have written some of it. */

import * as vscode from "vscode";
import { cause, inert } from "./format";

/** Most commands end well before this, and need no notice. */
const SLOW = 2000;

let output: vscode.OutputChannel | undefined;

/** A failure, with the button that mends it. */
export class Mendable extends Error {
  constructor(
    message: string,
    readonly button: string,
    readonly mend: () => unknown,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function tell(text: string, ...buttons: string[]): Thenable<string | undefined> {
  return vscode.window.showInformationMessage(inert(text), ...buttons);
}

export function warn(text: string, ...buttons: string[]): Thenable<string | undefined> {
  return vscode.window.showWarningMessage(inert(text), ...buttons);
}

/** Shows all that the program has said, with its advice for a terminal. */
export function showDetails(text: string): void {
  output ??= vscode.window.createOutputChannel("memmount");
  output.replace(`${text}\n`);
  output.show();
}

export function complain(error: unknown): void {
  const mendable = error instanceof Mendable ? error : undefined;
  const buttons = [...(mendable ? [mendable.button] : []), "Details"];
  void vscode.window.showErrorMessage(inert(cause(messageOf(error))), ...buttons).then((it) => {
    if (it === "Details") showDetails(messageOf(error));
    else if (it) mendable?.mend();
  });
}

export async function confirm(question: string, detail: string, button: string): Promise<boolean> {
  const options = { modal: true, detail: inert(detail) };
  return (await vscode.window.showWarningMessage(inert(question), options, button)) === button;
}

export function askSecret(title: string): Thenable<string | undefined> {
  return vscode.window.showInputBox({ title: inert(title), password: true, ignoreFocusOut: true });
}

/** Says `title` for as long as `work` takes, once that is slow. */
export async function noticeIfSlow<T>(title: string, work: Promise<T>): Promise<T> {
  const options = { location: vscode.ProgressLocation.Notification, title: inert(title) };
  const notice = (): unknown => vscode.window.withProgress(options, () => work.catch(() => {}));
  const timer = setTimeout(notice, SLOW);
  return work.finally(() => clearTimeout(timer));
}
