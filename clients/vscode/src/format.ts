/** Showing sizes, times and text that agents wrote. */

import * as vscode from "vscode";

export const ROOT = "/memories";

export function relative(path: string): string {
  return path.startsWith(`${ROOT}/`) ? path.slice(ROOT.length + 1) : path;
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const kibibytes = bytes / 1024;
  return kibibytes < 1024 ? `${kibibytes.toFixed(1)} KB` : `${(kibibytes / 1024).toFixed(1)} MB`;
}

const CLOCK = new Intl.DateTimeFormat(vscode.env.language, { timeStyle: "short" });
const CALENDAR = new Intl.DateTimeFormat(vscode.env.language, { dateStyle: "medium" });

/** Not "2 minutes ago", which would need a timer. */
export function when(time: string): string {
  const then = new Date(time);
  return (then.toDateString() === new Date().toDateString() ? CLOCK : CALENDAR).format(then);
}

export function who({ actor, host }: { actor: string; host?: string }): string {
  return host ? `${actor}@${host}` : actor;
}

/** Messages turn `[a](command:b)` into a link, and quick picks turn `$(a)` into an icon. */
export function inert(text: string): string {
  return text.replace(/([\]$]\u200b*)\(/g, "$1\u200b(");
}

/** Reverses `inert`. */
export function original(text: string): string {
  return text.replace(/([\]$]\u200b*)\u200b\(/g, "$1(");
}
