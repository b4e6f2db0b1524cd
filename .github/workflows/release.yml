# Builds the packages for a tag such as v0.3.0, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build
        run: rustup update stable && scripts/release
      - name: Check that the tag is the version
        run: test -e "dist/memmount-${GITHUB_REF_NAME#v}-x86_64-linux.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist

  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the programs that the tests drive
        run: |
          rustup update stable
          brew install bash coreutils findutils fish gnu-sed gnu-tar grep jq neovim ripgrep rsync tmux
          for tool in coreutils findutils gnu-sed gnu-tar grep; do
            echo "$(brew --prefix "$tool")/libexec/gnubin" >>"$GITHUB_PATH"
          done
      - name: Run the tests that need no mount
        run: scripts/test-portable
      - name: Build for Apple silicon and Intel
        run: scripts/release
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: dist

  draft:
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release, with the checksums of both systems
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        working-directory: dist
        run: |
          rm SHA256SUMS
          sums=$(sha256sum -- *)
          echo "$sums" >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
