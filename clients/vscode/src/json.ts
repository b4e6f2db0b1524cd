/** What the commands print with `--json`, as far as the extension reads it. */

export interface Status {
  running: boolean;
  /** It has stopped by itself, so what was listed still stands. */
  idle?: boolean;
  workspace: string;
  backend: string | null;
  mountpoint: string | null;
  personal: string | null;
  mirror: { path: string; problem: string | null } | null;
  remote: { problem: string | null } | null;
  warnings: string[];
}

export interface Memory {
  path: string;
  size: number;
  modified: string;
  accessed: string;
  pinned: boolean;
}

export interface Operation {
  time: string;
  command: string;
  path: string;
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
  action: string;
}

export interface Pending {
  path: string;
  status: "new" | "changed" | "deleted";
  actors: string[];
}

export interface Finding {
  path: string;
  kind: string;
  detail: string;
  line?: number;
}

export interface Hit {
  path: string;
  line: number;
  text: string;
}

export interface Outcome {
  summary: string;
  change: number | null;
}

/** Why `start --json` has failed. */
export type StartError = "locked" | "plaintext_mirror" | "other";
