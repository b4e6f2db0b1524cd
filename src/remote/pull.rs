//! Bringing the memories up to the branch: commit by commit, or else by only adding.

use std::collections::{BTreeSet, HashSet};

use anyhow::{bail, ensure};

use super::authors::by_author;
use super::authorship::{Authorship, COMMITTER};
use super::branch::{Branch, Reader};
use super::incoming::Incoming;
use super::manifest::PLAIN_BRANCH;
use super::progress::Progress;
use super::round::Round;
use crate::store::{Author, Awaited, MemPath, REMOTE_NOTE, Time, Via, View};

const TAMPERED: &str = "the branch was tampered with, and nothing of that was taken; delete the branch, \
    or reset it to memmount's last commit, and the memories are pushed again";

/// Whether no memory of `old` is left in `new`, under its name or another.
fn is_emptied(old: &Branch, new: &Branch) -> bool {
    let is_kept = || {
        let texts = HashSet::<_>::from_iter(new.texts().map(|(_, content)| content));
        old.texts().any(|(_, content)| texts.contains(&content))
    };
    let lost_all = old.texts().next().is_some()
        && old.texts().all(|(path, _)| new.text(path).is_none())
        && !is_kept();
    lost_all || (old.manifest.is_some() && new.manifest.is_none())
}

impl Round<'_> {
    /// Brings the memories and `state.branch` up to `tip`.
    pub fn pull(&mut self, reader: &mut Reader<'_>, tip: Option<&str>) -> anyhow::Result<()> {
        if tip.is_some() && tip == self.state.branch.commit.as_deref() {
            return Ok(());
        }
        self.store.subscribers.refresh(Awaited::All);
        let is_followed = match tip {
            Some(tip) => self.confirm_pushes(tip).and_then(|()| self.merge_commits(reader, tip))?,
            None => false,
        };
        if !is_followed {
            self.start_anew(reader, tip)?;
        }
        self.state.progress.unconfirmed.clear();
        self.state.progress.save(self.store)?;
        Ok(self.store.acknowledge()?)
    }

    /// Finds out whether a push got through although this machine never heard so.
    fn confirm_pushes(&mut self, tip: &str) -> anyhow::Result<()> {
        let progress = &mut self.state.progress;
        for (commit, sent) in progress.unconfirmed.clone().into_iter().rev() {
            if self.git.line_of_commits(&commit, tip, COMMITTER)?.is_some() {
                progress.confirm(commit, sent);
                self.unsent.lock().forget_up_to(sent);
                break;
            }
        }
        Ok(())
    }

    /// Merges the commits from the base on, one by one. Says whether that led to `tip`.
    fn merge_commits(&mut self, reader: &mut Reader<'_>, tip: &str) -> anyhow::Result<bool> {
        let Some(base) = self.state.progress.base.clone() else { return Ok(false) };
        let Some(commits) = self.git.line_of_commits(&base, tip, COMMITTER)? else {
            return Ok(false);
        };
        if self.state.branch.commit.as_ref() != Some(&base) {
            self.state.branch = reader.advance(&Branch::default(), &base)?.0;
        }
        for commit in commits {
            let old = self.state.branch.clone();
            let (new, mut paths) = reader.advance(&old, &commit)?;
            let is_forged =
                reader.layout.is_sealed() && !(new.is_proven() && new.number() > old.number());
            if is_forged || (new.authorship.is_foreign && is_emptied(&old, &new)) {
                return Ok(false);
            } else if let Some(time) = new.authorship.knows_until {
                // Its maker had to guess what is old, and knew nothing of these changes.
                let unknown = self.changed_since(&paths, time)?;
                paths.retain(|path| !unknown.contains(path));
                let news = self.without_old_texts(&new, unknown)?;
                self.merge(
                    reader,
                    (&Branch::default(), &new),
                    &news,
                    &new.authorship,
                    &self.state.progress,
                )?;
            }
            let progress = Progress {
                base: Some(commit),
                unconfirmed: Vec::new(),
                ..self.state.progress.clone()
            };
            self.merge(reader, (&old, &new), &paths, &new.authorship, &progress)?;
            (self.state.branch, self.state.progress) = (new, progress);
        }
        Ok(true)
    }

    fn changed_since(
        &self,
        paths: &BTreeSet<MemPath>,
        time: Time,
    ) -> anyhow::Result<BTreeSet<MemPath>> {
        let (mut changed, history) = (BTreeSet::new(), self.store.history()?);
        for path in paths {
            if history.last_change_time(path)?.is_some_and(|last| last > time) {
                changed.insert(path.clone());
            }
        }
        Ok(changed)
    }

    /// Those of `paths` at which `branch` has a text that the memory has never had.
    fn without_old_texts(
        &self,
        branch: &Branch,
        paths: BTreeSet<MemPath>,
    ) -> anyhow::Result<BTreeSet<MemPath>> {
        let (mut news, history) = (BTreeSet::new(), self.store.history()?);
        for path in paths {
            if branch.text(&path).map(|(_, text)| history.had(&path, text)).transpose()?
                == Some(false)
            {
                news.insert(path);
            }
        }
        Ok(news)
    }

    /// For a branch that no known commit leads to, or none. Taking that in only adds.
    fn start_anew(&mut self, reader: &mut Reader<'_>, tip: Option<&str>) -> anyhow::Result<()> {
        let (nothing, is_first) = (Branch::default(), self.state.progress.last_sync.is_none());
        let (new, paths) =
            tip.map(|tip| reader.advance(&nothing, tip)).transpose()?.unwrap_or_default();
        if reader.layout.is_sealed() && !new.has_no_files() && !new.is_proven() {
            bail!(if is_first && new.manifest.is_none() { PLAIN_BRANCH } else { TAMPERED });
        }
        let mut news = self.without_old_texts(&new, paths.clone())?;
        // A first sync brings everything, also what was once deleted here, and the pins of what is equal.
        let tree = self.store.tree();
        let is_not_behind = |path: &MemPath| {
            tree.memory(path).is_none_or(|live| live.content() == new.text(path).map(|it| it.1))
        };
        news.extend(paths.into_iter().filter(|path| is_first && is_not_behind(path)));
        for (authorship, paths) in by_author(reader, &new, tip.unwrap_or_default(), news)? {
            self.merge(reader, (&nothing, &new), &paths, &authorship, &self.state.progress)?;
        }
        let progress = &mut self.state.progress;
        let had_base = std::mem::replace(&mut progress.base, new.commit.clone()).is_some();
        progress.knows_until = progress.knows_until.or(progress.last_sync);
        (self.state.branch, self.state.was_rewritten) =
            (new, self.state.was_rewritten || !is_first);
        if had_base {
            // Whoever rewrote the branch may have meant its history to go.
            progress.save(self.store)?;
            reader.close();
            self.git.discard()?;
            self.git.prepare()?;
            ensure!(self.git.fetch()?.as_deref() == tip, "the branch keeps changing");
        }
        Ok(())
    }

    /// `progress` is saved in one step with the change.
    fn merge(
        &self,
        reader: &mut Reader<'_>,
        branches: (&Branch, &Branch),
        paths: &BTreeSet<MemPath>,
        authorship: &Authorship,
        progress: &Progress,
    ) -> anyhow::Result<()> {
        let incoming = Incoming::read(reader, branches, paths, authorship)?;
        let author = Author::new(&authorship.actor, Via::Remote);
        self.store.writer().transact(&author, "sync", |txn| {
            let unsent = self.unsent.lock().clone();
            txn.set_host(authorship.host.as_ref().map(|host| format!("{host:.100}")));
            txn.set_note(REMOTE_NOTE, progress)?;
            txn.inherit_conflicts(&authorship.conflicts);
            incoming.stage(txn, &|path| unsent.has_review_change(path))
        })?;
        Ok(())
    }
}
