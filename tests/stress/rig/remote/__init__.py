"""The story of three machines on one git remote: its cast, its steps and its oracle."""
