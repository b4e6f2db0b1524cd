import * as vscode from "vscode";
import { complain } from "../dialogs";

/** The editor's own message for a failed command would make links of an agent's text. */
export function command<T>(name: string, run: (argument: T) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(`memmount.${name}`, async (argument: T) => {
    try {
      await run(argument);
    } catch (error) {
      complain(error);
    }
  });
}
