//! The model that turns a text into a vector: where its files are, and whether they are sound.

mod download;
mod encoder;
mod install;
mod tokens;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use sha2::{Digest, Sha256};

use crate::os::xdg_folder::XdgFolder;
pub use encoder::{Encoder, Priority, Vector};
pub use install::{Source, install, remove};

pub const NAME: &str = "all-MiniLM-L6-v2";
const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
/// The commit that has the files below.
const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
pub const ADVICE: &str = "To search by meaning too, run `memmount model install`. It fetches 23 MB, and runs on this machine.";

struct ModelFile {
    /// In the repository, and in our folder.
    path: &'static str,
    size: u64,
    sha256: &'static str,
}

const WEIGHTS: ModelFile = ModelFile {
    path: "onnx/model_quantized.onnx",
    size: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
const VOCABULARY: ModelFile = ModelFile {
    path: "tokenizer.json",
    size: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};
const FILES: [ModelFile; 2] = [VOCABULARY, WEIGHTS];

impl ModelFile {
    /// Hands `keep` all that `source` has, and then fails unless that was this file.
    fn verify(
        &self,
        source: impl Read,
        mut keep: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let (mut source, mut buffer) = (source.take(self.size + 1), vec![0; 64 << 10]);
        let (mut hash, mut size) = (Sha256::new(), 0);
        while let read @ 1.. = source.read(&mut buffer)? {
            hash.update(&buffer[..read]);
            keep(&buffer[..read])?;
            size += read as u64;
        }
        ensure!(size >= self.size, "it is cut short, at {size} of {} bytes", self.size);
        ensure!(hex::encode(hash.finalize()) == self.sha256, "its SHA-256 is not that of {NAME}");
        Ok(())
    }

    fn read(&self, folder: &Path, keep: impl FnMut(&[u8]) -> io::Result<()>) -> anyhow::Result<()> {
        let path = folder.join(self.path);
        let read = File::open(&path).map_err(Into::into).and_then(|file| self.verify(file, keep));
        read.map_err(|error| {
            let path = path.display();
            anyhow!(
                "the model's file {path} is unusable: {error}; `memmount model install` mends it"
            )
        })
    }

    fn load(&self, folder: &Path) -> anyhow::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.size as usize);
        self.read(folder, |part| io::Write::write_all(&mut bytes, part)).map(|()| bytes)
    }
}

const FOLDER: XdgFolder =
    XdgFolder { name: "model", variable: "XDG_CACHE_HOME", default: ".cache" };

/// Where the model is, or would be.
pub fn folder() -> anyhow::Result<PathBuf> {
    let folder = FOLDER.find(&Path::new("memmount").join(NAME));
    folder.context("there is no home folder for the model; set HOME")
}

/// The model's files as they are now. Two are equal unless something has written to those.
#[derive(Clone, PartialEq, Eq)]
pub struct Installed {
    folder: PathBuf,
    stamps: [Option<(u64, u64, i64, i64)>; 2],
}

impl Installed {
    /// None if there is neither file.
    pub fn find() -> Option<Self> {
        let folder = folder().ok()?;
        let stamps = FILES.map(|file| match folder.join(file.path).metadata() {
            Ok(it) => Some((it.ino(), it.len(), it.ctime(), it.ctime_nsec())),
            Err(error) => (error.kind() != ErrorKind::NotFound).then(Default::default),
        });
        stamps.iter().any(Option::is_some).then_some(Self { folder, stamps })
    }

    /// It holds next to nothing in RAM.
    pub fn verify(&self) -> anyhow::Result<()> {
        FILES.iter().try_for_each(|file| file.read(&self.folder, |_| Ok(())))
    }

    pub fn load(&self) -> anyhow::Result<Encoder> {
        Encoder::new(WEIGHTS.load(&self.folder)?, &VOCABULARY.load(&self.folder)?)
    }
}
