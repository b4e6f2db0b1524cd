//! Sending a change to the server, exactly once.

use super::cursor::{Cursor, Position, mark_of};
use super::link::{Link, Params, params};
use crate::journal::{Key, Result, Write};

/// The statement that takes a store from its cursor's position to `next`.
pub struct Append {
    id: i64,
    pub next: Position,
    params: Params,
    bytes: usize,
}

impl Append {
    pub fn new(Cursor { id, position, .. }: &Cursor, writes: &[Write]) -> Self {
        let (mut numbers, mut marks, mut records) = (Vec::new(), Vec::new(), Vec::new());
        let (mut blobs, mut notes) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
        let (mut pruned, mut next, mut bytes) = (Vec::new(), position.clone(), 0);
        for (key, body) in writes {
            bytes += body.as_ref().map_or(size_of::<Write>(), Vec::len);
            match (key, body.clone()) {
                (Key::Change(change), Some(body)) => {
                    (next.head, next.mark) = (change.0.cast_signed(), mark_of(&body));
                    numbers.push(next.head);
                    marks.push(next.mark.clone());
                    records.push(body);
                }
                (Key::Change(change), None) => pruned.push(change.0.cast_signed()),
                (Key::Blob(id), Some(body)) => blobs.extend([(id.0.to_vec(), body)]),
                (Key::Note(name), Some(body)) => notes.extend([(name.clone(), body)]),
                // A change removes only changes.
                (Key::Blob(_) | Key::Note(_), None) => {}
            }
        }
        #[rustfmt::skip]
        let params = params![
            *id, position.head, position.mark.clone(), next.head, next.mark.clone(),
            numbers, marks, records, blobs.0, blobs.1, notes.0, notes.1, pruned,
        ];
        Self { id: *id, next, params, bytes }
    }

    /// Fails if the server would refuse a change, for a privilege, as a standby, or for room.
    pub fn probe(link: &Link, cursor: &Cursor) -> Result<()> {
        let nowhere = Position { head: -1, ..Position::default() };
        Self::new(&Cursor { position: nowhere, ..cursor.clone() }, &[]).send(link)?;
        link.run(&format!(
            "BEGIN; INSERT INTO memmount_blobs
             SELECT {}, sha256(random()::text::bytea), 0, string_agg(sha256(n::text::bytea), '')
             FROM generate_series(1, 2048) AS n; ROLLBACK",
            cursor.id
        ))
    }

    /// Returns false if the store has moved on.
    pub fn send(&self, link: &Link) -> Result<bool> {
        Ok(link.row((include_str!("sql/append.sql"), self.params.clone()), self.bytes)?.is_some())
    }

    /// After a connection was lost. The statement waits for a first attempt that is still under
    /// way, and can only apply if that did not.
    pub fn send_again(&self, link: &Link) -> Result<bool> {
        let landed = "SELECT FROM memmount_changes WHERE store = $1 AND change = $2 AND mark = $3";
        let params = params![self.id, self.next.head, self.next.mark.clone()];
        Ok(self.send(link)? || link.row((landed, params), 0)?.is_some())
    }
}
