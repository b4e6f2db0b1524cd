//! `memmount model`

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::recall::model::{self, NAME, Source};

/// Install or remove the model that lets search go by meaning
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount model install\n  memmount model remove")]
pub struct Model {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Fetch the model from Hugging Face, or copy it from a folder
    ///
    /// It takes 23 MB in $XDG_CACHE_HOME/memmount, and serves all of your stores. HF_ENDPOINT names
    /// a mirror, and HTTPS_PROXY a proxy. No text of yours leaves the machine.
    #[command(
        after_help = "Example:\n  memmount model install\n  memmount model install /media/stick/all-MiniLM-L6-v2"
    )]
    Install {
        /// The model, or a folder that holds a copy of it
        #[arg(value_name = "NAME|DIR")]
        source: Option<PathBuf>,
    },
    /// Remove the model, so that search goes by words again
    #[command(after_help = "Example:\n  memmount model remove")]
    Remove,
}

impl Model {
    pub fn run(self) -> anyhow::Result<()> {
        match self.action {
            Action::Install { source } => {
                install(&source.map_or(Ok(Source::Hub), |it| Source::named(&it))?)
            }
            Action::Remove => match model::remove()? {
                Some(folder) => output::line(format_args!(
                    "Removed {NAME} from {}. Search now goes by words.",
                    folder.display()
                )),
                None => output::line("No model is installed."),
            },
        }
    }
}

fn install(source: &Source) -> anyhow::Result<()> {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}")?;
    let bar = ProgressBar::no_length().with_style(style).with_message(NAME);
    let installed = model::install(source, |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    match installed? {
        (folder, true) => output::line(format_args!(
            "Installed {NAME} in {}. From their next search on, your stores go by meaning too.",
            folder.display()
        )),
        (folder, false) => {
            output::line(format_args!("{NAME} is installed already, in {}.", folder.display()))
        }
    }
}
