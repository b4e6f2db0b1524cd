//! Who wrote each memory last, for a branch that is taken in as a whole.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::authorship::Authorship;
use super::branch::{Branch, Reader};
use super::layout::Role;
use crate::store::MemPath;

/// A group is held in RAM as a whole.
const BYTES_PER_CHANGE: u64 = 64 << 20;

/// `paths` in groups, each with who wrote its memories last.
pub fn by_author(
    reader: &mut Reader<'_>,
    branch: &Branch,
    tip: &str,
    paths: BTreeSet<MemPath>,
) -> anyhow::Result<Vec<(Authorship, BTreeSet<MemPath>)>> {
    // For each file, the newest commit that touched it, with its age and what it left there.
    let mut last = HashMap::new();
    let changes = if paths.is_empty() { Vec::new() } else { reader.git.all_changes(tip)? };
    for (age, (commit, change)) in changes.into_iter().enumerate() {
        last.entry(change.name).or_insert((age, commit, change.new.map(|(_, blob)| blob)));
    }
    let (mut authorships, mut groups) =
        (HashMap::new(), BTreeMap::<_, Vec<(Authorship, BTreeSet<MemPath>, u64)>>::new());
    for path in paths {
        let mut writers = Vec::new();
        for role in [Role::Text, Role::Facts] {
            let blob = branch.get(role, &path).map(|stored| &stored.blob);
            match last.get(reader.layout.name(role, &path).as_bytes()) {
                Some((age, commit, left)) if left.as_ref() == blob => {
                    if !authorships.contains_key(commit) {
                        authorships.insert(commit, reader.authorship(commit)?);
                    }
                    writers.push((*age, authorships[commit].clone()));
                }
                // A merge has made it.
                found if found.is_some() || blob.is_some() => {
                    writers.push((0, Authorship::outsider("git")))
                }
                _ => {}
            }
        }
        let is_foreign = !reader.layout.is_sealed()
            && writers.iter().min_by_key(|(age, _)| *age).is_none_or(|(_, it)| it.is_foreign);
        let authorship =
            Authorship { is_foreign, ..writers.into_iter().next().unwrap_or_default().1 };
        let batches = groups
            .entry((authorship.actor.clone(), authorship.host.clone(), is_foreign))
            .or_default();
        if batches.last().is_none_or(|(.., bytes)| *bytes > BYTES_PER_CHANGE) {
            batches.push((
                Authorship { conflicts: Vec::new(), ..authorship.clone() },
                BTreeSet::new(),
                0,
            ));
        }
        if let Some((shared, paths, bytes)) = batches.last_mut() {
            shared
                .conflicts
                .extend(authorship.conflicts.into_iter().filter(|conflict| conflict.path == path));
            *bytes += branch.text(&path).map_or(0, |(_, content)| content.size);
            paths.insert(path);
        }
    }
    Ok(groups.into_values().flatten().map(|(authorship, paths, _)| (authorship, paths)).collect())
}
