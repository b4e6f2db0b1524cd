/** What `scripts/try-vscode` runs. */

import { Editor, sample } from "./editor.mjs";

const editor = new Editor();
const stopped = new Promise((stop) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
});
try {
  const project = sample(editor);
  await editor.start();
  console.log(`${editor.url}?folder=${project}`);
  console.error("Open that, and click the memmount icon in the side bar. Ctrl-C stops it.");
  await stopped;
} finally {
  await editor.stop();
}
