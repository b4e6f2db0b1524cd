//! The user's editor.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

/// Runs the user's editor, which may be a command with arguments. The path is never shell text.
pub fn edit(path: &Path) -> anyhow::Result<()> {
    let status = Command::new("sh")
        .args(["-c", r#"eval "${EDITOR:-${VISUAL:-vi}}" '"$1"'"#, "sh"])
        .arg(path)
        .status();
    let status = status.context("The editor did not start")?;
    ensure!(status.success(), "The editor failed ({status}). Set $EDITOR to one that works.");
    Ok(())
}
