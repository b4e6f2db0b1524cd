/** Messages and questions. Each makes its text inert, since an agent may have written some of it. */

import * as vscode from "vscode";
import { inert } from "./format";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function tell(text: string, ...buttons: string[]): Thenable<string | undefined> {
  return vscode.window.showInformationMessage(inert(text), ...buttons);
}

export function complain(error: unknown): void {
  void vscode.window.showErrorMessage(inert(`memmount: ${messageOf(error)}`));
}

export async function confirm(question: string, detail: string, button: string): Promise<boolean> {
  const options = { modal: true, detail: inert(detail) };
  return (await vscode.window.showWarningMessage(inert(question), options, button)) === button;
}

export function withProgress<T>(title: string, work: () => Promise<T>): Thenable<T> {
  const location = vscode.ProgressLocation.Notification;
  return vscode.window.withProgress({ location, title }, work);
}
