import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { create, project } from "./editor.mjs";
import { FILES, scenario } from "./scenario.mjs";
import { until } from "./window.mjs";

const VIEWS = ["Review", "History", "Activity Log"];

scenario(
  "Problems follows the project's files, and corrects a renamed path",
  (editor) => {
    const folder = editor.folder("app", { "src/auth.ts": "export const a = 1;\n" });
    editor.run(folder, "sh", [
      "-c",
      "git init -q; git add .; git -c user.name=me -c user.email=me commit -qm a",
    ]);
    project(editor, "app", { "a.md": "# Auth\n\nSessions are checked in src/auth.ts.\n" });
    editor.memmount(folder, "tidy");
    return { folder };
  },
  async ({ editor, window, page, folder, text }) => {
    const git = (...args) => editor.run(folder, "git", args);
    const problem = page.locator(".markers-panel .monaco-list-row", {
      hasText: "names src/auth.ts",
    });
    await window.showSideBar();
    await window.row(FILES, "a.md").waitFor();
    await window.command("View: Focus Problems");
    fs.rmSync(join(folder, "src/auth.ts"));
    await problem.getByText("Ln 3").waitFor();
    git("checkout", "src/auth.ts");
    await problem.waitFor({ state: "detached" });
    git("mv", "src/auth.ts", "src/login.ts");
    await problem.getByText("is now src/login.ts").dblclick();
    await window.typeAfter("Sessions are", "");
    await page.locator(".editor-instance .lightBulbWidget").click();
    await page.locator(".action-widget").getByText("Correct the path to src/login.ts").waitFor();
    await page.keyboard.press("Enter");
    await window.line("src/login.ts").waitFor();
    assert.match(text("a.md"), /in src\/login\.ts\.\n$/);
  },
);

scenario(
  "every view says that the daemon hangs, or has stopped",
  (editor) => {
    const folder = project(editor, "app");
    editor.agent(folder, "codex", create("a.md", "text\n"));
    return { folder };
  },
  async ({ window, page, memmount, text }) => {
    const { pid } = JSON.parse(memmount("status", "--json"));
    await window.showSideBar();
    await window.row(FILES, "a.md").dblclick();
    await window.typeAfter("text", " and more");
    process.kill(pid, "SIGSTOP");
    try {
      await page.keyboard.press("Control+s");
      await window.toast("The store of app does not answer yet").waitFor();
      for (const title of [FILES, ...VIEWS]) {
        await window.pane(title).getByText("app does not answer").waitFor();
      }
    } finally {
      process.kill(pid, "SIGCONT");
    }
    await until("it is saved", () => text("a.md") === "text and more\n");
    await window.pane("Review").getByText("does not answer").waitFor({ state: "hidden" });

    memmount("unmount");
    for (const title of VIEWS) await window.pane(title).getByText("app is stopped.").waitFor();
    assert.ok(!(await window.pane("Review").getByText("Nothing waits").isVisible()));
    await window.command("memmount: Search Memories");
    await window.choose("app is stopped.");
    await window.row("Review", "a.md").waitFor();
  },
);

scenario(
  "rows tell the whole of a change, and messages suit the editor",
  (editor) => {
    const folder = project(editor, "app", { "d/pinned.md": "x", "empty/gone.md": "x" });
    editor.memmount(folder, "pin", "d/pinned.md");
    editor.memmount(folder, "rm", "empty/gone.md");
    editor.agent(folder, "codex", create("a.md", "x"), create("b.md", "y"));
    return { folder };
  },
  async ({ editor, window, page, folder, memmount }) => {
    await window.showSideBar();
    await window.row(FILES, "empty").waitFor();
    await window.row(FILES, "a.md").click();
    await page.keyboard.press("F2");
    await window.answer("Rename in app", "b.md");
    await window.toast("already exists").waitFor();
    await window.row(FILES, "a.md").click();
    await page.keyboard.press("F2");
    await window.answer("Rename in app", "c.md");
    await window.row("Activity Log", "rename a.md → c.md").waitFor();

    await window.row(FILES, /^d$/).click();
    await page.keyboard.press("Delete");
    await page.locator(".monaco-dialog-box", { hasText: "d/pinned.md" }).waitFor();
    await window.button("Cancel").click();
    assert.match(memmount("ls"), /pinned/);

    memmount("clear", "--yes");
    await window.row("Activity Log", /clear \S+ and 3 more/).waitFor();
    await window.command("memmount: Undo a Change");
    await window.choose("and 3 more");
    await window.row(FILES, /c\.md.*codex/).waitFor();

    assert.throws(() =>
      editor.agent(folder, "codex", { command: "view", path: "/memories/no.md" }),
    );
    await window.row("Activity Log", /^not found: view no\.md/).click();
    await window.button("OK").click();

    editor.agent(folder, "codex", create("large.md", "Some words.\n".repeat(4000)));
    await window.command("memmount: Sync Now");
    await window.button("Choose the Mirror").click();
    await window.answer("The mirror file", "AGENTS.md");
    await page.locator(".statusbar").getByText("Warning (app)").click();
    await page.locator(".monaco-dialog-box", { hasText: "The mirror: it has 47" }).waitFor();
    const said = await page.locator(".monaco-dialog-box, .notification-list-item").allInnerTexts();
    assert.doesNotMatch(said.join(), /`memmount|--[a-z]/);
  },
);
