//! Telling a person's edit from an old text that has come back, by the text alone. Pure.
//!
//! An edit is not followed by a write if only the stamp would change. So a file that differs from
//! its stamp's render may be a new edit, or an old one that an editor has put back.

use std::collections::BTreeMap;

use super::line::Omission;
use super::renders::Blocks;
use crate::store::{Content, MemPath};

/// What the file's blocks are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The stamp is missing or from elsewhere, so there is nothing to compare with.
    Foreign,
    /// git wrote the file before this store followed its repository. The base is the stamp's render.
    Checkout,
    /// The stamp is not the one last seen in the file. The base is its render.
    StaleBuffer,
    /// The base is what the file last held.
    SameBuffer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: MemPath,
    pub base: Option<Content>,
    pub new: Option<Content>,
}

impl Edit {
    pub fn between(path: &MemPath, base: &Blocks, new: &Blocks) -> Self {
        Self { path: path.clone(), base: base.get(path).copied(), new: new.get(path).copied() }
    }
}

pub trait Knowledge {
    /// What the memory holds now.
    fn live(&self, path: &MemPath) -> Option<Content>;
    /// Whether the path has ever had this text.
    fn had(&self, path: &MemPath, content: Content) -> bool;
    /// Whether this very edit was read before, under this stamp or with `false` under any.
    fn read_before(&self, edit: &Edit, same_stamp: bool) -> bool;
}

pub fn decide(
    origin: Origin,
    base: &Blocks,
    (file, omitted): (&Blocks, &BTreeMap<MemPath, Omission>),
    known: &impl Knowledge,
) -> Vec<Edit> {
    // Taking out every block at once is clearing the section, not the memory.
    let emptied = file.is_empty() && base.len() > 1;
    let removed = base
        .keys()
        .filter(|path| !emptied && !file.contains_key(*path) && !omitted.contains_key(*path));
    let edit = |path| Edit::between(path, base, file);
    let is_news = |edit: &Edit| {
        let live = known.live(&edit.path);
        let is_old = || {
            edit.new.is_some_and(|new| known.had(&edit.path, new)) || known.read_before(edit, false)
        };
        match origin {
            _ if edit.new == edit.base => false,
            // A block that is gone from both may have been renamed in both.
            _ if edit.new == live && live.is_some() => false,
            Origin::Foreign | Origin::Checkout => !is_old(),
            Origin::StaleBuffer => !known.read_before(edit, true),
            // An old copy under the same stamp looks like a save, but finds the memory moved on.
            Origin::SameBuffer => live == edit.base || !known.read_before(edit, false),
        }
    };
    file.keys().chain(removed).map(edit).filter(is_news).collect()
}

#[cfg(test)]
mod tests {
    use super::Origin::*;
    use super::*;

    /// Reads `a=1 b=2` as two memories and their texts.
    fn blocks(short: &str) -> Blocks {
        let blocks = short.split(' ').filter_map(|it| it.split_once('='));
        blocks.map(|(name, it)| (MemPath::root().child(name), Content::of(it.as_bytes()))).collect()
    }

    /// A file and a store, each field in the form of [`blocks`].
    #[derive(Clone, Copy, Default)]
    struct Case {
        base: &'static str,
        file: &'static str,
        omitted: &'static str,
        live: &'static str,
        had: &'static str,
        read_under_this_stamp: &'static str,
        read_under_another: &'static str,
    }

    impl Knowledge for Case {
        fn live(&self, path: &MemPath) -> Option<Content> {
            blocks(self.live).remove(path)
        }

        fn had(&self, path: &MemPath, content: Content) -> bool {
            blocks(self.had).remove(path) == Some(content)
        }

        fn read_before(&self, edit: &Edit, same_stamp: bool) -> bool {
            let is_in = |read| blocks(read).remove(&edit.path) == edit.new.or(edit.base);
            is_in(self.read_under_this_stamp) || (!same_stamp && is_in(self.read_under_another))
        }
    }

    impl Case {
        fn new(base: &'static str, file: &'static str, live: &'static str) -> Self {
            Self { base, file, live, ..Self::default() }
        }

        fn edits(&self, origin: Origin) -> Vec<Edit> {
            let omitted = blocks(self.omitted).into_keys().map(|it| (it, Omission::Budget));
            decide(origin, &blocks(self.base), (&blocks(self.file), &omitted.collect()), self)
        }

        /// The origins under which anything is taken.
        fn taken_from(&self) -> Vec<Origin> {
            ALL.into_iter().filter(|origin| !self.edits(*origin).is_empty()).collect()
        }
    }

    const ALL: [Origin; 4] = [Foreign, Checkout, StaleBuffer, SameBuffer];

    #[test]
    fn what_differs_from_the_base_is_an_edit() {
        let case = Case::new("a=1 b=2 c=3", "a=1 b=9 d=4", "a=1 b=2 c=3");
        let edit = |name, base: Option<&str>, new: Option<&str>| {
            let [base, new] = [base, new].map(|it| it.map(|it| Content::of(it.as_bytes())));
            Edit { path: MemPath::root().child(name), base, new }
        };
        let expected = [
            edit("b", Some("2"), Some("9")),
            edit("d", None, Some("4")),
            edit("c", Some("3"), None),
        ];
        ALL.into_iter().for_each(|origin| assert_eq!(case.edits(origin), expected));
    }

    #[test]
    fn an_unedited_file_undoes_nothing() {
        assert_eq!(Case::new("a=1 b=2", "a=1 b=2", "a=9 c=3").taken_from(), []);
    }

    #[test]
    fn an_edit_that_the_memory_has_already_is_none() {
        let case = Case::new("a=1", "a=2", "a=2");
        assert_eq!(case.taken_from(), []);
    }

    #[test]
    fn a_new_text_is_taken_also_if_the_memory_moved_on() {
        assert_eq!(Case::new("a=1", "a=2", "a=3").taken_from(), ALL);
        assert_eq!(Case::new("a=1", "a=2", "").taken_from(), ALL);
    }

    #[test]
    fn only_a_person_goes_back_to_an_earlier_text() {
        let case = Case { had: "a=0", ..Case::new("a=1", "a=0", "a=1") };
        assert_eq!(case.taken_from(), [StaleBuffer, SameBuffer]);
    }

    #[test]
    fn an_edit_that_was_read_counts_again_only_as_a_fresh_save() {
        let case = Case { read_under_this_stamp: "a=2", ..Case::new("a=1", "a=2", "a=3") };
        assert_eq!(case.taken_from(), []);
        assert_eq!(Case { live: "a=1", ..case }.taken_from(), [SameBuffer]);
        let case = Case { read_under_another: "a=2", ..Case::new("a=1", "a=2", "a=3") };
        assert_eq!(case.taken_from(), [StaleBuffer]);
    }

    #[test]
    fn a_removal_is_merged_with_whatever_became_of_the_memory() {
        for live in ["a=1 b=9", "a=1"] {
            assert_eq!(Case::new("a=1 b=2", "a=1", live).taken_from(), ALL);
        }
    }

    #[test]
    fn a_block_that_is_only_listed_is_not_removed() {
        let case = Case::new("a=1 b=2", "a=1", "a=1 b=2");
        assert_eq!(case.taken_from(), ALL);
        assert_eq!(Case { omitted: "b=", ..case }.taken_from(), []);
    }

    #[test]
    fn an_emptied_section_deletes_only_a_sole_memory() {
        assert_eq!(Case::new("a=1 b=2", "", "a=1 b=2").taken_from(), []);
        assert_eq!(Case::new("a=1", "", "a=1").taken_from(), ALL);
    }
}
