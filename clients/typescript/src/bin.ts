#!/usr/bin/env node
/** The command `memmount` of the npm package. It runs the program, and ends as that does. */

import { spawn } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { ownProgram } from "./program.js";

/** Where no package has the program, this command must not hide one that was built here. */
function otherProgram(): string | undefined {
  const paths = (process.env.PATH ?? "").split(delimiter).map((it) => join(it, "memmount"));
  const isThis = (path: string): boolean => realpathSync(path) === fileURLToPath(import.meta.url);
  return paths.find((path) => existsSync(path) && !isThis(path));
}

const program = ownProgram() ?? otherProgram();
if (!program) {
  const platform = `${process.platform} on ${process.arch}`;
  console.error(`memmount: npm has installed no program for ${platform}; build one with cargo.`);
  process.exit(1);
}
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => child.kill(signal));
}
child.on("exit", (code) => process.exit(code ?? 1));
