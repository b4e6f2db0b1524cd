//! Which paths, and symlinks to which paths, can be on a branch. Pure.

use std::collections::BTreeMap;
use std::path::Component;

use super::lineage::Texts;
use crate::store::{FORMER_PERSONAL, MemPath, PERSONAL};

/// Our own folder, on the branch and in a workspace.
pub const OWN: &str = ".memmount";

/// Why a memory can neither go to the branch nor come from it, if it cannot.
pub fn objection(path: &MemPath, texts: &Texts) -> Option<&'static str> {
    let links = Vec::from_iter(texts.each().into_iter().flatten().filter(|text| text.is_link()));
    let top = path.relative().split('/').next().unwrap_or_default();
    // What a git host takes for its own files, and refuses a whole push for.
    let is_gits = |name: &str| {
        let name = name.trim_end_matches(['.', ' ']).to_lowercase();
        [".git", "git~1", ".gitmodules"].contains(&&*name)
            || (name.starts_with(".git") && !links.is_empty())
    };
    if path.is_root() || path.relative().split(['/', '\\', ':']).any(is_gits) {
        Some("git keeps that name for itself")
    } else if top.eq_ignore_ascii_case(OWN) || path.is_personal() {
        Some("its folder's name is reserved")
    } else if top.starts_with(FORMER_PERSONAL) {
        Some("it was meant to be personal, and travels only from another folder")
    } else {
        links
            .iter()
            .any(|link| leads_out(path, &link.bytes))
            .then_some("it is a symlink that leads out")
    }
}

/// A `..` after a name counts too, since that name may be a symlink itself.
fn leads_out(link: &MemPath, target: &[u8]) -> bool {
    let Ok(target) = str::from_utf8(target) else { return true };
    let parts = Vec::from_iter(
        std::path::Path::new(target).components().filter(|it| *it != Component::CurDir),
    );
    let ups = parts.iter().take_while(|part| **part == Component::ParentDir).count();
    let is_name =
        |part: &Component<'_>| matches!(part, Component::Normal(name) if *name != PERSONAL);
    target.is_empty()
        || target.len() > 4000
        || target.contains('\0')
        || ups > link.relative().matches('/').count()
        || !parts[ups..].iter().all(is_name)
}

/// Those of `paths` that cannot exist together with a file at `path`.
pub fn in_the_way<'a, T>(
    paths: &'a BTreeMap<MemPath, T>,
    path: &'a MemPath,
) -> impl Iterator<Item = &'a T> {
    let below = paths.range(path.child("")..).take_while(|(other, _)| other.is_within(path));
    path.ancestors().filter_map(|above| paths.get(&above)).chain(below.map(|(_, it)| it))
}
