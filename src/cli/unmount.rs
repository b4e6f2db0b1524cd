//! `memmount unmount`

use super::{Context, NotRunning};

/// Save, unmount and stop the daemon
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount unmount")]
pub struct Unmount;

impl Unmount {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        context.running()?.ok_or(NotRunning)?.0.stop()
    }
}
