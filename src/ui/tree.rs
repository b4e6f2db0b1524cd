//! The rows of the Memories pane, and which is selected.

use std::collections::{HashMap, HashSet};

use crate::protocol::Match;
use crate::store::{Body, Item, MemPath};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Row {
    item: usize,
    /// Shown by its whole path, as a pin or a search result, and not in its folder.
    pub flat: bool,
}

/// What the daemon listed, made ready on the thread that fetched it.
#[derive(Default)]
pub struct Listing {
    items: Vec<Item>,
    /// For each item, with all that is in it.
    sizes: Vec<u64>,
    places: HashMap<MemPath, usize>,
}

impl Listing {
    pub fn new(mut items: Vec<Item>) -> Self {
        let places = HashMap::from_iter(
            items.iter().enumerate().map(|(index, it)| (it.path.clone(), index)),
        );
        let mut sizes = Vec::from_iter(items.iter().map(|item| item.body.size()));
        for index in (1..items.len()).rev() {
            if let Some(&folder) = places.get(items[index].path.split().0) {
                sizes[folder] += sizes[index];
                items[folder].accessed = items[folder].accessed.max(items[index].accessed);
            }
        }
        Self { items, sizes, places }
    }
}

#[derive(Default)]
pub struct Tree {
    listing: Listing,
    collapsed: HashSet<MemPath>,
    pub matches: Option<Vec<Match>>,
    pub rows: Vec<Row>,
    pub cursor: usize,
}

impl Tree {
    pub fn item(&self, row: Row) -> &Item {
        &self.listing.items[row.item]
    }

    pub fn size(&self, row: Row) -> u64 {
        self.listing.sizes[row.item]
    }

    pub fn selected(&self) -> Option<&Item> {
        self.rows.get(self.cursor).map(|row| self.item(*row))
    }

    /// Whether it has been listed, and holds only the root.
    pub fn is_empty(&self) -> bool {
        self.listing.items.len() == 1
    }

    pub fn is_collapsed(&self, path: &MemPath) -> bool {
        self.collapsed.contains(path)
    }

    pub fn set_listing(&mut self, listing: Listing) {
        self.change(|tree| tree.listing = listing);
    }

    pub fn set_matches(&mut self, matches: Option<Vec<Match>>) {
        self.change(|tree| tree.matches = matches);
    }

    /// Opens or closes the selected folder. Closing anything else goes to its folder.
    pub fn fold(&mut self, close: bool) {
        let Some(Item { path, body, .. }) = self.selected().cloned() else { return };
        if !close {
            self.change(|tree| _ = tree.collapsed.remove(&path));
        } else if body == Body::Folder && !path.is_root() && !self.is_collapsed(&path) {
            self.change(|tree| _ = tree.collapsed.insert(path));
        } else if let Some(folder) = path.parent() {
            self.select(&folder, false);
        }
    }

    fn select(&mut self, path: &MemPath, flat: bool) {
        let item = self.listing.places.get(path).copied();
        let find =
            |flat| self.rows.iter().position(|row| Some(row.item) == item && row.flat == flat);
        self.cursor = find(flat).or_else(|| find(!flat)).unwrap_or(self.cursor);
    }

    /// Lays the rows out again after `change`, and keeps the selection.
    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        let kept = self.rows.get(self.cursor).map(|row| (self.item(*row).path.clone(), row.flat));
        change(self);
        self.rows = match &self.matches {
            Some(matches) => {
                let items = matches.iter().filter_map(|found| self.listing.places.get(&found.path));
                items.map(|item| Row { item: *item, flat: true }).collect()
            }
            None => self.tree_rows(),
        };
        if let Some((path, flat)) = kept {
            self.select(&path, flat);
        }
        self.cursor = self.cursor.min(self.rows.len().saturating_sub(1));
    }

    fn tree_rows(&self) -> Vec<Row> {
        let items = || self.listing.items.iter().enumerate();
        let mut rows = Vec::from_iter(
            items().filter(|(_, it)| it.pinned).map(|(item, _)| Row { item, flat: true }),
        );
        let mut closed: Option<&MemPath> = None;
        for (item, Item { path, body, .. }) in items() {
            if !closed.is_some_and(|folder| path.is_within(folder)) {
                rows.push(Row { item, flat: false });
                closed = Some(path).filter(|_| *body == Body::Folder && self.is_collapsed(path));
            }
        }
        rows
    }
}
