import assert from "node:assert/strict";
import { create, project, replace } from "./editor.mjs";
import { scenario } from "./scenario.mjs";
import { until } from "./window.mjs";

const NAMES = Array.from({ length: 12 }, (_, number) => `n${number + 10}.md`);

scenario(
  "no click is lost while an agent reads, and a filter with a selection decides many",
  (editor) => {
    const folder = project(editor, "app", { "rule.md": "mine\n", "edited.md": "mine\n" });
    editor.memmount(folder, "pin", "rule.md");
    editor.agent(folder, "codex", create("rule.md", "theirs\n"), create("edited.md", "theirs\n"));
    editor.agent(
      folder,
      "gemini-cli",
      ...Array.from({ length: 170 }, (_, it) => create(`g${it}.md`, "x")),
    );
    editor.agent(folder, "codex", ...NAMES.map((name) => create(name, "x")));
    return { folder };
  },
  async ({ editor, window, page, folder, memmount }) => {
    const waiting = () => JSON.parse(memmount("review", "--json")).length;
    editor.keepBusy(folder, () => ({ command: "view", path: "/memories/rule.md" }));
    await window.showSideBar();
    for (const title of ["Memory Files", "History", "Activity Log"]) {
      await window.pane(title).locator(".pane-header .title").click();
    }
    await page.locator(".activitybar .badge-content", { hasText: "184" }).waitFor();
    await window.row("Review", "n21.md").waitFor();
    const first = (await window.rows("Review")).slice(0, 3).map((it) => /\w+\.md/.exec(it)[0]);
    assert.deepEqual(first, ["rule.md", "edited.md", "n21.md"]);

    for (const name of NAMES) await window.act(window.row("Review", name), "Accept");
    await until("all 12 are accepted", () => waiting() === 172);
    await window.row("Review", "n10.md").waitFor({ state: "detached" });
    await window.row("Review", "edited.md").hover();
    await window.row("Review", "edited.md").locator('[aria-label="Accept and Pin"]').dblclick();
    await window.row("Review", "edited.md").waitFor({ state: "detached" });
    assert.equal(waiting(), 171);
    assert.match(memmount("ls"), /edited\.md .* pinned/);
    assert.equal(await page.locator(".notification-list-item .codicon-error").count(), 0);

    await window.command("memmount: Filter the Review");
    await window.choose("By gemini-cli");
    await window.pane("Review").getByText("170 of 171, by gemini-cli").waitFor();
    await window.row("Review", "rule.md").waitFor({ state: "detached" });
    await window.row("Review", "g169.md").click({ modifiers: ["Control"] });
    await page.keyboard.press("Control+a");
    await window.act(window.row("Review", "g169.md"), "Reject");
    await window.toast("Rejected the changes to 170 memories").waitFor();
    await window.pane("Review").getByText("Nothing by gemini-cli waits.").waitFor();
    assert.equal(waiting(), 1);
  },
);

scenario(
  "an open diff follows, and a verdict covers only what it has shown",
  (editor) => {
    const folder = project(editor, "app", { "a.md": "first\n", "other.md": "elsewhere\n" });
    editor.agent(folder, "codex", create("a.md", "first\nseen\n"));
    return { folder };
  },
  async ({ editor, window, page, folder, memmount, text }) => {
    await window.showSideBar();
    await window.row("Review", "a.md").dblclick();
    await window.line("seen").waitFor();
    editor.agent(folder, "codex", replace("a.md", "seen", "seen\nfollowed"));
    await window.line("followed").waitFor();

    await window.row("Memory Files", "other.md").dblclick();
    await window.line("elsewhere").waitFor();
    editor.agent(folder, "gemini-cli", replace("a.md", "followed", "followed\nunseen"));
    await window.row("Review", "gemini-cli").waitFor();
    for (const _ of [1, 2]) {
      await window.command("Notifications: Clear All Notifications");
      await window.act(window.row("Review", "a.md"), "Reject");
      await window.toast("Later changes to a.md still wait").waitFor();
      assert.equal(text("a.md"), "first\nunseen\n");
    }
    const tab = page.locator(".tab", { hasText: "a.md of app" });
    await tab.click();
    await window.line("unseen").waitFor();
    await page.locator('.editor-actions [aria-label="Reject"]').click();
    await tab.waitFor({ state: "detached" });
    assert.equal(text("a.md"), "first\n");

    memmount("restore", "a.md");
    await window.row("Memory Files", "a.md").click();
    for (const label of ["restore by me", "reject by me"])
      await window.row("History", label).waitFor();
  },
);
