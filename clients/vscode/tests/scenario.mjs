/** One test: a fresh editor, and a window on it. */

import { join } from "node:path";
import { after, before, test } from "node:test";
import { Editor } from "./editor.mjs";
import { launch, Window } from "./window.mjs";

export const FILES = "Memory Files";
export const SHOTS = process.env.MEMMOUNT_SCREENSHOTS;
let browser;

before(async () => {
  browser = await launch();
});
after(() => browser.close());

/** `prepare` gets the editor before it starts, and returns what to open, and its options. */
export function scenario(name, prepare, play) {
  test(name, async () => {
    const editor = new Editor();
    let window;
    try {
      const { folder, query = `folder=${folder}`, ...options } = prepare(editor);
      await editor.start(options);
      window = await Window.open(browser, editor, query);
      const memmount = (...args) => editor.memmount(folder, ...args);
      const text = (name) => memmount("show", name);
      await play({ editor, window, page: window.page, folder, memmount, text });
    } catch (error) {
      if (SHOTS) await window?.page.screenshot({ path: join(SHOTS, `failed ${name}.png`) });
      throw error;
    } finally {
      await window?.page.close();
      await editor.stop();
    }
  });
}
