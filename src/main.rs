//! memmount: an agent's memory as a real directory. `docs/architecture.md` is the map.

mod agents;
mod brief;
mod cli;
mod control;
mod daemon;
mod folder;
mod git;
mod joint;
mod journal;
mod keys;
mod mcp;
mod mirror;
mod model;
mod mount;
mod os;
mod personal;
mod process;
mod remote;
mod search;
mod store;
mod text;
mod tidy;
mod tool;
mod ui;

#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
