//! The command line: a file for each command. Results go to stdout, and messages to stderr.

mod blame;
mod brief;
mod call;
mod check;
mod choice;
mod clear;
mod completions;
mod connect;
mod context;
mod diff;
mod disconnect;
mod doctor;
mod empty_store;
mod export;
mod handoff;
mod help;
mod history;
mod hook;
mod import;
mod key;
mod linked;
mod log;
mod ls;
mod man;
mod mcp;
mod migrate;
mod model;
mod moment;
mod mount;
mod mv;
mod notices;
mod output;
mod own_notes;
mod pin;
mod projects;
mod redact;
mod remote;
mod restore;
mod review;
mod rm;
mod search;
mod secrets;
mod show;
mod start;
mod status;
mod sync;
mod tidy;
mod ui;
mod undo;
mod unmount;
mod write;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use choice::Choice;
use context::{Context, NotRunning};
use output::Exit;

/// One memory for all of your AI agents, as a real directory with history and undo
#[derive(Parser)]
#[command(
    version,
    after_help = "Example:\n  memmount connect\n  grep -r tabs memories\n\n`memmount help COMMAND` says more, with an example."
)]
struct Cli {
    #[command(flatten)]
    choice: Choice,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Mount(mount::Mount),
    Serve(mount::Serve),
    Start(start::Start),
    #[command(visible_alias = "stop")]
    Unmount(unmount::Unmount),
    Status(status::Status),
    Projects(projects::Projects),
    Call(call::Call),
    Sync(sync::Sync),
    Remote(remote::Remote),
    Ls(ls::Ls),
    Log(log::Log),
    History(history::History),
    Show(show::Show),
    Write(write::Write),
    Mv(mv::Mv),
    Rm(rm::Rm),
    Diff(diff::Diff),
    Restore(restore::Restore),
    Undo(undo::Undo),
    Review(review::Review),
    Blame(blame::Blame),
    Tidy(tidy::Tidy),
    Redact(redact::Redact),
    Pin(pin::Pin),
    Unpin(pin::Unpin),
    Clear(clear::Clear),
    Export(export::Export),
    Import(import::Import),
    Search(search::Search),
    Model(model::Model),
    Brief(brief::Brief),
    Handoff(handoff::Handoff),
    Hook(hook::Hook),
    Ui(ui::Ui),
    Mcp(mcp::Mcp),
    Connect(connect::Connect),
    Disconnect(disconnect::Disconnect),
    Check(check::Check),
    Migrate(migrate::Migrate),
    Key(key::Key),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
    Man(man::Man),
}

/// What memmount or git starts it as. Apart from the commands, so that no shell completes these.
#[derive(Parser)]
enum Process {
    Daemon,
    Guardian {
        dir: PathBuf,
    },
    MergeDriver {
        base: PathBuf,
        ours: PathBuf,
        theirs: PathBuf,
    },
    /// Tells `connect` which program is behind a wrapper.
    OwnPath,
}

impl Cli {
    fn run(self) -> anyhow::Result<()> {
        let context = match self.command {
            // Before anything can fail.
            Command::Hook(command) => return command.run(self.choice),
            Command::Start(command) => return command.run(&self.choice),
            Command::Model(command) => return command.run(),
            _ => Context::new(&self.choice)?,
        };
        match self.command {
            Command::Hook(_) | Command::Model(_) | Command::Start(_) => Ok(()),
            Command::Brief(command) => command.run(&context),
            Command::Handoff(command) => command.run(&context),
            Command::Mount(command) => command.run(&context),
            Command::Serve(command) => command.run(&context),
            Command::Unmount(command) => command.run(&context),
            Command::Status(command) => command.run(&context),
            Command::Projects(command) => command.run(&context),
            Command::Call(command) => command.run(&context),
            Command::History(command) => command.run(&context),
            Command::Show(command) => command.run(&context),
            Command::Sync(command) => command.run(&context),
            Command::Remote(command) => command.run(&context),
            Command::Ls(command) => command.run(&context),
            Command::Log(command) => command.run(&context),
            Command::Write(command) => command.run(&context),
            Command::Mv(command) => command.run(&context),
            Command::Rm(command) => command.run(&context),
            Command::Diff(command) => command.run(&context),
            Command::Restore(command) => command.run(&context),
            Command::Undo(command) => command.run(&context),
            Command::Review(command) => command.run(&context),
            Command::Blame(command) => command.run(&context),
            Command::Tidy(command) => command.run(&context),
            Command::Redact(command) => command.run(&context),
            Command::Pin(command) => command.run(&context),
            Command::Unpin(command) => command.run(&context),
            Command::Clear(command) => command.run(&context),
            Command::Export(command) => command.run(&context),
            Command::Import(command) => command.run(&context),
            Command::Check(command) => command.run(&context),
            Command::Migrate(command) => command.run(&context),
            Command::Key(command) => command.run(&context),
            Command::Search(command) => command.run(&context),
            Command::Mcp(command) => command.run(&context),
            Command::Connect(command) => command.run(&context),
            Command::Disconnect(command) => command.run(&context),
            Command::Ui(command) => command.run(&context),
            Command::Doctor(command) => command.run(&context),
            Command::Completions(command) => command.run(),
            Command::Man(command) => command.run(),
        }
    }
}

pub fn main() -> ExitCode {
    let outcome = match Process::try_parse() {
        Ok(Process::Daemon) => crate::daemon::run_launched(),
        Ok(Process::OwnPath) => crate::os::program::print_own_path(),
        Ok(Process::Guardian { dir }) => crate::doors::mount::guard(&dir).map_err(Into::into),
        Ok(Process::MergeDriver { base, ours, theirs }) => {
            crate::doors::mirror::prepare_merge(&[base, ours, theirs])
        }
        Err(_) if help::asks_for_all() => help::print_all(Cli::command()),
        Err(_) => {
            let matches = help::with_usual_commands(Cli::command()).get_matches();
            Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).run()
        }
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if let Some(Exit(code)) = error.downcast_ref() {
        return ExitCode::from(*code);
    }
    output::say(format_args!("memmount: {error:#}"));
    ExitCode::from(if error.is::<NotRunning>() { output::NOT_RUNNING } else { output::FAILED })
}
