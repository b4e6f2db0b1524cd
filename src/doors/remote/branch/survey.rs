//! Finding out what the branch holds at its tip, from as little of its history as will do.

use anyhow::bail;

use super::authorship::TRAILER;
use super::files::Reader;
use super::layout::{MANIFEST, MAX_BLOB, Manifest, VERSION};
use super::manifest::PLAIN_BRANCH;
use super::replay::{replay, take_strays};
use super::{Branch, format1};
use crate::doors::remote::round::Round;
use crate::git::bare::{Bare, ObjectId};

/// How many commits more are fetched at first, in search of one of ours.
const FIRST_DEPTH: u32 = 16;
const TAMPERED: &str = "the branch was tampered with, and nothing of that was taken; delete the branch, \
    or reset it to memmount's last commit, and the memories are pushed again";

/// How to read the branch at one commit.
pub struct Survey {
    pub tip: ObjectId,
    /// memmount's last commit, which has the lineages.
    pub own: Option<ObjectId>,
    pub manifest: Option<Manifest>,
    pub is_format1: bool,
}

fn manifest_at(git: &Bare<'_>, commit: &str) -> anyhow::Result<Option<Manifest>> {
    Ok(git.file_at(commit, MANIFEST, MAX_BLOB)?.and_then(|it| serde_json::from_slice(&it).ok()))
}

fn last_own_commit(git: &Bare<'_>, tip: &str) -> anyhow::Result<Option<ObjectId>> {
    let mut depth = FIRST_DEPTH;
    loop {
        let own = git.last_commit_with_line(tip, TRAILER)?;
        if own.is_some() || !git.is_shallow() || depth == u32::MAX {
            return Ok(own);
        }
        git.deepen(Some(depth).filter(|depth| *depth < 1 << 16))?;
        depth = if depth < 1 << 16 { depth * FIRST_DEPTH } else { u32::MAX };
    }
}

impl Round<'_> {
    pub fn survey(&self, tip: ObjectId) -> anyhow::Result<Survey> {
        let at_tip = manifest_at(self.git, &tip)?;
        // Before more of it is fetched, since it may be a large project's.
        if at_tip.is_none() && self.state.progress.last_sync.is_none() {
            self.check_foreign(&tip)?;
        }
        let own = last_own_commit(self.git, &tip)?;
        let at_own = own.as_ref().filter(|own| **own != tip).map(|own| manifest_at(self.git, own));
        let manifest = at_own.transpose()?.flatten().or(at_tip);
        let is_format1 = match &manifest {
            Some(manifest) => manifest.version < VERSION,
            None => self.check_foreign(&tip)?,
        };
        if is_format1 && self.git.is_shallow() {
            self.git.deepen(None)?;
        }
        Ok(Survey { tip, own: own.filter(|_| manifest.is_some()), manifest, is_format1 })
    }
}

impl Survey {
    /// `known` is the branch at another commit, whose files need not be read again.
    pub fn read(self, reader: &mut Reader<'_>, known: Branch) -> anyhow::Result<Branch> {
        let (git, tip, is_encrypted) = (reader.git, &self.tip, reader.layout.is_encrypted());
        let since = |base: Option<&str>| git.commits_since(base, tip, format1::COMMITTER);
        let mut branch = if self.is_format1 {
            replay(Branch::default(), reader, &since(None)?)?
        } else {
            let base = match &self.own {
                // Nobody but a holder of the key commits to an encrypted branch.
                _ if is_encrypted => tip.clone(),
                Some(own) => own.clone(),
                // Whoever has squashed the history has kept the pieces.
                None => {
                    since(None)?.into_iter().next().map_or_else(|| tip.clone(), |first| first.id)
                }
            };
            let mut branch = known;
            let strays = branch.read_pieces(reader, &base)?;
            take_strays(&mut branch, reader, strays)?;
            if base == *tip { branch } else { replay(branch, reader, &since(Some(&base))?)? }
        };
        let is_empty = branch.files.by_name.is_empty();
        if is_encrypted
            && !is_empty
            && reader.authorship(tip)?.proof.is_none_or(|(_, sum)| sum != branch.files.sum)
        {
            bail!(if self.manifest.is_none() { PLAIN_BRANCH } else { TAMPERED });
        }
        (branch.manifest, branch.is_format1) = (self.manifest, self.is_format1);
        Ok(branch)
    }
}
