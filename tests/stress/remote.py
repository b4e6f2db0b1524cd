"""Three machines on one git remote take random steps, of every kind that could bring back old text.

No line that nobody deleted may be missing, nothing deleted may be back, and nothing unaccepted may
be in a brief. In the end all must have the same bytes, and then make no commit.
"""

import os
from contextlib import ExitStack

from .rig.remote import edits, mirrors, reviews, upheavals
from .rig.remote.events import change
from .rig.remote.story import Story
from .rig.run import expect, say
from .rig.seeds import play_seeds

STEPS = 40
AT_ONCE = 3
# Each step has a weight.
BASICS = {
    edits.as_agent: 18,
    edits.as_person: 6,
    edits.rename: 5,
    edits.in_plain_file: 2,
    upheavals.sync: 16,
    upheavals.switch: 2,
    upheavals.die: 3,
}
KINDS = {
    "mirror": {mirrors.commit: 4, mirrors.pull: 3, mirrors.by_hand: 2, mirrors.by_teammate: 3},
    "review": {reviews.accept: 5, reviews.reject: 5, reviews.pin: 3},
    "redact": {upheavals.redact: 2},
    "migrate": {upheavals.migrate: 1},
    "join": {upheavals.join: 2},
    "readd": {upheavals.remove_remote: 2},
    "rewind": {upheavals.rewind: 2, upheavals.delete_branch: 1},
    "clone": {edits.in_plain_clone: 3},
    "clock": {upheavals.set_clock: 2},
    "wipe": {upheavals.wipe: 2},
    "unmount": {upheavals.unmount: 1},
}


def kinds_of(seed):
    if (named := os.environ.get("STRESS_KINDS")) is not None:
        kinds = named.replace(",", " ").split()
        expect(set(kinds) <= set(KINDS), f"the kinds are: {' '.join(KINDS)}")
        return kinds
    # These two are settings, so some stories must go without them.
    off = {"mirror": seed % 3 == 0, "review": seed % 2 == 0}
    return [kind for kind in KINDS if not off.get(kind)]


def begin(story):
    for name in "xyz":
        story.machines.append(it := story.new_machine(name))
        it.has_mirror = story.has_mirror
        it.start()
        it.add_remote()
    # Memories that all have, so that the first steps can already clash.
    for path in edits.NAMES[:2]:
        story.note(it, f"a person {edits.describe(path, None, text := story.pen.memory())}")
        it.ws.command("write", path, input=text)
        story.record(it, event := change(None, text, claim=path))
        story.accepted |= event.written
    for it in reversed(story.machines):
        story.sync(it)


def state(story, it):
    files, review = story.sync(it), it.ask("review") if story.has_review else []
    # The order of the list goes by each machine's own clock.
    return files, it.pins(), sorted((item["path"], item["status"]) for item in review)


def converge(story):
    for it in story.machines * 2:
        story.sync(it)
    # What the last of them made of a clash, or redacted on arrival, has yet to reach the first.
    for it in story.machines[:-1]:
        story.sync(it)
    tip = story.host.tip()
    first, *others = (state(story, it) for it in story.machines)
    expect(tip == story.host.tip(), "commits go on")
    expect(all(other == first for other in others), f"they differ: {first} {others}")
    files, pins, _ = first
    faults = [*story.oracle.faults(files, story.events.all), *story.oracle.pin_faults(files, pins)]
    expect(not faults, f"in the end: {'; '.join(faults)}\n    all have {files}")


def play(seed, steps):
    kinds, weights = kinds_of(seed), dict(BASICS)
    for kind in kinds:
        weights |= KINDS[kind]
    is_sealed = seed % 5 == 0
    steps.append(f"{'sealed' if is_sealed else 'plain'} stores, with: {' '.join(kinds)}")
    with ExitStack() as stack:
        story = Story(seed, steps, stack, kinds, is_sealed)
        begin(story)
        for _ in range(STEPS):
            (step,) = story.random.choices(list(weights), weights.values())
            step(story, story.random.choice(story.machines))
        converge(story)


def main(run):
    say(f"{play_seeds(run, 'remote', play, (6, 300), AT_ONCE)} seeds of {STEPS} steps")
