//! Putting the model in its folder, and taking it away.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::{FILES, FOLDER, Installed, ModelFile, NAME, REPOSITORY, REVISION, download, folder};
use crate::os::places::temporary;

pub enum Source {
    Hub,
    Folder(PathBuf),
}

impl Source {
    pub fn named(name: &Path) -> anyhow::Result<Self> {
        if name.is_dir() {
            return Ok(Self::Folder(name.to_owned()));
        } else if ![NAME, REPOSITORY]
            .iter()
            .any(|known| name.as_os_str().eq_ignore_ascii_case(known))
        {
            bail!(
                "{} is neither a folder nor a model that memmount knows\n\
                 Leave it out for {NAME}, or name a folder that holds a copy of that.",
                name.display()
            );
        }
        Ok(Self::Hub)
    }

    fn open(&self, file: &ModelFile) -> anyhow::Result<Box<dyn Read>> {
        let Self::Folder(folder) = self else {
            return download::open(REPOSITORY, REVISION, file.path);
        };
        // A browser saves it without its folder.
        let flat = folder.join(Path::new(file.path).file_name().unwrap_or_default());
        Ok(Box::new(File::open(if flat.exists() { flat } else { folder.join(file.path) })?))
    }

    fn failure(&self, file: &ModelFile, error: &anyhow::Error) -> anyhow::Error {
        let (path, all) = (file.path, FILES.map(|file| file.path).join(" and "));
        match self {
            Self::Hub => anyhow::anyhow!(
                "cannot fetch {path} from {}: {error:#}\nTry again, or check HF_ENDPOINT, HF_TOKEN and your \
                 proxy. Offline, put {all} of {REPOSITORY} in a folder, and name that.",
                download::shown_endpoint()
            ),
            Self::Folder(folder) => anyhow::anyhow!(
                "cannot take {path} from {}: {error:#}\nThat folder needs {all} of {REPOSITORY}.",
                folder.display()
            ),
        }
    }
}

/// Returns its folder, and whether it was not there whole before. A failure changes nothing.
/// `progress` gets how many bytes have come, and of how many.
pub fn install(source: &Source, progress: impl Fn(u64, u64)) -> anyhow::Result<(PathBuf, bool)> {
    let folder = folder()?;
    let needed = Vec::from_iter(FILES.iter().filter(|it| it.read(&folder, |_| Ok(())).is_err()));
    let (mut done, total) = (0, needed.iter().map(|file| file.size).sum());
    let unwritable =
        || format!("cannot write in {}; set XDG_CACHE_HOME to another folder", folder.display());
    let mut fetched = Vec::new();
    for file in &needed {
        let cache = folder.parent().unwrap_or(&folder);
        let made = fs::create_dir_all(cache).and_then(|()| temporary(cache, 0o644));
        let mut copy = made.with_context(unwritable)?;
        let keep = |part: &[u8]| {
            done += part.len() as u64;
            progress(done, total);
            copy.write_all(part)
        };
        let copied = source.open(file).and_then(|bytes| file.verify(bytes, keep));
        copied.map_err(|error| source.failure(file, &error))?;
        fetched.push((copy, folder.join(file.path)));
    }
    for (copy, path) in fetched {
        fs::create_dir_all(path.with_file_name("")).with_context(unwritable)?;
        copy.as_file().sync_all().with_context(unwritable)?;
        copy.persist(&path).with_context(unwritable)?;
    }
    // Without it, only daemons that have our environment find the model.
    _ = FOLDER.point_to(&folder);
    Ok((folder, !needed.is_empty()))
}

/// Returns its folder, if there was a model.
pub fn remove() -> anyhow::Result<Option<PathBuf>> {
    let Some(Installed { folder, .. }) = Installed::find() else { return Ok(None) };
    fs::remove_dir_all(&folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    FOLDER.remove_if_dangling();
    Ok(Some(folder))
}
