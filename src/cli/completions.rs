//! `memmount completions`

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, output};

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  memmount completions bash > ~/.local/share/bash-completion/completions/memmount
  memmount completions zsh > ~/.zfunc/_memmount
  memmount completions fish > ~/.config/fish/completions/memmount.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "memmount", &mut script);
        output::bytes(&script)
    }
}
