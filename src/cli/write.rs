//! `memmount write`

use std::io::{self, Read};

use anyhow::ensure;

use super::{Context, output};
use crate::protocol::{Command, Data};
use crate::store::{BlobId, Content, Error, MAX_FILE};

/// Save stdin as a memory. This needs no mount
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo 'Use tabs.' | memmount write rules.md")]
pub struct Write {
    /// A memory, which may be new
    path: String,
    /// The hash and size of the text that this one was edited from. Later changes are then kept too
    #[arg(long, value_name = "SHA256:SIZE", value_parser = version)]
    base: Option<Content>,
    /// Add the text as new lines at the end
    #[arg(long, conflicts_with = "base")]
    append: bool,
    #[command(flatten)]
    report: output::Report,
}

fn version(text: &str) -> Result<Content, &'static str> {
    let parse = || {
        let (hash, size) = text.split_once(':')?;
        Some(Content {
            id: BlobId(hex::decode(hash).ok()?.try_into().ok()?),
            size: size.parse().ok()?,
        })
    };
    parse().ok_or("give that version's SHA-256 in hex, a colon, and its size in bytes")
}

impl Write {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (path, mut bytes) = (context.path(&self.path)?, Vec::new());
        io::stdin().take(MAX_FILE + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE, Error::TooLarge(path));
        let data = Data::held(bytes);
        self.report.print(context.control_for_writing(&path)?.run(match self.append {
            true => Command::Append { path, data },
            false => Command::Save { path, base: self.base, data },
        })?)
    }
}
