"""How well and how fast search answers, by words and with the model."""

import json
import os
import random
import subprocess
import time
import tomllib
from functools import partial
from pathlib import Path

from .figures import ratio, spread, table, timed
from .reference import HARD_TEXTS, Reference, least_agreement
from .rig import BINARY, FILES, Daemon, Rig, call, name, sh, wait_until, words

SET = tomllib.loads(Path(__file__).with_name("questions.toml").read_text())
KINDS = ("keywords", "identifiers", "paraphrases")
CACHE = Path("target/tools/cache").resolve()
MODEL = CACHE / "memmount/all-MiniLM-L6-v2"


def install(rig: Rig) -> None:
    """For the daemons of this rig alone."""
    fetch = [BINARY, "model", "install"]
    elsewhere = {**os.environ, "XDG_CACHE_HOME": str(CACHE), "HOME": str(rig.root / "fetch")}
    subprocess.run(fetch, env=elsewhere, stdout=subprocess.DEVNULL, check=True)
    sh(BINARY, "model", "install", MODEL, cwd=rig.root)


def pending(daemon: Daemon) -> int:
    return int(json.loads(daemon.run("status", "--json"))["search"]["pending"])


def embed_all(daemon: Daemon) -> None:
    daemon.run("search", "anything")
    while pending(daemon):
        time.sleep(0.3)


def quality_row(label: str, daemon: Daemon) -> list[str]:
    client = daemon.client()

    def best(query: str) -> list[str]:
        reply = client.call({"command": "search", "query": query, "limit": 5})
        return [hit["path"].removeprefix("/memories/") for hit in reply.hits or ()]

    cells = [label]
    for kind in KINDS:
        found = [(note["path"], best(note[kind])) for note in SET["notes"] if kind in note]
        recall = sum(path in paths for path, paths in found) / len(found)
        first = sum([path] == paths[:1] for path, paths in found) / len(found)
        cells.append(f"{recall:.2f} / {first:.2f}")
    return [*cells, f"{sum(not best(it) for it in SET['unrelated'])} of {len(SET['unrelated'])}"]


def quality(rig: Rig) -> None:
    daemon, hard = rig.daemon("disk", files=0), rig.daemon("disk", files=0)
    for note in SET["notes"]:
        call(
            daemon.client(),
            command="create",
            path=f"/memories/{note['path']}",
            file_text=note["text"],
        )
    for number, text in enumerate(HARD_TEXTS):
        call(hard.client(), command="create", path=f"/memories/{number}.md", file_text=text)
    rows = [quality_row("words", daemon)]
    install(rig)
    embed_all(daemon)
    rows.append(quality_row("hybrid", daemon))
    head = [f"Recall in 5 / first, of {len(SET['notes'])} notes", *(it.title() for it in KINDS)]
    table([*head, "Unrelated with no match"], rows)
    embed_all(hard)
    hard.run("stop")
    agreement = least_agreement(MODEL, hard.root / ".memmount/store.db")
    table(["Least cosine with onnxruntime's vector"], [[f"{agreement:.4f}"]])


def by_words(rig: Rig) -> None:
    daemon = rig.daemon("disk")
    find = partial(call, daemon.client(), command="search")
    first, *queries = (" ".join(words(-seed, 3)) for seed in range(1, 202))
    start = timed(partial(find, query=first))
    daemon.rest()
    later = [timed(partial(find, query=query)) for query in queries]
    table(["ms: first search by words", "Later searches"], [[f"{start * 1000:.0f}", spread(later)]])


def short_notes(rig: Rig) -> tuple[Path, list[str]]:
    """One passage each, of words from the question set. Also returns what is embedded."""
    vocabulary = " ".join(note["text"] for note in SET["notes"]).split()
    folder, inputs = rig.root / "short", []
    for number in range(FILES):
        path, text = folder / name(number), " ".join(random.Random(number).sample(vocabulary, 25))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        inputs.append(f"{path.parent.name} {path.stem}\n{text}")
    return folder, inputs


def write_times(daemon: Daemon) -> list[float]:
    write = partial(call, daemon.client(), command="create", path="/memories/written.md")
    return [timed(partial(write, file_text=f"text {time.time_ns()}")) for _ in range(3000)]


def by_meaning(rig: Rig) -> None:
    (folder, inputs), daemon = short_notes(rig), rig.daemon("disk", files=0)
    daemon.run("import", folder)
    daemon.rest()
    small, calm = daemon.megabytes(), write_times(daemon)
    install(rig)
    reference = Reference(MODEL)
    sample = inputs[::20]
    theirs = len(sample) / timed(lambda: list(map(reference.embed, sample)))
    first = timed(partial(daemon.run, "search", "how do we ship"))
    wait_until(lambda: pending(daemon) < FILES - 100)
    busy = write_times(daemon)
    left = pending(daemon)
    ours = left / timed(partial(embed_all, daemon))
    daemon.rest()
    find = partial(call, daemon.client(), command="search")
    queries = [timed(partial(find, query=note["paraphrases"])) for note in SET["notes"]]
    calm += write_times(daemon)
    rows = [
        ["ms of the first search, which loads the model", f"{first * 1000:.0f}"],
        ["ms of a later search", spread(queries)],
        ["MB more than before the first search", f"{daemon.megabytes() - small:.0f}"],
        ["Passages a second, and onnxruntime's", f"{ours:.0f}, {theirs:.0f}: {ours / theirs:.2f}"],
        ["A write's time meanwhile, as a ratio", ratio(busy, calm)],
    ]
    table([f"With the model, at {FILES:,} short memories", "Result"], rows)
