//! memmount: an agent's memory as a real directory. `docs/architecture.md` is the map.

mod agents;
mod alarm;
mod brief;
mod cli;
mod control;
mod credential;
mod daemon;
mod folder;
mod git;
mod inotify;
mod joint;
mod journal;
mod keys;
mod linger;
mod mcp;
mod mirror;
mod mount;
mod personal;
mod places;
mod process;
mod program;
mod search;
mod socket;
mod store;
mod sys;
mod text;
mod tool;
mod ui;

fn main() -> std::process::ExitCode {
    cli::main()
}
