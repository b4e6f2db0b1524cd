"""POSIX semantics, by pjdfstest. It fails exactly where pjdfstest-failures.toml says."""

import os
import re
import tomllib
from collections import Counter

from .rig.run import HANG, SOURCES, execute, expect, say
from .rig.workspace import BACKENDS, workspace

RESULT = re.compile(r"^(\S+) +(ok|skipped|FAILED)\n(?:\t(.*))?", re.MULTILINE)


def run_suite(backend):
    with workspace(backend) as ws:
        ws.start()
        # The tests that act as other users must be stopped by the mount, not by a folder above it.
        ws.home.chmod(0o755)
        ws.mount.chmod(0o755)
        suite = [f"{os.environ['STRESS_TOOLS']}/pjdfstest", "-c", SOURCES / "pjdfstest.toml"]
        places = ["--path", ws.mount, "--secondary-fs", ws.home]
        output = execute(*suite, *places, check=False, env=ws.env, timeout=5 * HANG).stdout
        ws.check()
        ws.stop()
    results, total = RESULT.findall(output), re.search(r"(\d+) total", output)
    expect(total and int(total[1]) == len(results) > 0, f"it did not finish:\n{output[-2000:]}")
    return results


def judge(results, listed):
    """Counts the outcomes, with each failure under its reason."""
    tally, surprises = Counter(), []
    for test, outcome, message in results:
        entry = next((it for it in listed if re.fullmatch("|".join(it["tests"]), test)), None)
        if entry is None or outcome == "skipped":
            expected, heading = outcome != "FAILED", outcome
        elif outcome == "ok":
            expected, heading = entry.get("may_pass", False), outcome
        else:
            expected, heading = re.search(entry["message"], message), entry["reason"]
        tally[heading] += 1
        if not expected:
            surprises.append(f"{test}: {outcome} {message} (listed: {entry and entry['reason']})")
    expect(not surprises, "\n".join(["not as listed:", *surprises]))
    return tally


def main(run):
    listed = tomllib.loads((SOURCES / "pjdfstest-failures.toml").read_text())["failure"]
    for backend in run.size(BACKENDS[:1], BACKENDS):
        tally = judge(run_suite(backend), listed)
        say(f"{backend}: {tally.pop('ok')} passed, {tally.pop('skipped', 0)} skipped; failed:")
        for reason, count in tally.most_common():
            say(f"{count:5} {reason}")
