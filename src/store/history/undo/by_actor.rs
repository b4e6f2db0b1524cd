//! Reversing all that one actor did in a span of time, while keeping what others did meanwhile.

use super::line_history::LineHistory;
use super::replay::TouchedFile;
use crate::store::contents::RollingText;
use crate::store::{Body, Entry, Error, MemPath, Record, Result, Txn, View, worded_lines};
use crate::text::is_binary;

impl Txn<'_> {
    /// Reverses the changes that `matches` picks, and says how many those are.
    pub fn undo_matching(&mut self, matches: &dyn Fn(&Record) -> bool) -> Result<usize> {
        let (replay, count) = self.history()?.replay(matches)?;
        let (mut returns, mut collisions) = (Vec::new(), Vec::new());
        for (path, file) in replay.files.into_iter().chain(replay.displaced) {
            // What someone else has deleted stays deleted.
            if file.bodies.last() == Some(&(None, false)) {
                continue;
            }
            let body = self.body_without_actor(&path, &file, &mut collisions)?;
            let present = self.base().memory(&path).filter(|_| !file.is_deleted());
            let home = file.home.unwrap_or(path.clone());
            let like = |body| Entry {
                body,
                ..file.first.or(present).unwrap_or(Entry::new(body, self.time()))
            };
            let entry = body.map(like);
            if present.map(|it| (&path, it.version())) != entry.map(|it| (&home, it.version())) {
                if present.is_some() {
                    self.remove(&path)?;
                }
                let from = present.map(|_| path).filter(|path| *path != home);
                returns.extend(entry.map(|entry| (from, home, entry)));
            }
        }
        for folder in replay.made_folders.iter().rev() {
            if self.is_empty_folder(folder) {
                self.remove(folder)?;
            }
        }
        let folders = replay.removed_folders.into_iter().map(|(path, entry)| (None, path, entry));
        for (from, path, entry) in folders.chain(returns) {
            match self.get(&path) {
                Some(present) if present.body == entry.body => {}
                None if self.file_above(&path).is_none() => {
                    self.put_version(&path, entry)?;
                    if let (Some(from), Some(entry)) = (from, self.get(&path)) {
                        self.put_moved(&from, &path, entry)?;
                    }
                }
                _ => collisions.push(format!("{path}: another memory has taken its place")),
            }
        }
        if !collisions.is_empty() {
            return Err(Error::Collisions(collisions));
        }
        self.keep_returning_lines_pending()?;
        Ok(count)
    }

    /// None if there would be no file.
    fn body_without_actor(
        &mut self,
        path: &MemPath,
        file: &TouchedFile,
        collisions: &mut Vec<String>,
    ) -> Result<Option<Body>> {
        let first = file.first.map(|entry| entry.body);
        if file.bodies.iter().all(|(_, by_actor)| *by_actor) {
            return Ok(first);
        }
        let (mut history, mut was_deleted): (Option<LineHistory>, _) = (None, false);
        let mut text = RollingText::default();
        for (body, by_actor) in [(first, false)].into_iter().chain(file.bodies.iter().copied()) {
            if body.is_none() && !by_actor && history.is_some() {
                was_deleted = true;
                continue;
            }
            let content = body.and_then(Body::content);
            if std::mem::take(&mut was_deleted) {
                let next = content.map(|it| self.read(it)).transpose()?.unwrap_or_default();
                // Unless it has come back, this is another file of that name.
                if worded_lines(text.bytes()).is_disjoint(&worded_lines(&next)) {
                    (history, text) =
                        (by_actor.then(|| LineHistory::new(&[])), RollingText::default());
                }
            }
            let change = text.go_to(&self.store.contents, content)?;
            if is_binary(&change.reached) || matches!(body, Some(Body::Link(_))) {
                collisions.push(format!("{path}: it is not text, and someone else changed it too"));
                return Ok(first);
            }
            match &mut history {
                Some(history) => history.add(&change, by_actor),
                None => history = Some(LineHistory::new(text.bytes())),
            }
        }
        match history.map_or(Ok(Vec::new()), |history| history.without_actor(text.bytes())) {
            Ok(text) if text.is_empty() && first.is_none() => Ok(None),
            Ok(text) => Ok(Some(Body::File(self.add_content(path, text)?))),
            Err(places) => {
                collisions
                    .extend(places.iter().map(|(line, text)| format!("{path}:{line}: {text:.80}")));
                Ok(first)
            }
        }
    }
}
