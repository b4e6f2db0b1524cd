//! `memmount ui`

use std::io::{IsTerminal, stdin, stdout};

use anyhow::ensure;

use super::Context;
use crate::workspace::CONTROL_SOCKET;

/// Watch agents work and tidy up after them, in the terminal
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount ui")]
pub struct Ui;

impl Ui {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        ensure!(
            stdin().is_terminal() && stdout().is_terminal(),
            "the UI needs a terminal\n`memmount ls` and `memmount log --follow` show the same without one."
        );
        let (_, status) = context.start_existing()?;
        crate::ui::run(&context.workspace.path(CONTROL_SOCKET), status)
    }
}
