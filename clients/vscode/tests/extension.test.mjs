import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { create, sample } from "./editor.mjs";
import { FILES, SHOTS, scenario } from "./scenario.mjs";
import { until } from "./window.mjs";

scenario(
  "from the first run to search",
  (editor) => ({ folder: editor.folder("app", { "main.c": "Builds need zig\n" }) }),
  async ({ editor, window, page, folder, memmount, text }) => {
    await window.showSideBar();
    await window.button("Set Up This Project").waitFor();
    assert.deepEqual(fs.readdirSync(folder), ["main.c"]);
    await window.button("Set Up This Project").click();
    await page.getByText("The memory is set up").first().waitFor();
    assert.match(fs.readFileSync(join(folder, ".github/hooks/memmount.json"), "utf8"), /hook/);

    editor.agent(folder, "codex", create("deploy.md", "one\r\ntwo"), create("z.md", "last\n"));
    const deploy = window.row(FILES, "deploy.md");
    await deploy.getByText(/8 B · .* · codex/).waitFor();
    await window.row("Activity Log", "create deploy.md").click();

    await window.line("one").click();
    await page.keyboard.press("End");
    await page.keyboard.type(" mine");
    const insert = {
      command: "insert",
      path: "/memories/deploy.md",
      insert_line: 2,
      insert_text: "agent",
    };
    editor.agent(folder, "claude-code", insert);
    await deploy.getByText("claude-code").waitFor();
    await page.keyboard.press("Control+s");
    await window.line("agent").waitFor();
    assert.match(text("deploy.md"), /^one mine\r\ntwo\r\nagent/);

    await window.row("History", "create by codex").click();
    await page.locator(".monaco-diff-editor").waitFor();
    await window.act(window.row("History", "create by codex"), "Restore This Version");
    await until("it is restored", () => text("deploy.md") === "one\r\ntwo");

    await window.act(window.row(FILES, "z.md"), "Pin");
    await until("it is on top", async () => /z\.md/.test(await window.row(FILES, "").innerText()));
    await window.menu(window.row(FILES, "z.md"), "Delete");
    await window.row(FILES, "z.md").waitFor({ state: "detached" });
    await window.toast("Deleted z.md").getByRole("button", { name: "Undo" }).click();
    await window.row(FILES, "z.md").waitFor();

    await page.locator(".activitybar .badge-content", { hasText: "2" }).waitFor();
    await window.row("Review", "z.md").click();
    await window.line("last").waitFor();
    await window.act(window.row("Review", "z.md"), "Accept");
    await window.row("Review", "z.md").waitFor({ state: "detached" });
    await window.act(window.row("Review", "deploy.md"), "Reject");
    await until("nothing waits", () => memmount("review", "--json") === "[]\n");

    await window.command("View: Close All Editors");
    await window.command("memmount: Search Memories");
    await page.getByPlaceholder("Search the memories").fill("the last");
    await window.choose("z.md");
    await window.line("last").waitFor();
    await page.keyboard.press("Control+a");
    await window.command("memmount: Remember This");
    await window.choose("app");
    await window.answer("Add the selection", "notes/kept.md");
    await window.row(FILES, "notes").waitFor();
    assert.equal(text("notes/kept.md"), "last\n");
    await window.command("memmount: Remember This");
    await window.choose("app");
    await window.answer("Add the selection", "notes/kept.md");
    await until("it is there twice", () => text("notes/kept.md") === "last\nlast\n");
    await window.line("last").click();
    await page.keyboard.press("Control+a");
    await page.keyboard.type("unsaved");
    await window.menu(window.row(FILES, "z.md"), "Rename");
    await window.answer("Rename", "y.md");
    await page.locator(".tab", { hasText: "y.md" }).waitFor();
    assert.equal(text("y.md"), "unsaved");
    await window.command("memmount: Show What Agents See");
    await window.line("Your memory").waitFor();

    await window.command("memmount: Clear All Memories");
    await window.button("Delete All").click();
    await window.pane(FILES).getByText("There are no memories yet").waitFor();
    await window.command("memmount: Undo a Change");
    await window.choose("clear ");
    await window.row(FILES, "y.md").waitFor();
    await window.command("memmount: Clear the Activity Log");
    await window.row("Activity Log", "").waitFor({ state: "detached" });
  },
);

scenario(
  "a daemon that stops, a paused mirror, a migration and a locked store",
  (editor) => ({ folder: sample(editor) }),
  async ({ editor, window, page, folder, memmount }) => {
    await window.showSideBar();
    await window.row(FILES, "style.md").waitFor();
    await window.row("Review", "deploy.md").click();
    await window.line("rollback").waitFor();
    for (const colorScheme of SHOTS ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await sleep(2000);
      await page.screenshot({ path: join(SHOTS, `${colorScheme}.png`) });
    }
    await window.command("View: Focus Problems");
    await page.getByText("This memory names src/session.ts, which is gone").waitFor();

    const link = "[run](command:workbench.action.quit) $(bug).md";
    editor.agent(folder, "codex", create(link, "text"));
    await window.row(FILES, "[run]").click();
    await window.line("text").waitFor();
    await window.menu(window.row(FILES, "[run]"), "Delete");
    await window.button("Undo").waitFor();
    assert.equal(await page.locator(".notification-list-item-message a").count(), 0);

    memmount("unmount");
    await window.row(FILES, "Stopped").waitFor();
    assert.throws(() => memmount("status"), /not running/);
    memmount("serve");
    await window.row(FILES, "rules.md").waitFor();

    await window.command("memmount: Choose the Mirror");
    await window.choose("app");
    await window.answer("The mirror file", "AGENTS.md");
    const mirror = join(folder, "AGENTS.md");
    await until("it is mirrored", () => fs.existsSync(mirror));
    const whole = fs.readFileSync(mirror, "utf8");
    fs.writeFileSync(mirror, whole.replace("</memories>", ""));
    await page.locator(".statusbar").getByText("Mirror paused").waitFor();
    fs.writeFileSync(mirror, whole);

    await window.command("memmount: Choose the Backend");
    await window.choose("app");
    await window.choose("nothing readable");
    await window.answer("A new passphrase", "sesame");
    await window.answer("The same again", "sesame");
    await page.getByText("Recovery key").first().waitFor();
    await window.button("OK").click();
    assert.equal(JSON.parse(memmount("status", "--json")).backend, "encrypted");

    memmount("unmount");
    await page.reload();
    await page.locator(".statusbar").getByText("Store locked").click();
    await window.answer("The passphrase", "sesame");
    await window.row(FILES, "rules.md").waitFor();
  },
);

scenario(
  "two folders, adoption, and one MCP server for each",
  (editor) => {
    const settings = JSON.stringify({
      "agentMemory.autoSyncToFile": "AGENTS.md",
      "memmount.path": "/bin/false",
    });
    const folder = editor.folder("old", {
      ".vscode/memory/theirs.md": "kept\n",
      ".vscode/settings.json": settings,
    });
    editor.folder("other");
    const workspace = join(editor.home, "both.code-workspace");
    const both = { folders: [{ path: "old" }, { path: "other" }], settings: JSON.parse(settings) };
    fs.writeFileSync(workspace, JSON.stringify(both));
    return {
      folder,
      query: `workspace=${workspace}`,
      settings: { "chat.disableAIFeatures": false },
    };
  },
  async ({ window, page, folder }) => {
    const servers = async () => {
      await window.command("MCP: List Servers");
      await page.getByPlaceholder("Select an MCP Server").waitFor();
      await sleep(500);
      const labels = await page.locator(".quick-input-list .label-name").allInnerTexts();
      await page.keyboard.press("Escape");
      return labels
        .filter((it) => it.includes("memmount"))
        .sort()
        .join(", ");
    };
    await window.showSideBar();
    await window.button("Adopt Them and Set Up").waitFor();
    await until("one waits to be adopted", async () => (await servers()) === "memmount (other)");
    await window.button("Adopt Them and Set Up").click();
    await window.choose("old");
    await window.row(FILES, "theirs.md").waitFor();
    await window.row(FILES, "Set up this project").waitFor();
    assert.match(fs.readFileSync(join(folder, "AGENTS.md"), "utf8"), /kept/);
    await until(
      "none is there twice",
      async () => (await servers()) === "memmount, memmount (other)",
    );
  },
);

scenario(
  "the button leaves a source folder alone",
  (editor) => ({ folder: editor.folder("app", { "memories/app.py": "code\n" }) }),
  async ({ window, page, folder }) => {
    await window.showSideBar();
    await window.button("Set Up This Project").click();
    await page.getByText("has files already").first().waitFor();
    assert.deepEqual(fs.readdirSync(folder), ["memories"]);
  },
);

/** In place of the program, a script that notes each call. */
function noteCalls(editor, then) {
  const [program, calls] = [".local/bin/memmount", "calls"].map((it) => join(editor.home, it));
  const real = fs.realpathSync(program);
  fs.rmSync(program);
  fs.writeFileSync(program, `#!/bin/sh\necho "$*" >> ${calls}\n${then ?? `exec ${real} "$@"`}\n`, {
    mode: 0o755,
  });
}

scenario(
  "nothing runs before the folder is trusted, and an old program gets a remedy",
  (editor) => {
    noteCalls(editor, "echo memmount 0.1.0");
    return {
      folder: editor.folder("app"),
      trusts: false,
      settings: { "security.workspace.trust.startupPrompt": "never" },
    };
  },
  async ({ editor, window, page }) => {
    await page.locator(".statusbar").getByText("Restricted Mode").click();
    await window.button("Trust").waitFor();
    await sleep(2000);
    assert.ok(!fs.existsSync(join(editor.home, "calls")));
    await window.button("Trust").click();
    await page
      .getByText(/is memmount 0\.1\.0, and this extension needs .* Install/)
      .first()
      .waitFor();
  },
);

scenario(
  "10,000 memories and a burst of writes take few calls, and rest takes none",
  (editor) => {
    const folder = editor.folder("app");
    const names = Array.from({ length: 10_000 }, (_, number) => [`n${number}.md`, `${number}\n`]);
    editor.memmount(folder, "serve", "--backend", "memory");
    editor.memmount(folder, "import", editor.folder("notes", Object.fromEntries(names)));
    noteCalls(editor);
    return { folder };
  },
  async ({ editor, window, page, folder }) => {
    const calls = () => fs.readFileSync(join(editor.home, "calls"), "utf8").split("\n").length;
    await window.showSideBar();
    await window.row(FILES, "n0.md").waitFor();
    await page.evaluate(() => {
      globalThis.longest = 0;
      const note = (list) => {
        for (const { duration } of list.getEntries())
          globalThis.longest = Math.max(globalThis.longest, duration);
      };
      new PerformanceObserver(note).observe({ type: "longtask" });
    });
    editor.agent(
      folder,
      "codex",
      ...Array.from({ length: 1000 }, (_, number) => create(`a/${number}.md`, "x")),
    );
    await window.row("Activity Log", "a/999.md").waitFor();
    await page.locator(".activitybar .badge-content", { hasText: "1K" }).waitFor();
    let [count, since] = [0, 0];
    await until("it rests", () => {
      if (calls() !== count) [count, since] = [calls(), Date.now()];
      return Date.now() - since > 12_000;
    });
    assert.ok(count < 100, `${count} calls`);
    console.log(`${count} calls; the longest task took ${await page.evaluate("longest")} ms`);
  },
);
