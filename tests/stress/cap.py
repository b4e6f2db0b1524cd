"""Work within the stated limits leaves a daemon with 1 GiB alive, and the data right."""

import errno
import hashlib
import json
import os
import sqlite3
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random

from .rig.process import Worker, shared_numbers, status
from .rig.run import HANG, MIB, Run, expect, say, wait_until
from .rig.workspace import BACKENDS, Workspace, workspace

CAP = 1024 * MIB
OPEN_FILES = 40
# Sizes in MiB. The deleted files together are more than the cap, and so is the redacted store.
LARGE, DELETED = 60, 32
REDACTED_STORE, IMPORT = 1200, 480
ROWS, SQLITE_STORE = 600, 50 * MIB
PAST_A_LIMIT = errno.ENOSPC, errno.ENOMEM, errno.EDQUOT, errno.ENFILE, errno.EMFILE

# A case returns the SHA-256 that each file must have from then on.
Digests = dict[str, str]
Case = Callable[[Workspace], Digests]


def noise(label: str, mebibytes: int) -> Iterator[bytes]:
    """Neither compression nor shared chunks make it smaller."""
    random = Random(label)
    return (random.randbytes(MIB) for _ in range(mebibytes))


def save_noise(path: Path, mebibytes: int) -> str:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for piece in noise(path.name, mebibytes):
            file.write(piece)
            digest.update(piece)
    return digest.hexdigest()


def digest_of(path_or_descriptor: Path | int) -> str:
    """Closes the descriptor."""
    with open(path_or_descriptor, "rb") as file:
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def expect_limit(error: OSError, held: int) -> None:
    expect(error.errno in PAST_A_LIMIT, f"with {held} files open: {error}")
    expect(held > 1, f"not even one large file may be open: {error}")
    say(f"  {errno.errorcode[error.errno]} with {held} files open")


def keep_a_note(path: Path, stage: memoryview) -> None:
    with path.open("wb", buffering=0) as note:
        note.write(b"before\n")
        stage[0] = 1
        while stage[0] == 1:
            time.sleep(0.01)
        note.write(b"during\n")


def drafts(ws: Workspace, sparse: bool = False, unlinked: bool = False) -> Digests:
    stage, files = shared_numbers(1), {}
    with Worker("the other program", keep_a_note, ws.mount / "note.md", stage) as other:
        wait_until("the note is open", lambda: stage[0])
        try:
            for name in (f"draft-{n}" for n in range(OPEN_FILES)):
                file, digest = os.open(ws.mount / name, os.O_CREAT | os.O_RDWR), hashlib.sha256()
                files[name] = file, digest
                if unlinked:
                    (ws.mount / name).unlink()
                if sparse:
                    os.ftruncate(file, LARGE * MIB)
                    digest.update(bytes(LARGE * MIB))
                    continue
                for piece in noise(name, LARGE):
                    while piece:
                        written = os.write(file, piece)
                        digest.update(piece[:written])
                        piece = piece[written:]
        except OSError as error:
            expect_limit(error, len(files))
        stage[0] = 2
        other.finish()
    with ws.client() as client:
        expect(client.read("note.md") == "before\nduring\n", "the other program's note is lost")
    wanted = {name: digest.hexdigest() for name, (_, digest) in files.items()}
    for name, (file, _) in files.items():
        expect(digest_of(file) == wanted[name], f"{name} is not what was written")
    # The room must come back.
    return {"after": save_noise(ws.mount / "after", LARGE)} | ({} if unlinked else wanted)


def deleted_files(ws: Workspace) -> Digests:
    wanted = {f"f{n}": save_noise(ws.mount / f"f{n}", DELETED) for n in range(OPEN_FILES)}
    files, kept = {}, dict(wanted)
    try:
        for name in wanted:
            files[name] = os.open(ws.mount / name, os.O_RDONLY)
            (ws.mount / name).unlink()
            del kept[name]
    except OSError as error:
        expect_limit(error, len(files))
    kept["note"] = save_noise(ws.mount / "note", 1)
    for name, file in files.items():
        # Or the kernel would answer in the daemon's place.
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
        expect(digest_of(file) == wanted[name], f"the deleted {name} has changed")
    return kept


def redact(ws: Workspace) -> Digests:
    secret = Random("secret").randbytes(20_000)

    def is_on_disk() -> bool:
        # Several parts, since a page or a chunk may end in one.
        parts = [secret[at : at + 32] for at in (100, 7_000, 15_000)]
        return any(
            part in data for data in map(Path.read_bytes, ws.state_files()) for part in parts
        )

    (ws.mount / "secret").write_bytes(secret)
    kept = {f"f{n}": save_noise(ws.mount / f"f{n}", LARGE) for n in range(REDACTED_STORE // LARGE)}
    (ws.mount / "secret").unlink()
    first = json.loads(ws.command("history", "secret", "--json").stdout)[-1]["change"]
    expect("encrypted" in ws.flags or is_on_disk(), "the search cannot find the secret")
    ws.command("redact", "secret", "--yes")
    expect(not is_on_disk(), "the secret is still on disk")
    shown = ws.command("show", "secret", "--at", str(first), check=False)
    expect(shown.returncode == 1 and "erased" in shown.stdout, "the secret is still shown")
    return kept


def large_import(ws: Workspace) -> Digests:
    source = ws.home / "source"
    source.mkdir()
    wanted = {f"f{n}": save_noise(source / f"f{n}", LARGE) for n in range(IMPORT // LARGE)}
    ws.command("import", source)
    return wanted


def sqlite_wal(ws: Workspace) -> Digests:
    path, most = ws.mount / "notes.db", 0
    rows = [(n, Random(n).randbytes(100).hex()) for n in range(ROWS)]
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        expect(db.execute("PRAGMA journal_mode = WAL").fetchone() == ("wal",), "no WAL mode")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT)")
        for row in rows:
            db.execute("INSERT INTO notes VALUES (?, ?)", row)
            most = max(most, ws.state_bytes())
            expect(most < SQLITE_STORE, f"the store has {most // MIB} MiB after {row[0]} rows")
    with closing(sqlite3.connect(path)) as db:
        expect(db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], "a damaged database")
        expect(db.execute("SELECT * FROM notes ORDER BY id").fetchall() == rows, "other rows")
    say(f"  the store had at most {most / MIB:.1f} MiB")
    return {path.name: digest_of(path)}


CASES: dict[str, Case] = {
    "SQLite in WAL mode": sqlite_wal,
    "sparse drafts": partial(drafts, sparse=True),
    "written drafts": drafts,
    "unlinked drafts": partial(drafts, unlinked=True),
    "sparse, unlinked drafts": partial(drafts, sparse=True, unlinked=True),
    "open and deleted files": deleted_files,
    "redact": redact,
    "import": large_import,
}
QUICK = "SQLite in WAL mode", "sparse, unlinked drafts"


def endure(backend: str, case: Case) -> int:
    """Returns the daemon's peak memory. Workers touch the mount, so that a hang ends the case."""
    with workspace(backend) as ws:
        ws.wrapper, wanted = ["prlimit", f"--data={CAP}"], ws.home / "wanted.json"

        def audit() -> None:
            for name, digest in json.loads(wanted.read_text()).items():
                expect(digest_of(ws.mount / name) == digest, f"{name} is not what was saved")

        ws.start()
        with Worker("the load", lambda: wanted.write_text(json.dumps(case(ws)))) as load:
            load.finish(within=10 * HANG)
        ws.check()
        peak = status(ws.daemon.pid, "VmHWM")
        ws.kill()
        ws.start()
        with Worker("the audit after a restart", audit) as auditor:
            auditor.finish(within=10 * HANG)
        ws.stop()
    return peak


def main(run: Run) -> None:
    failed = []
    for backend in run.size(BACKENDS[:1], BACKENDS):
        for name in run.size(QUICK, CASES):
            start = time.monotonic()
            try:
                peak = endure(backend, CASES[name])
            except (AssertionError, OSError):
                traceback.print_exc()
                failed.append(f"{name} on {backend}")
            else:
                say(f"{backend}, {name}: {time.monotonic() - start:.0f} s, peak {peak // MIB} MiB")
    expect(not failed, f"failed under the cap: {', '.join(failed)}")
