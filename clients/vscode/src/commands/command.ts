import * as vscode from "vscode";
import { complain } from "../dialogs";

/** The editor's own message for a failed command would make links of an agent's text. */
export function command<T extends unknown[]>(
  name: string,
  run: (...given: T) => unknown,
): vscode.Disposable {
  return vscode.commands.registerCommand(`memmount.${name}`, async (...given: T) => {
    try {
      await run(...given);
    } catch (error) {
      complain(error);
    }
  });
}
