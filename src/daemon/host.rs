//! The requests of the control socket that need more than the store.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use anyhow::Context;

use super::doors::Doors;
use super::{Event, backend};
use crate::doors::control::{Host, StopReply};
use crate::keys::{Credentials, Keys, Secret};
use crate::protocol::{Outcome, Status};
use crate::store::{Author, Done, SecretText};
use crate::text;
use crate::workspace::Address;

impl Doors {
    fn verdict_on_deletes(&self, verb: &str, done: Done<usize>) -> anyhow::Result<Outcome> {
        anyhow::ensure!(
            done.value > 0,
            "no deletes are held; `memmount status` has a warning when some are"
        );
        let summary = format!("{verb} {}", text::count(done.value, "memory"));
        let personal = self.recall.personal.is_itself();
        Ok(Outcome { summary, change: done.change, personal, ..Outcome::default() })
    }
}

impl Host for Doors {
    fn status(&self) -> anyhow::Result<Status> {
        self.describe()
    }

    fn sync(&self, take_branch: bool) -> anyhow::Result<Vec<String>> {
        let mirror = |take_branch| {
            let behind = self.mirror.as_ref()?.sync(take_branch);
            Some(
                behind
                    .map(|why| Vec::from_iter(why.map(|it| format!("The mirror is behind: {it}")))),
            )
        };
        let Some(remote) = self.remotes.get() else {
            let advice = "there is no mirror, and no remote\nRun `memmount unmount`, then `memmount mount --mirror AGENTS.md`. \
                Or run `memmount remote add URL`.";
            return mirror(take_branch).context(advice)?;
        };
        // Before the remote, for its edits, and after it, for what has come. Neither holds up the other.
        _ = mirror(take_branch);
        let synced = remote
            .sync(None)
            .context("the sync with the remote failed, and the daemon tries again");
        let mut notices = synced.and(mirror(false).transpose())?.unwrap_or_default();
        notices.extend(remote.held_warning().map(|it| format!("Not everything was pushed: {it}")));
        Ok(notices)
    }

    fn confirm_deletes(&self, author: &Author) -> anyhow::Result<Outcome> {
        let done = match self.remotes.get() {
            Some(remote) => Done { value: remote.confirm_deletes()?, change: None },
            None => self.held_deletes.confirm(&self.store, author)?,
        };
        self.verdict_on_deletes("Deleted", done)
    }

    fn undo_deletes(&self, author: &Author) -> anyhow::Result<Outcome> {
        let done = match self.remotes.get() {
            Some(remote) => remote.undo_deletes(author)?,
            None => Done { value: self.held_deletes.dismiss(&self.store), change: None },
        };
        self.store.acknowledge()?;
        self.verdict_on_deletes("Kept", done)
    }

    fn note_cleared(&self) -> anyhow::Result<()> {
        self.remotes.get().map_or(Ok(()), |remote| remote.confirm_deletes().map(drop))
    }

    fn fetch(&self, timeout: Duration) {
        if let Some(remote) = self.remotes.get() {
            remote.fetch_soon(timeout);
        }
    }

    fn remote_advice(&self) -> Option<String> {
        self.remotes.get().map(|remote| remote.redaction_advice())
    }

    fn add_remote(&self, address: Address, credentials: Credentials) -> anyhow::Result<()> {
        self.remotes.add(address, credentials, &self.config)
    }

    fn remove_remote(&self) -> anyhow::Result<()> {
        self.remotes.remove()
    }

    fn flush_without(&self, secret: &SecretText) -> Vec<String> {
        let mirror = self.mirror.as_ref().and_then(|mirror| mirror.redact(secret).err());
        let folder = self.folder.as_ref().and_then(|folder| {
            folder
                .checkpoint()
                .map_or_else(|error| Some(format!("{error:#}")), |()| folder.problem())
        });
        let mirror = mirror.map(|why| format!("the mirror, since {why:#}"));
        mirror
            .into_iter()
            .chain(folder.map(|why| format!("the plain files, since {why}")))
            .collect()
    }

    fn copies_elsewhere(&self) -> Vec<String> {
        let in_git = "git's commits, stashes and clones, if they have the mirror or the memories";
        let others =
            "the mirrors of the other machines, and the backups and old pages of the server";
        let rescued = backend::rescued_notice(&self.workspace)
            .map(|_| "the rescued stores in .memmount/".to_owned());
        let always = "exports, backups, and the transcripts of agents that have read it";
        let places = [Some(in_git), self.store.is_shared().then_some(others), Some(always)];
        places
            .into_iter()
            .flatten()
            .map(str::to_owned)
            .chain(rescued)
            .chain(self.remote_advice())
            .collect()
    }

    fn keys(&self) -> anyhow::Result<&Keys> {
        self.keys
            .as_deref()
            .context("this store has no keys; `memmount migrate --help` shows how to encrypt it")
    }

    fn check_key(&self, passphrase: Option<Secret>) -> anyhow::Result<()> {
        let key_file = self.config.key_file.clone();
        self.keys()?.check(&Credentials { key_file, passphrase, insist_on_file: false })
    }

    fn stay(&self) {
        self.is_asked_for.store(true, SeqCst);
    }

    fn stop(&self, reply: StopReply) {
        _ = self.events.send(Event::Stop(reply));
    }
}
