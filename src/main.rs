//! memmount: an agent's memory as a real directory. `docs/architecture.md` is the map.

// Some of the store and of `process` serves only the mount.
#![cfg_attr(any(not(target_os = "linux"), feature = "portable"), allow(dead_code, unused_imports))]

mod agents;
mod cli;
mod daemon;
mod doors;
mod export;
mod git;
mod journal;
mod keys;
mod mcp;
mod os;
mod process;
mod protocol;
mod recall;
mod store;
mod text;
mod ui;
mod workspace;

#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
