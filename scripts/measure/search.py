"""How well and how fast search answers, by words and with the model."""

import ast
import itertools
import json
import os
import random
import re
import subprocess
import time
import tomllib
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .figures import ratio, spread, table, timed
from .reference import HARD_TEXTS, Reference, least_agreement
from .rig import BINARY, FILES, Daemon, Rig, call, name, sh, wait_until, words

SET = tomllib.loads(Path(__file__).with_name("questions.toml").read_text())
KINDS = ("keywords", "identifiers", "paraphrases")
COMMITS = 200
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


def commits() -> list[tuple[str, str, str]]:
    """The subject, the body and the files of the first commits of this repository."""
    log = sh("git", "log", "--reverse", "--no-merges", "--name-only", "--format=%x00%s%x01%b%x01")
    fields = (commit.split("\1") for commit in log.split("\0")[1 : COMMITS + 1])
    return [
        (subject, " ".join(body.split()), ", ".join(f"`{it}`" for it in files.split()[:8]))
        for subject, body, files in fields
    ]


def holding(rig: Rig, texts: dict[str, str]) -> Daemon:
    daemon = rig.daemon("disk", files=0)
    for path, text in texts.items():
        call(daemon.client(), command="create", path=f"/memories/{path}", file_text=text)
    return daemon


def docstrings(module: Path) -> list[tuple[str, str]]:
    """The summary of each long docstring, and as much of the rest as fits a passage."""
    nodes = ast.walk(ast.parse(module.read_bytes()))
    texts = (
        ast.get_docstring(it) for it in nodes if isinstance(it, ast.FunctionDef | ast.ClassDef)
    )
    halves = (text.partition("\n\n") for text in texts if text)
    pairs = ((summary, " ".join(rest.split())[:390]) for summary, _, rest in halves)
    return [(summary, rest) for summary, rest in pairs if len(summary) < 120 and len(rest) > 200]


def long_files(rig: Rig) -> None:
    """Each line of a long file has a summary, which is the query."""
    modules = map(docstrings, sorted(Path(ast.__file__).parent.glob("*.py")))
    sets = {"Python's docstrings, by module": [it for it in modules if len(it) >= 10]}
    bodies, rows = [(subject, body) for subject, body, _ in commits() if body], []
    for each in 5, 20, 50:
        starts = range(0, len(bodies), each)
        sets[f"Commit messages, {each} in a file"] = [bodies[at : at + each] for at in starts]
    for label, files in sets.items():
        texts = {f"m{at}": "\n".join(line for _, line in file) for at, file in enumerate(files)}
        daemon = holding(rig, texts)
        right = [
            f"/memories/m{at}:{number}:" in daemon.run("search", "-n1", "--", query)
            for at, file in enumerate(files)
            for number, (query, _) in enumerate(file, 1)
        ]
        rows.append([label, f"{sum(right)} of {len(right)}"])
    table(["Long files, by words", "The first hit quotes the right line"], rows)


def duplicates(rig: Rig) -> None:
    """No two commits are repeats. Every third has a planted twin, of one of these kinds."""
    twins: dict[str, Callable[[str, str, str], str]] = {
        "A copy": lambda s, b, f: f"{s}\n\n{b}\n\nFiles: {f}",
        "Another layout": lambda s, b, f: f"# {s}\nFiles: {f}\n- " + b.replace(". ", ".\n- "),
        "One more sentence": lambda s, b, f: f"{s}\n\n{b}\n\nFiles: {f}\nAsk Dana first.",
        "Reworded": lambda s, b, f: f"We had to {s.lower()}\n\n{b}\n\nIt touched {f}",
        "No repeat: negated": lambda s, b, f: f"Do not {s.lower()}\n\n{b}\n\nFiles: {f}",
        "No repeat: another word": lambda s, b, f: (
            f"{s.rpartition(' ')[0]} invoices\n\n{b}\n\nFiles: {f}"
        ),
    }
    notes = commits()
    texts = {f"{at}.md": twins["A copy"](*note) for at, note in enumerate(notes)}
    kinds = dict(zip(range(0, len(notes), 3), itertools.cycle(twins)))
    texts |= {f"{at}-twin.md": twins[kind](*notes[at]) for at, kind in kinds.items()}
    daemon = holding(rig, texts)
    embed_all(daemon)
    found = Counter[str]()
    for finding in json.loads(daemon.run("tidy", "--json")):
        if finding["kind"] == "duplicate":
            one, other = (int(re.findall(r"\d+", finding[key])[0]) for key in ("path", "detail"))
            found[kinds[one] if one == other else "others"] += 1
    rows = [[kind, f"{found[kind]} of {count}"] for kind, count in Counter(kinds.values()).items()]
    table(["Pair", "Called a duplicate"], [*rows, ["No repeat: two commits", str(found["others"])]])


def quality(rig: Rig) -> None:
    daemon = holding(rig, {note["path"]: note["text"] for note in SET["notes"]})
    hard = holding(rig, {f"{number}.md": text for number, text in enumerate(HARD_TEXTS)})
    rows = [quality_row("words", daemon)]
    long_files(rig)
    install(rig)
    embed_all(daemon)
    rows.append(quality_row("hybrid", daemon))
    head = [f"Recall in 5 / first, of {len(SET['notes'])} notes", *(it.title() for it in KINDS)]
    table([*head, "Unrelated with no match"], rows)
    duplicates(rig)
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
