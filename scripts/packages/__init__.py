"""Builds the packages of a release. `scripts/release` runs it."""
