/** Where the `memmount` program is. */

import { createRequire } from "node:module";

/** The one in the package for this platform, if npm has installed that. */
export function ownProgram(): string | undefined {
  try {
    const name = `memmount-${process.platform}-${process.arch}/memmount`;
    return createRequire(import.meta.url).resolve(name);
  } catch {
    return undefined;
  }
}
