/** A real editor on loopback, with the packaged extension, the real program and a HOME of its own. */

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const TARGET = resolve(dirname(fileURLToPath(import.meta.url)), "../../../target");
const SERVER = join(TARGET, "tools/code-server/bin");
const PROGRAM = resolve(process.env.MEMMOUNT_BIN ?? join(TARGET, "debug/memmount"));
const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "window.autoDetectColorScheme": true,
  "files.autoSave": "off",
  "editor.minimap.enabled": false,
  "telemetry.telemetryLevel": "off",
  "extensions.autoCheckUpdates": false,
  "git.enabled": false,
};

export class Editor {
  home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "memmount-")));
  env = { HOME: this.home, USER: "me", PATH: `${this.home}/.local/bin:${SERVER}:/usr/bin:/bin` };
  #server;
  #agents = [];

  constructor() {
    this.folder(".local/bin");
    fs.symlinkSync(PROGRAM, join(this.home, ".local/bin/memmount"));
  }

  /** Returns the path. `files` has a text for each name. */
  folder(name, files = {}) {
    const folder = join(this.home, name);
    fs.mkdirSync(folder, { recursive: true });
    for (const [file, text] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(folder, file)), { recursive: true });
      fs.writeFileSync(join(folder, file), text);
    }
    return folder;
  }

  run(cwd, program, args, input = "") {
    const options = { cwd, env: this.env, input, timeout: 60_000, stdio: "pipe", maxBuffer: 1e8 };
    return execFileSync(program, args, options).toString();
  }

  memmount(cwd, ...args) {
    return this.run(cwd, "memmount", args);
  }

  /** Sends tool commands as `agent`. */
  agent(cwd, agent, ...requests) {
    const lines = requests.map((request) => `${JSON.stringify({ ...request, agent })}\n`);
    return this.run(cwd, "memmount", ["call"], lines.join(""));
  }

  /** Until the editor stops, an agent sends what `request` gives every 300 ms. */
  keepBusy(cwd, request) {
    const agent = spawn("memmount", ["call"], {
      cwd,
      env: this.env,
      stdio: ["pipe", "ignore", "ignore"],
    });
    let count = 0;
    const send = () =>
      agent.stdin.write(`${JSON.stringify({ ...request(count++), agent: "busy" })}\n`);
    agent.stdin.on("error", () => {});
    const timer = setInterval(send, 300);
    const stop = () => {
      clearInterval(timer);
      agent.kill();
    };
    this.#agents.push(stop);
    return stop;
  }

  /** Installs the extension into a clean editor, starts that, and sets `url`. */
  async start({ settings = {}, trusts = true, vsix = join(TARGET, "memmount.vsix") } = {}) {
    const user = this.folder(".local/share/code-server/User");
    fs.writeFileSync(join(user, "settings.json"), JSON.stringify({ ...SETTINGS, ...settings }));
    // conda-forge's build would keep them in its own folder.
    const extensions = `--extensions-dir=${this.folder(".local/share/code-server/extensions")}`;
    this.run(this.home, "code-server", [extensions, "--install-extension", vsix]);
    const flags = [
      extensions,
      "--bind-addr=127.0.0.1:0",
      "--auth=none",
      "--disable-telemetry",
      "--disable-update-check",
    ];
    if (trusts) flags.push("--disable-workspace-trust");
    // With no marketplace, it asks nothing of the network.
    const env = { ...this.env, EXTENSIONS_GALLERY: "{}" };
    this.#server = spawn("code-server", flags, {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    for await (const line of createInterface(this.#server.stdout)) {
      this.url = /listening on (http:\S+)/.exec(line)?.[1];
      if (this.url) return this.#server.stdout.resume();
    }
    throw new Error("code-server ended as it started");
  }

  async stop() {
    for (const stop of this.#agents) stop();
    if (this.#server?.exitCode === null) {
      process.kill(-this.#server.pid, "SIGKILL");
      await once(this.#server, "exit");
    }
    this.run(this.home, PROGRAM, ["unmount", "--all"]);
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }
}

export function create(name, text) {
  return { command: "create", path: `/memories/${name}`, file_text: text };
}

export function replace(name, old, text) {
  return { command: "str_replace", path: `/memories/${name}`, old_str: old, new_str: text };
}

/** A project with a store that runs, and these notes of a person. Returns its folder. */
export function project(editor, name, notes = {}, files = {}) {
  const folder = editor.folder(name, files);
  editor.memmount(folder, "serve");
  for (const [note, text] of Object.entries(notes))
    editor.run(folder, "memmount", ["write", note], text);
  return folder;
}

/** Opens several folders in one window. */
export function workspace(editor, ...paths) {
  const file = join(editor.home, "all.code-workspace");
  fs.writeFileSync(file, JSON.stringify({ folders: paths.map((path) => ({ path })) }));
  return `workspace=${file}`;
}

/** A project that agents have worked in. Returns its folder. */
export function sample(editor) {
  const app = editor.folder("app", { "src/session.ts": "export {};\n", "README.md": "# App\n" });
  const write = (args, text) => editor.run(app, "memmount", args, text);
  editor.memmount(app, "serve");
  editor.memmount(app, "--personal", "serve");
  write(["write", "rules.md"], "# Rules\n\n- Never deploy on a Friday.\n");
  write(
    ["write", "deploy.md"],
    "# Deploys\n\n- Deploys go through Argo.\n- Staging listens on port 6543.\n",
  );
  write(["--personal", "write", "style.md"], "I prefer short answers.\n");
  editor.memmount(app, "pin", "rules.md");
  editor.agent(
    app,
    "codex",
    create("decisions/auth.md", "# Auth\n\nSessions are checked in src/session.ts.\n"),
  );
  // The note has its citations once this has answered.
  editor.memmount(app, "tidy");
  fs.rmSync(join(app, "src/session.ts"));
  const edit = { old_str: "6543.", new_str: "7000.\n- A rollback takes `argo rollback app`." };
  const path = "/memories/deploy.md";
  editor.agent(
    app,
    "claude-code",
    { command: "view", path },
    { command: "str_replace", path, ...edit },
  );
  return app;
}
