# shellcheck shell=bash
# What scripts/run and scripts/test need to set a machine up.

say() { echo "$0: $*" >&2; }

die() {
    say "$@"
    exit 1
}

has() { command -v "$1" >/dev/null; }

install_missing() {
    local need missing=()
    for need in "$@"; do
        has "${need%%:*}" || missing+=("${need#*:}")
    done
    ((${#missing[@]})) || return 0
    install_debian "${missing[@]}"
}

install_debian() {
    local as_root=()
    has apt-get || die "no apt-get here; install these yourself (Debian names): $*"
    if ((EUID != 0)); then
        has sudo || die "no sudo here; as root, run: apt-get install $*"
        as_root=(sudo)
    fi
    say "installing $*"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "$@"
}

# A shell that has not read its profile since rustup ran lacks it on the PATH.
find_rust() {
    has cargo || export PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    has cargo || die "cargo is missing; install Rust from https://rustup.rs"
}
