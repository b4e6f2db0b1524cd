"""Texts that prove themselves whole: every line follows from the label in the first."""

import zlib

WIDTH = 64


def text(label, lines=None):
    """Without `lines`, the label decides: from 64 bytes to four pages."""
    count = lines or 1 + zlib.crc32(label.encode()) % 250
    # Most words are its own, so a merge takes each line for the one in its place, reworded.
    words = " ".join(f"{n:x}{zlib.crc32(label.encode()) % 65536:04x}" for n in range(WIDTH // 5))
    return "".join(f"{label} {n}/{count} {words}"[: WIDTH - 2] + ".\n" for n in range(count))


def is_whole(found):
    try:
        label, position, _ = found.split(" ", 2)
        return found == text(label, int(position.removeprefix("0/")))
    except ValueError:
        return False


def is_merge_with(prefix, found):
    """Whether a whole text with such a label stands among whole lines of others."""
    by_label = {}
    for line in found.splitlines(keepends=True):
        by_label.setdefault(line.partition(" ")[0], []).append(line)
    own = ("".join(lines) for label, lines in by_label.items() if label.startswith(prefix))
    is_intact = all(len(line) == WIDTH for lines in by_label.values() for line in lines)
    return is_intact and any(map(is_whole, own))


def describe(found):
    if found is None:
        return "missing"
    labels = sorted({line.partition(" ")[0][:WIDTH] for line in found.splitlines()})
    return f"{len(found)} bytes of {labels[:5]}"
