"""The scenarios of scripts/stress, a module for each part. README.md describes them."""
