"""Two clones edit their memories and use git at random. No line is lost, and none comes back."""

from contextlib import ExitStack
from random import Random

from .rig.clone import Clone
from .rig.ledger import Ledger
from .rig.member import Member
from .rig.run import expect, say, temporary_folder
from .rig.seeds import play_seeds
from .rig.workspace import MIRROR, workspace

STEPS = 40
AT_ONCE = 3
# Of pull, sync, commit and push in each clone, until nothing changes.
MAX_ROUNDS = 5


def found_project(first, second, remote, ledger):
    first.git("init", "--bare", remote)
    first.git("init")
    first.git("remote", "add", "origin", remote)
    (first.ws.root / ".gitignore").write_text("/memories/\n/.memmount*\n")
    first.start()
    for _ in range(3):
        ledger.record(first.edit_as_agent(lambda _: ledger.creation()))
    first.sync()
    first.git("add", "--all")
    first.git("commit", "-m", "start")
    first.git("push", "origin", "main")
    # So that the daemon has seen the commit, and git has its merge driver.
    first.sync()
    second.git("clone", remote, ".")
    second.start()


def commit_all(member):
    """Returns whether the file shows the memories."""
    clone = member.clone
    is_written = clone.sync()
    clone.git("commit", "-am", member.label())
    return is_written


def insist(member, *command):
    """Commits and tries again while git refuses, since the daemon may write at any time."""
    for _ in range(MAX_ROUNDS):
        if member.git(*command) or member.clone.has_conflict():
            return member.finish()
        member.finish(abort=True)
        commit_all(member)
    expect(False, f"git keeps refusing to {command[0]}")


def gather(member):
    """Brings every branch and every stash to main."""
    clone = member.clone
    if not clone.is_running:
        clone.start()
    member.branch()
    insist(member, "checkout", "main")
    clone.git("fetch")
    for branch in clone.refs("--no-merged=HEAD", "refs/heads", "refs/remotes"):
        insist(member, "merge", branch)
    while clone.ask("stash", "list"):
        insist(member, "stash", "pop")


def exchange(members):
    """One round. Returns what the clones hold after it."""
    state = []
    for member in members:
        clone = member.clone
        insist(member, "pull", "--no-rebase", "origin", "main")
        expect(commit_all(member), f"{MIRROR} is not written on main")
        clone.git("push", "origin", "main")
        state.append((clone.ask("rev-parse", "HEAD"), clone.is_clean(), clone.memories()))
    return state


def converge(members):
    for _ in range(MAX_ROUNDS):
        first, second = state = exchange(members)
        if first == second and first[1]:
            expect(exchange(members) == state, "the clones agreed, and changed again")
            return first[2]
    expect(False, f"the clones do not converge:\n{first}\n{second}")


def play(seed, steps):
    random = Random(seed)
    ledger = Ledger(random)
    with ExitStack() as stack:
        spaces = (workspace("disk", "--mirror", MIRROR, fuse=False) for _ in "ab")
        clones = [Clone(name, stack.enter_context(next(spaces)), steps) for name in "ab"]
        found_project(*clones, str(stack.enter_context(temporary_folder())), ledger)
        members = [Member(clone, ledger, random) for clone in clones]
        member = members[0]
        for _ in range(STEPS):
            member = random.choice([member, *members])
            member.step()
        steps.append("the end")
        for member in members:
            gather(member)
        faults = list(ledger.faults(converge(members)))
        faults += [fault for member in members for fault in member.faults]
        expect(not faults, "; ".join(faults))
        for clone in clones:
            clone.stop()


def main(run):
    say(f"{play_seeds(run, 'clones', play, (12, 500), AT_ONCE)} seeds of {STEPS} steps")
