#!/usr/bin/env node
/** The command `memmount` of the npm package. It runs the program, and ends as that does. */

import { spawn } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { ownProgram } from "./program.js";

/** The programs on the PATH that were tried. Each may be another install of this command. */
const PASSED_ON = "MEMMOUNT_NPM_PASSED_ON";

/** Where no package has the program, this command must not hide one that was built here. */
function otherProgram(): string | undefined {
  const paths = (process.env.PATH ?? "").split(delimiter).map((it) => join(it, "memmount"));
  const isThis = (path: string): boolean => realpathSync(path) === fileURLToPath(import.meta.url);
  const tried = process.env[PASSED_ON]?.split(delimiter) ?? [];
  const found = paths.find((path) => existsSync(path) && !isThis(path) && !tried.includes(path));
  if (found) process.env[PASSED_ON] = [...tried, found].join(delimiter);
  return found;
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
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
