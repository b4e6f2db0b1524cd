"""What the scenarios share: a daemon, its clients, and processes that load it."""
