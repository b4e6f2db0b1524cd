//! Sending changes to the server, all or nothing.

use super::connection::{Connection, Params, params};
use super::cursor::{Cursor, Position, mark_of};
use crate::journal::{Batch, ChangeNo, Error, Key, Result, Write, WriteSource};

/// The statement that takes a store from its cursor's position to `next`.
pub struct Append {
    pub next: Position,
    params: Params,
    bytes: usize,
}

impl Append {
    pub fn new(Cursor { id, position, .. }: &Cursor, writes: Vec<Write>) -> Self {
        let (mut numbers, mut marks, mut records) = (Vec::new(), Vec::new(), Vec::new());
        let (mut blobs, mut notes) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
        let mut rewritten = (Vec::new(), Vec::new());
        let (mut pruned, mut next, mut bytes) = (Vec::new(), position.clone(), 0);
        for (key, body) in writes {
            bytes += body.as_ref().map_or(size_of::<Write>(), Vec::len);
            match (key, body) {
                (Key::Record(change), Some(body)) if change.0.cast_signed() <= next.head => {
                    rewritten.extend([(change.0.cast_signed(), body)]);
                }
                (Key::Record(change), Some(body)) => {
                    next = position.after(change, &body);
                    numbers.push(next.head);
                    marks.push(next.mark.clone());
                    records.push(body);
                }
                (Key::Record(change), None) => pruned.push(change.0.cast_signed()),
                (Key::Blob(id), Some(body)) => blobs.extend([(id.0.to_vec(), body)]),
                (Key::Note(name), Some(body)) => notes.extend([(name, body)]),
                // An append never removes contents or notes.
                (Key::Blob(_) | Key::Note(_), None) => {}
            }
        }
        #[rustfmt::skip]
        let params = params![
            *id, position.head, position.mark.clone(), next.head, next.mark.clone(),
            numbers, marks, records, blobs.0, blobs.1, notes.0, notes.1, pruned, position.sweeps,
            rewritten.0, rewritten.1,
        ];
        Self { next, params, bytes }
    }

    /// [`Error::Stale`] if the store has moved on.
    pub fn send(self, connection: &Connection) -> Result<Position> {
        let row = connection.row((include_str!("sql/append.sql"), self.params), self.bytes)?;
        row.map(|_| self.next).ok_or(Error::Stale)
    }
}

/// Fails if the server would refuse a change: a privilege is missing, it is a standby, or it is full.
pub fn probe(connection: &Connection, cursor: &Cursor) -> Result<()> {
    let nowhere =
        Cursor { position: Position { head: -1, ..Position::default() }, ..cursor.clone() };
    committed(Append::new(&nowhere, Vec::new()).send(connection).map(drop))?;
    connection.run(&format!(
        "BEGIN; INSERT INTO memmount_blobs
         SELECT {}, sha256(random()::text::bytea), 0, string_agg(sha256(n::text::bytea), '')
         FROM generate_series(1, 2048) AS n; ROLLBACK",
        cursor.id
    ))
}

/// Turns [`Error::Stale`] into false.
fn committed(sent: Result<()>) -> Result<bool> {
    match sent {
        Err(Error::Stale) => Ok(false),
        sent => sent.map(|()| true),
    }
}

/// Commits `records` and `writes`, or returns false if the store has moved on. That takes one
/// round trip, unless they are large or a transaction is open already, which this then ends.
pub fn send(
    connection: &Connection,
    cursor: &Cursor,
    (records, writes): (&[(ChangeNo, Vec<u8>)], WriteSource<'_>),
    mut in_transaction: bool,
) -> Result<bool> {
    // The records go first, so that each later row is marked with the last of them.
    let records = records.iter().map(|(change, body)| (Key::Record(*change), Some(body.clone())));
    let (mut records, mut cursor) = (Vec::from_iter(records), cursor.clone());
    let mut send = |writes: Vec<Write>| -> Result<()> {
        let writes = records.drain(..).chain(writes).collect();
        cursor.position = Append::new(&cursor, writes).send(connection)?;
        Ok(())
    };
    let mut batch = Batch::default();
    let ahead = writes(&mut |write| {
        let Some(full) = batch.push(write) else { return Ok(()) };
        if !in_transaction {
            connection.run("BEGIN")?;
            in_transaction = true;
        }
        send(full)
    });
    let committed = committed(ahead.and_then(|()| send(batch.take())))?;
    if in_transaction {
        connection.run("COMMIT")?;
    }
    Ok(committed)
}

/// Whether the server has this very record.
pub fn is_committed(
    connection: &Connection,
    cursor: &Cursor,
    change: ChangeNo,
    record: &[u8],
) -> Result<bool> {
    let query = "SELECT FROM memmount_changes WHERE store = $1 AND change = $2 AND mark = $3";
    let params = params![cursor.id, change.0.cast_signed(), mark_of(record)];
    Ok(connection.row((query, params), 0)?.is_some())
}
