"""One machine: a clone of the project, its daemon, and a link to the remote that can be cut."""

import json
from contextlib import contextmanager

from ..clone import GIT_CONFIG
from ..run import HANG, execute, expect
from ..workspace import MIRROR


class Machine:
    def __init__(self, name, ws, host, *, is_sealed, has_review):
        self.name, self.ws, self.host, self.is_sealed = name, ws, host, is_sealed
        self.link, self.key = ws.home / "remote.git", ws.home / "key"
        self.has_mirror = self.has_remote = False
        # The daemon's variables, if its clock is wrong.
        self.clock = {}
        # The events that it surely knows, the lines that it has shown, and what it has redacted.
        self.known, self.seen, self.secrets = set(), set(), set()
        # The hand edits in the project's commits that it has not pulled.
        self.unpulled = []
        self.key.write_text("the same key on all of the machines")
        (ws.home / ".gitconfig").write_text(GIT_CONFIG)
        host.git(ws.root, "clone", host.project, ".")
        if has_review:
            ws.state.mkdir(mode=0o700)
            (ws.state / "config.toml").touch(mode=0o600)
            (ws.state / "config.toml").write_text('review = "required"\n')
        self.set_online(True)

    def seal_flags(self):
        return ["--key-file", self.key, *["--allow-plaintext-mirror"] * self.has_mirror]

    def start(self):
        flags = ["--backend", "encrypted", *self.seal_flags()] if self.is_sealed else []
        self.ws.flags = flags + ["--mirror", MIRROR] * self.has_mirror
        self.ws.start(**self.clock)

    def stop(self):
        """Returns how `unmount` ended, which is with 1 if its last push failed."""
        done = self.ws.command("unmount", check=False)
        expect(done.returncode in (0, 1), done.stdout)
        self.ws.daemon.wait(HANG)
        expect("panicked" not in self.ws.log(), "the daemon panicked")
        return done

    def migrate(self):
        # Stopped first, or the command would start a daemon that is not our child.
        self.stop()
        command = self.ws.binary, "-C", self.ws.root, "migrate", "--to", "encrypted"
        execute(*command, *self.seal_flags(), env=self.ws.env)
        self.is_sealed = True
        self.start()

    def add_remote(self):
        # A release without the flag is tested too, to show where it fails.
        asks = "--yes" in self.ws.command("remote", "add", "--help").stdout
        self.ws.command("remote", "add", self.link, *["--yes"] * asks)
        self.has_remote = True

    def is_online(self):
        return self.link.is_symlink()

    def set_online(self, is_online):
        if not is_online:
            self.link.unlink(missing_ok=True)
        elif not self.is_online():
            self.link.symlink_to(self.host.remote)

    @contextmanager
    def linked(self, is_online):
        before = self.is_online()
        self.set_online(is_online)
        yield
        self.set_online(before)

    @contextmanager
    def alone(self):
        """Nothing arrives meanwhile, so a command without a guard acts on what the story saw."""
        with self.linked(False):
            self.settle()
            yield

    def settle(self):
        """Waits for the round that is under way, and brings the mirror up to date."""
        self.ws.command("sync", check=False)

    def ask(self, *arguments):
        return json.loads(self.ws.command(*arguments, "--json").stdout)

    def call(self, command, **fields):
        with self.ws.client() as client:
            return client.ask({"command": command, "agent": "codex", **fields})

    def listing(self):
        with self.ws.control() as control:
            items = control.ask({"List": ""})["Ok"]
        return {item["path"]: item["body"] for item in items if item["body"] != "Folder"}

    def files(self):
        """Each memory's text, all as of one moment."""
        while True:
            listing = self.listing()
            views = {path: self.call("view", path=f"/memories/{path}") for path in listing}
            if listing == self.listing():
                break
        expect(not any(view["is_error"] for view in views.values()), f"unreadable: {views}")
        return {
            path: "\n".join(row.split("\t", 1)[1] for row in view["content"].split("\n")[1:])
            for path, view in views.items()
        }

    def plain_files(self):
        found = (path for path in self.ws.mount.rglob("*") if path.is_file())
        try:
            return {str(path.relative_to(self.ws.mount)): path.read_text() for path in found}
        except OSError:
            return None

    def save(self, file, text):
        """In one step, so that the daemon never reads half of it."""
        (self.ws.home / "buffer").write_text(text)
        (self.ws.home / "buffer").rename(file)

    def mirror(self):
        return (self.ws.root / MIRROR).read_text()

    def pins(self):
        return {path.removeprefix("/memories/") for path in self.call("pins")["pins"]}
