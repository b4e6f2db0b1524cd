# Builds the packages for a tag such as v0.2.0, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  packages:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build
        run: rustup update stable && scripts/release
      - name: Check that the tag is the version
        run: test -e "dist/memmount-${GITHUB_REF_NAME#v}-x86_64-linux.tar.gz"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
