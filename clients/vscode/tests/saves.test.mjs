import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { project, replace } from "./editor.mjs";
import { FILES, scenario } from "./scenario.mjs";
import { until } from "./window.mjs";

const TEXT = "the first line\nthe second line\nthe third line\n";

scenario(
  "Auto Save keeps up with an agent that edits, and follows its rename",
  (editor) => ({
    folder: project(editor, "app", { "a.md": TEXT }),
    settings: { "files.autoSave": "afterDelay", "files.autoSaveDelay": 150 },
  }),
  async ({ editor, window, page, folder, memmount, text }) => {
    await window.showSideBar();
    await window.row(FILES, "a.md").dblclick();
    await window.typeAfter("the first line", "");
    const stop = editor.keepBusy(folder, (count) => ({
      command: "insert",
      path: "/memories/a.md",
      insert_line: 3,
      insert_text: `added ${count}\n`,
    }));
    const typed = " and what a person types, with pauses";
    for (const word of typed.match(/ \S+/g)) {
      await page.keyboard.type(word, { delay: 40 });
      await until("that word is saved", () => text("a.md").includes(`${word}\n`));
    }
    stop();
    await until("the buffer has all", async () => {
      const [newest] = /added \d+/.exec(text("a.md"));
      return window.line(newest).isVisible();
    });
    const lines = text("a.md").trim().split("\n");
    assert.deepEqual(lines.slice(0, 3), [
      `the first line${typed}`,
      "the second line",
      "the third line",
    ]);
    assert.deepEqual(
      lines.slice(3),
      lines.slice(3).map((_, it, all) => `added ${all.length - 1 - it}`),
    );
    assert.equal(await page.locator(".notification-list-item").count(), 0);

    const move = { command: "rename", old_path: "/memories/a.md", new_path: "/memories/b.md" };
    editor.agent(folder, "codex", move, replace("b.md", "third", "3rd"));
    await window.row(FILES, "b.md").waitFor();
    await window.typeAfter("the second line", "!");
    await window.toast("a.md was renamed to b.md").waitFor();
    await window.line("the 3rd line").waitFor();
    assert.match(text("b.md"), /the second line!\nthe 3rd line/);
    assert.equal(JSON.parse(memmount("ls", "--json")).length, 1);
    assert.equal(await page.locator(".tab").count(), 1);
  },
);

scenario(
  "a save after a revert, a clash, authors, unsaved text in a copy, and two selections",
  (editor) => ({ folder: project(editor, "app", { "a.md": TEXT }) }),
  async ({ editor, window, page, folder, text }) => {
    const agent = async (old, edited) => {
      editor.agent(folder, "codex", replace("a.md", old, edited));
      await window.row("Review", "a.md").waitFor();
    };
    await window.showSideBar();
    await window.row(FILES, "a.md").dblclick();
    await window.typeAfter("the first line", " dropped");
    await agent("third line", "third line, by an agent");
    await window.command("File: Revert File");
    await window.line("by an agent").waitFor();
    const authors = () =>
      page.$$eval(".editor-instance .view-line span", (all) =>
        all
          .map((it) => getComputedStyle(it, "::after").content)
          .filter((it) => it !== "none")
          .join(),
      );
    await until("each line has its author", async () => /me,.*me,.*codex,/.test(await authors()));

    await window.typeAfter("the first line", " is mine");
    await agent("first line", "first line is theirs");
    await window.menu(window.row(FILES, "a.md"), "Save as Markdown");
    await window.answer("", join(folder, "copy.md"));
    await until(
      "it is copied",
      () => fs.existsSync(join(folder, "copy.md")) && fs.statSync(join(folder, "copy.md")).size,
    );
    assert.match(fs.readFileSync(join(folder, "copy.md"), "utf8"), /is mine/);
    await window.typeAfter("is mine", "");
    await page.keyboard.press("Control+s");
    await window.toast("has changed the same lines of a.md of app").waitFor();
    await window.line("is theirs").waitFor();

    await window.typeAfter("the second line", "");
    await page.keyboard.press("Control+Shift+ArrowLeft");
    await page.keyboard.press("Control+d");
    await window.command("memmount: Remember This");
    await window.choose("Personal");
    await window.answer("Add the selection to a memory of Personal", "kept.md");
    await window.toast("Remembered in kept.md of Personal").waitFor();
    assert.equal(text("@user/kept.md"), "line\nline\n");
  },
);
