import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { create, project, workspace } from "./editor.mjs";
import { FILES, scenario } from "./scenario.mjs";

scenario(
  "with two folders and a personal store, everything names its store",
  (editor) => {
    const [folder, other] = ["work/app", "play/app"].map((it) => project(editor, it));
    editor.memmount(folder, "--personal", "serve");
    editor.agent(
      folder,
      "codex",
      create("style.md", "An aside on tabs, among many other words.\n"),
    );
    editor.agent(other, "codex", create("style.md", "A rollback takes a minute.\n"));
    editor.agent(folder, "codex", create("@user/style.md", "Indent with tabs, wide tabs.\n"));
    editor.folder("fresh");
    return { folder, query: workspace(editor, "work/app", "play/app", "fresh") };
  },
  async ({ editor, window, page, folder, memmount }) => {
    const personal = join(editor.home, ".local/share/memmount");
    await window.showSideBar();
    await window.row("Review", "Personal").waitFor();
    await window.row("Review", "app (play)").click();
    await page.locator(".tab", { hasText: "style.md of app (play)" }).waitFor();

    const search = async (words) => {
      await window.command("memmount: Search Memories");
      await page.getByPlaceholder("Search the memories").fill(words);
    };
    const found = page.locator(".quick-input-list .monaco-list-row");
    await search("indent tabs");
    await found.filter({ hasText: "app (work)" }).waitFor();
    assert.match(await found.first().innerText(), /Personal/);
    assert.equal(await found.filter({ hasText: "Personal" }).count(), 1);
    await page.getByPlaceholder("Search the memories").fill("rollb");
    await page.keyboard.press("Enter");
    await page.locator(".breadcrumbs-control", { hasText: "app (play)" }).waitFor();
    await page.locator(".tab.active", { hasText: /^style\.md(?! of)/ }).waitFor();
    await window.line("rollback").waitFor();
    await search("zebra");
    await found.filter({ hasText: "No memory matches." }).waitFor();
    await found.filter({ hasText: "Search by meaning too" }).waitFor();
    await page.keyboard.press("Escape");

    await window.command("memmount: Clear the Activity Log");
    await window.choose("app (play)");
    await window.toast("The activity log of app (play) is cleared").waitFor();
    assert.match(memmount("log"), /style\.md/);
    await window.row(FILES, /style\.md.*codex/).waitFor();

    await window.command("memmount: Choose the Mirror");
    await window.choose("Personal");
    await window.answer("The mirror file of Personal", "~/NOTES.md");
    await page.getByText(`Name a file in ${personal}`).first().waitFor();
    await window.answer("The mirror file of Personal", "AGENTS.md");
    await window.toast("The memories of Personal are mirrored in").waitFor();
    assert.match(fs.readFileSync(join(personal, "AGENTS.md"), "utf8"), /wide tabs/);

    await window.command("memmount: New Memory");
    await window.choose("fresh");
    await window.answer("New memory in fresh", "new/");
    await page.getByText("Add a name after the last slash").first().waitFor();
    await page.keyboard.press("Escape");
    assert.deepEqual(fs.readdirSync(join(editor.home, "fresh")), []);
    assert.ok(!fs.existsSync(join(folder, "AGENTS.md")));
  },
);

scenario(
  "with a passphrase, Cancel changes nothing, and the store runs on after a migration",
  (editor) => {
    const folder = editor.folder("app");
    const env = ["MEMMOUNT_NEW_PASSPHRASE=sesame", "memmount", "serve", "--backend=encrypted"];
    editor.run(folder, "env", [...env, "--passphrase"]);
    editor.agent(folder, "codex", create("a.md", "sealed\n"));
    return { folder };
  },
  async ({ window, page, folder, memmount }) => {
    const status = () => JSON.parse(memmount("status", "--json"));
    const { pid } = status();
    const askMirror = async () => {
      await window.command("memmount: Choose the Mirror");
      await window.answer("The mirror file", "AGENTS.md");
      await window.answer("The passphrase", "wrong");
      await page.getByText("That did not open it").waitFor();
    };
    await window.showSideBar();
    await window.row("Review", "a.md").click();
    await window.line("sealed").waitFor();
    await askMirror();
    await page.keyboard.press("Escape");
    await askMirror();
    await window.answer("That did not open it", "sesame");
    await window.button("Cancel").click();
    await window.act(window.row("Review", "a.md"), "Accept");
    await window.toast("Accepted a.md").waitFor();
    assert.deepEqual([status().pid, fs.existsSync(join(folder, "AGENTS.md"))], [pid, false]);

    await window.command("memmount: Choose the Backend");
    await window.choose("plain files");
    await window.answer("The passphrase", "sesame");
    await page.getByText("is on the disk backend").first().waitFor();
    assert.equal(status().backend, "disk");
  },
);

const OLD_MIRROR =
  '<memories>\n<memory path="/memories/deleted.md">\nIt was wrong\n</memory>\n</memories>\n';

function formerUser(editor, mirror, files) {
  const settings = JSON.stringify({ "agentMemory.autoSyncToFile": mirror });
  const web = { ".vscode/memory/theirs.md": "kept\n", ".vscode/settings.json": settings, ...files };
  const folder = editor.folder("repo/packages/web", web);
  editor.run(editor.folder("repo"), "git", ["init", "-q"]);
  return folder;
}

scenario(
  "adoption in a subfolder names what only an old mirror had",
  (editor) => ({ folder: formerUser(editor, "AGENTS.md", { "AGENTS.md": OLD_MIRROR }) }),
  async ({ window, page, text }) => {
    await window.showSideBar();
    await window.button("Adopt Them and Set Up").dblclick();
    await window
      .toast(/Adopted 1 note into repo\. AGENTS\.md also had text for deleted\.md/)
      .waitFor();
    assert.equal(text("theirs.md"), "kept\n");
    assert.equal(await page.locator(".notification-list-item .codicon-error").count(), 0);
  },
);

scenario(
  "adoption into a store keeps both notes of one name, and leaves out a mirror among them",
  (editor) => {
    const folder = formerUser(editor, ".vscode/memory/ALL.md", {
      ".vscode/memory/ALL.md": OLD_MIRROR,
    });
    project(editor, "repo", { "theirs.md": "ours\n" });
    return { folder };
  },
  async ({ window, memmount, text }) => {
    await window.showSideBar();
    await window.row(FILES, "theirs.md").waitFor();
    await window.command("memmount: Set Up This Project");
    await window.button("Adopt").click();
    await window
      .toast(/Adopted 1 note .* that note is theirs\.imported\.md\. ALL\.md was only a copy/)
      .waitFor();
    assert.deepEqual([text("theirs.md"), text("theirs.imported.md")], ["ours\n", "kept\n"]);
    assert.equal(JSON.parse(memmount("ls", "--json")).length, 2);
  },
);
