//! What is known of one text of a memory. The order of the fields is part of the store's format.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::markers::Markers;
use crate::recall::MAX_TEXT;
use crate::recall::citations::{Citation, has_mentions};
use crate::recall::front_matter::FrontMatter;
use crate::recall::scope::Scope;
use crate::store::{Content, Time, Writing};
use crate::text::{self, credential};

/// What is wrong with one text.
#[derive(Clone, Serialize, Deserialize)]
pub struct Flaws {
    /// With their first line.
    pub markers: Option<(Markers, usize)>,
    /// The numbers of the lines that hold a credential.
    pub credentials: Vec<usize>,
}

impl Flaws {
    fn of(bytes: &[u8]) -> Option<Self> {
        // Not `decode`: a credential leaks from a file with a NUL byte too.
        let credentials = str::from_utf8(bytes).map(credential::lines).unwrap_or_default();
        let flaws = Self { markers: Markers::find(bytes), credentials };
        (flaws.markers.is_some() || !flaws.credentials.is_empty()).then_some(flaws)
    }
}

/// Where a text comes from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Provenance {
    /// With the machine, if that is another. None if the history does not tell.
    pub author: Option<String>,
    /// The linked worktree that its author was in.
    pub worktree: Option<String>,
    pub time: Time,
    /// A person has written this text, or an earlier one of the same memory.
    pub is_by_person: bool,
}

impl Provenance {
    pub fn of(writing: &Writing, is_by_person: bool) -> Self {
        Self {
            author: Some(text::who(&writing.actor, writing.host.as_deref())),
            worktree: writing.worktree.clone(),
            time: writing.time,
            is_by_person,
        }
    }

    pub fn unknown(time: Time) -> Self {
        Self { author: None, worktree: None, time, is_by_person: false }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub content: Content,
    pub provenance: Provenance,
    pub flaws: Option<Flaws>,
    /// Its front matter says so.
    pub is_rule: bool,
    pub scope: Scope,
    pub citations: Vec<Citation>,
    /// What it mentions has yet to be looked up in the project.
    pub lacks_citations: bool,
    /// What the memory's earlier texts cited. It is kept only until this one has its own citations.
    pub earlier_citations: Vec<Citation>,
}

impl Facts {
    /// `earlier` are those of the memory's earlier texts.
    pub fn of(
        content: Content,
        bytes: &[u8],
        provenance: Provenance,
        earlier: &[Arc<Self>],
    ) -> Self {
        let text = text::decode(bytes).filter(|_| content.size <= MAX_TEXT).unwrap_or_default();
        let (front, _) = FrontMatter::split(text);
        let mut seen = HashSet::new();
        let cited =
            earlier.iter().rev().flat_map(|it| it.citations.iter().chain(&it.earlier_citations));
        // Only what the text still has, or a redacted name would stay here.
        let cited = cited.filter(|it| seen.insert(it.identity()) && text.contains(&it.text));
        Self {
            content,
            provenance,
            flaws: Flaws::of(bytes),
            is_rule: front.is_rule(),
            scope: Scope::of(&front),
            citations: Vec::new(),
            lacks_citations: has_mentions(text),
            earlier_citations: cited.cloned().collect(),
        }
    }
}
