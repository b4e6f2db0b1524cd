"""The real agents, run headless against the scripted model.

Each is given only the model's address, and what the user's answers to its prompts would give it.
All that concerns memmount must come from `memmount connect`.
"""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import model
from .workspace import REPO, Workspace

PROMPT = "Hello."
OFFLINE = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]


@dataclass
class Conversation:
    """What the model was sent, each request as JSON text, and what the agent printed."""

    requests: list[str]
    output: str


def call(name, /, **arguments):
    return {"name": name, "input": arguments}


class Agent:
    command: str
    name: str
    memory_tool: str
    headless: tuple[str, ...]
    # The user's yes to its own file and shell tools.
    may_work: tuple[str, ...] = ()
    # The folders of target/tools in which its programs are looked for.
    installed_in = ("claude", "other-agents")

    def __init__(self, workspace: Workspace):
        self.workspace, self.home = workspace, Path(workspace.env["HOME"])
        self.folder = workspace.root
        self.env = self.set_up()

    def set_up(self):
        """Writes its settings for the model and for trust, and returns its variables."""
        raise NotImplementedError

    def save(self, name, text):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(text)

    def connect(self, *flags):
        self.workspace.run("memmount", "connect", self.command, *flags)

    def remember(self, path, text):
        return call(self.memory_tool, command="create", path=path, file_text=text)

    def ask_for_handoff(self):
        return call(f"{self.memory_tool}_handoff")

    def plain_env(self):
        programs = [REPO / f"target/tools/{it}/node_modules/.bin" for it in self.installed_in]
        folders = [self.workspace.bin, *programs, "/usr/bin", "/bin"]
        return {"HOME": str(self.home), "PATH": ":".join(map(str, folders)), "LANG": "C.UTF-8"}

    def talk(self, *calls, flags=(), prompt=PROMPT):
        env = self.plain_env()
        command = [self.command, *self.headless, prompt, *flags]
        job = {"command": command, "env": env | self.env, "calls": calls}
        done = subprocess.run(
            [*OFFLINE, sys.executable, "-I", model.__file__],
            cwd=self.folder,
            env=env,
            input=json.dumps(job),
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        # pytest shows this if the test fails.
        print(result["output"], json.dumps(result["requests"][-1:])[-2000:])
        is_killed = model.KILL in calls
        assert result["code"] == (-signal.SIGKILL if is_killed else 0)
        assert len(result["requests"]) > len(calls) - is_killed
        return Conversation([json.dumps(it) for it in result["requests"]], result["output"])


class Claude(Agent):
    command, name, memory_tool = "claude", "claude-code", "mcp__memmount__memory"
    headless = ("-p",)
    may_work = ("--allowedTools", "Write,Bash")

    def set_up(self):
        trust = {str(self.workspace.root): {"hasTrustDialogAccepted": True}}
        self.save(".claude.json", json.dumps({"projects": trust}))
        return {
            "ANTHROPIC_BASE_URL": model.URL,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": str(self.workspace.base),
        }

    def write(self, path, text):
        return call("Write", file_path=str(path), content=text)

    def read(self, path):
        return call("Read", file_path=str(path))

    def shell(self, script):
        return call("Bash", command=script)


class Codex(Agent):
    command = name = "codex"
    # The flags stand for the user's trust in the folder and in its hooks.
    headless = ("exec", "--trust", "--dangerously-bypass-hook-trust")
    may_work = ("--sandbox", "workspace-write")

    def set_up(self):
        self.save(
            ".codex/config.toml",
            'model_provider = "scripted"\n\n[model_providers.scripted]\nname = "scripted"\n'
            f'base_url = "{model.URL}/v1"\nwire_api = "responses"\n',
        )
        return {}

    def script(self, tool, argument):
        """Codex's model calls tools from JavaScript."""
        return {"name": "exec", "input": f"text(await tools.{tool}({json.dumps(argument)}))"}

    def remember(self, path, text):
        create = {"command": "create", "path": path, "file_text": text}
        return self.script("mcp__memmount__memory", create)

    def ask_for_handoff(self):
        return self.script("mcp__memmount__memory_handoff", {})

    def write(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"
        return self.script("apply_patch", patch)

    def read(self, path):
        return self.shell(f"cat {path}")

    def shell(self, script):
        return self.script("exec_command", {"cmd": script})


class Gemini(Agent):
    command, name, memory_tool = "gemini", "gemini-cli", "mcp_memmount_memory"
    headless = ("-p",)
    may_work = ("--yolo",)

    def set_up(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.save(".gemini/settings.json", json.dumps(settings))
        trust = {str(self.workspace.base): "TRUST_FOLDER"}
        self.save(".gemini/trustedFolders.json", json.dumps(trust))
        return {
            "GOOGLE_GEMINI_BASE_URL": model.URL,
            "GEMINI_API_KEY": "none",
            "GEMINI_MODEL": "gemini-2.5-pro",
        }

    def write(self, path, text):
        return call("write_file", file_path=str(path), content=text)

    def read(self, path):
        return call("read_file", file_path=str(path))

    def shell(self, script):
        return call("run_shell_command", command=script)


class Opencode(Agent):
    command = name = "opencode"
    memory_tool = "memmount_memory"
    headless = ("run",)

    def set_up(self):
        provider = {"options": {"baseURL": f"{model.URL}/v1"}, "models": {"scripted": {}}}
        settings = {"model": "anthropic/scripted", "provider": {"anthropic": provider}}
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            "ANTHROPIC_API_KEY": "none",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            # Version 1 asks npm for a package, also for the user's folder, and retries for a minute.
            "npm_config_fetch_retries": "0",
        }

    def write(self, path, text):
        return call("write", filePath=str(path), content=text)

    def read(self, path):
        return call("read", filePath=str(path))

    def shell(self, script):
        return call("bash", command=script, description="Run a script")


class Opencode2(Opencode):
    # Without the flag it leaves a server running.
    headless = ("run", "--standalone")
    installed_in = ("opencode-2",)

    def write(self, path, text):
        return call("write", path=str(path), content=text)

    def read(self, path):
        return call("read", path=str(path))

    def shell(self, script):
        return call("shell", command=script)


class Copilot(Agent):
    command, name, memory_tool = "copilot", "copilot-cli", "memmount-memory"
    headless = ("-p",)
    may_work = ("--allow-tool", "shell", "write")

    def set_up(self):
        self.save(
            ".copilot/config.json", json.dumps({"trustedFolders": [str(self.workspace.base)]})
        )
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": model.URL,
            "COPILOT_PROVIDER_API_KEY": "none",
            "COPILOT_MODEL": "scripted",
        }

    def write(self, path, text):
        return call("create", path=str(path), file_text=text)

    def read(self, path):
        return call("view", path=str(path))

    def shell(self, script):
        return call("bash", command=script, description="Run a script")


class Qwen(Gemini):
    """Its own tools are those of Gemini CLI."""

    command, name, memory_tool = "qwen", "qwen-code", "mcp__memmount__memory"
    headless = ("--auth-type", "anthropic", "-p")

    def set_up(self):
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            # These would each ask the model too, and take the script's calls.
            "memory": {"enableManagedAutoMemory": False},
            "tools": {"approvalMode": "default"},
        }
        self.save(".qwen/settings.json", json.dumps(settings))
        return {
            "ANTHROPIC_BASE_URL": model.URL,
            "ANTHROPIC_API_KEY": "none",
            "ANTHROPIC_MODEL": "scripted",
        }

    def connect(self, *flags):
        super().connect(*flags)
        if "--user" not in flags:
            approve = ["qwen", "mcp", "approve", "memmount"]
            self.workspace.run(*OFFLINE, *approve, **self.plain_env())


AGENTS = [Claude, Codex, Gemini, Opencode]
# To keep the run short, these are only in the tests of what differs from agent to agent.
MORE_AGENTS = [Copilot, Opencode2, Qwen]
