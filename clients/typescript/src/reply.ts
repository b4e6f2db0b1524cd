/** The daemon's answer. If `is_error` is set, nothing was changed. */
export interface Reply {
  content: string;
  is_error: boolean;
  /** The file's hash, when the reply is about one file. */
  sha256?: string;
  /** The pinned paths, in the reply to `pins`. */
  pins?: string[];
  /** Best first, in the reply to `search`. */
  hits?: Hit[];
}

/** One file that `search` found. */
export interface Hit {
  path: string;
  line: number;
  text: string;
  score: number;
}
