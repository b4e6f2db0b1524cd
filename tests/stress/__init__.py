"""The scenarios of scripts/stress, a module for each part. docs/reliability.md describes them."""
