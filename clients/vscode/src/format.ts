/** Showing paths, sizes, times, and text that agents or the program wrote. */

import { resolve } from "node:path";
import * as vscode from "vscode";

export const ROOT = "/memories";
export const PERSONAL = `${ROOT}/@user`;

export function relative(path: string): string {
  return path.startsWith(`${ROOT}/`) ? path.slice(ROOT.length + 1) : path;
}

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`);
}

/** Whether a name that someone has typed leads into `folder`. No shell expands its tilde. */
export function isInside(folder: string, name: string): boolean {
  return !name.startsWith("~") && isWithin(resolve(folder, name), folder);
}

/** Such as "a.md → b.md", or "a.md and 12 more". */
export function subject(path: string, from: string | undefined, others: number): string {
  const names = [from, path].flatMap((it) => (it ? [relative(it)] : [])).join(" → ");
  return others > 0 ? `${names} and ${others} more` : names;
}

/** A command, a flag or a variable. */
const FOR_A_TERMINAL = /`(memmount|git) |(^|\s)(--[a-z]|-[A-Za-z]\b)|\b[A-Z]+_[A-Z_]+\b/;

/** The program gives a cause, and then advice for a terminal. That is left out here. */
export function cause(message: string): string {
  const [first = "", ...rest] = message.trim().split(/\n+|; |(?<=\.) (?=[A-Z`])/);
  const sentence = (text: string): string =>
    text.replace(/^[a-z](?=[a-z]* )/, (it) => it.toUpperCase()).replace(/\.?$/, ".");
  return [first, ...rest.filter((it) => !FOR_A_TERMINAL.test(it))].map(sentence).join(" ");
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
