"""The licences of all that the binary holds besides our own code."""

import json
from pathlib import Path

import ziglang  # type: ignore[import-not-found]  # Only the tools of a release have it.

from .common import CHECKOUT, LICENCES, PLATFORMS, run

NAMES = "LICEN", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE"
SOURCES = "Each crate is used unchanged. `cargo info NAME@VERSION` fetches its source.\n"


def linked_crates() -> set[tuple[str, str]]:
    targets = [f"--target={platform.target}" for platform in PLATFORMS]
    tree = run(
        "cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", *targets
    )
    words = (line.split() for line in tree.decode().splitlines() if line)
    return {(name, version.removeprefix("v")) for name, version, *_ in words if name != "memmount"}


def write() -> None:
    """Each text stands once, after all that it covers."""
    covered: dict[str, list[str]] = {}

    def add(name: str, file: Path) -> None:
        covered.setdefault(file.read_text(errors="replace").strip(), []).append(name)

    linked = linked_crates()
    for crate in json.loads(run("cargo", "metadata", "--locked", "--format-version=1"))["packages"]:
        if (crate["name"], crate["version"]) in linked:
            name = f"{crate['name']} {crate['version']} ({crate['license']})"
            # Also in subfolders, where a crate keeps the C library that it builds.
            found = sorted(Path(crate["manifest_path"]).parent.rglob("*"))
            files = [it for it in found if it.is_file() and it.name.upper().startswith(NAMES)]
            for file in files:
                add(name, file)
            if not files:
                covered.setdefault("These ship no licence file.", []).append(name)
    add("The rules of gitleaks (MIT)", CHECKOUT / "src/text/credential/gitleaks.LICENSE")
    if PLATFORMS[0].is_linux:
        add("musl (MIT)", Path(ziglang.__file__).parent / "lib/libc/musl/COPYRIGHT")
    covered["It is under the MIT or the Apache-2.0 licence, both above."] = [
        "Rust's standard library"
    ]
    parts = ("\n".join(dict.fromkeys(names)) + f"\n\n{text}\n" for text, names in covered.items())
    LICENCES.parent.mkdir(parents=True, exist_ok=True)
    LICENCES.write_text(f"\n{'=' * 79}\n\n".join([SOURCES, *parts]))
