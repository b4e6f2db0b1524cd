//! `memmount man`

use std::path::PathBuf;

use anyhow::Context;
use clap::CommandFactory;

use super::{Cli, output};

/// Print the man page, or install it with one for each command
#[derive(clap::Args)]
#[command(after_help = "Example:
  memmount man | man -l -
  memmount man --to ~/.local/share/man/man1")]
pub struct Man {
    /// Write all the pages into this folder
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
}

impl Man {
    pub fn run(self) -> anyhow::Result<()> {
        let command = Cli::command().disable_help_subcommand(true);
        if let Some(dir) = self.to {
            let written = std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(command, &dir));
            return written.with_context(|| format!("cannot write to {}", dir.display()));
        }
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        output::bytes(&page)
    }
}
