//! `memmount unmount`

use super::{Context, NotRunning};
use crate::workspace::Backend;

/// Save, unmount and stop the daemon
///
/// With a remote, it tries a last push, and exits with 1 if that fails.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount unmount")]
pub struct Unmount;

impl Unmount {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (control, status) = context.running()?.ok_or(NotRunning)?;
        let Some(why) = control.stop()? else { return Ok(()) };
        let advice = if status.backend == Some(Backend::Memory.to_string()) {
            "The store was in RAM, so the changes since the push before are lost."
        } else {
            "The changes are saved here. Run `memmount sync` before you throw this folder away."
        };
        anyhow::bail!(
            "the daemon has stopped, but its last push to the remote failed: {why}\n{advice}"
        )
    }
}
