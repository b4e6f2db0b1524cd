/** What the commands print with `--json`, as far as the extension reads it. */

export interface Status {
  running: boolean;
  /** It has stopped by itself, so what was listed still stands. */
  idle?: boolean;
  workspace: string;
  backend: string | null;
  encrypted: boolean | null;
  mountpoint: string | null;
  personal: string | null;
  mirror: { path: string; problem: string | null; warnings: string[] } | null;
  search_lacks_model: boolean;
  remote: { problem: string | null } | null;
  warnings: string[];
}

export interface Memory {
  path: string;
  size: number;
  modified: string;
  accessed: string;
  pinned: boolean;
  author: string | null;
  folder?: true;
}

export interface Operation {
  time: string;
  command: string;
  path: string;
  from?: string;
  /** How many more paths it changed. */
  others: number;
  ok: boolean;
  actor: string;
  host?: string;
  change?: number;
  error?: string;
}

export interface Version {
  change: number;
  time: string;
  actor: string;
  host?: string;
  via: string;
  action: string;
  command: string;
  path: string;
  paths: number;
  from?: string;
}

export interface BlamedLine {
  line: number;
  text: string;
  actor: string | null;
  host?: string;
  time: string | null;
}

export interface Pending {
  path: string;
  status: "new" | "changed" | "deleted";
  actors: string[];
  changed: string;
  priority: number;
  pinned: boolean;
  rule: boolean;
  rejected_before: boolean;
  /** It also has changes that the filter leaves out. */
  mixed: boolean;
  /** Names both of its texts, for a verdict. */
  version: string;
}

export interface PendingTexts extends Pending {
  accepted: string | null;
  current: string | null;
}

export interface Finding {
  path: string;
  kind: string;
  detail: string;
  line?: number;
  new_path?: string;
}

export interface Hit {
  path: string;
  line: number;
  text: string;
}

export interface Outcome {
  summary: string;
  change: number | null;
  conflict?: true;
  moved_to?: string;
}

/** Why `start --json` has failed. */
export type StartError = "locked" | "plaintext_mirror" | "other";
