//! memmount: an agent's memory as a real directory. `docs/architecture.md` is the map.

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
