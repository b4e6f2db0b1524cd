"""Timing in alternating rounds, and tables of the results."""

import time
from collections.abc import Callable, Iterable, Mapping
from statistics import median

ROUNDS = 7

Samples = dict[str, list[float]]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def alternate(subjects: Mapping[str, Callable[[int], float]], rounds: int = ROUNDS) -> Samples:
    """Each round takes every subject once, starting with another, so that drift hits all alike."""
    names = list(subjects)
    samples: Samples = {name: [] for name in names}
    for number in range(rounds):
        shift = number % len(names)
        for name in names[shift:] + names[:shift]:
            samples[name].append(subjects[name](number))
    return samples


def spread(samples: list[float], scale: float = 1000) -> str:
    """The median, then the least and the most."""
    middle, low, high = (scale * pick(samples) for pick in (median, min, max))
    digits = 0 if middle >= 100 else 1 if middle >= 1 else 2
    return f"{middle:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"


def ratio(above: list[float], below: list[float]) -> str:
    return f"{median(above) / median(below):.2f}"


def table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    names = list(head)
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
