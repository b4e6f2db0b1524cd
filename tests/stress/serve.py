"""The kills of `kill`, with plain files and no mount."""

from .kill import kill_each_backend


def main(run):
    kill_each_backend(run, run.size((1, 8), (4, 25)), fuse=False)
