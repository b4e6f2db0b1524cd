//! Reading the server's rows: into the cache, or to check them.

use std::collections::HashSet;

use super::connection::{Connection, params};
use super::cursor::{self, Cursor, Position};
use super::fault::diverged;
use crate::journal::{Batch, BlobId, ChangeNo, Error, Journal, Key, Result, Sqlite, Verify};

/// Visits the values that a cache at `from` lacks. Returns where the store is, and after a sweep
/// the contents that it still has.
fn read(
    connection: &Connection,
    id: i64,
    from: &Position,
    mut visit: impl FnMut(Key, Vec<u8>) -> Result<()>,
) -> Result<(Position, HashSet<BlobId>)> {
    let params = params![id, from.head, from.mark.clone(), from.sweeps, from.scrubs];
    let (mut position, mut kept) = (None, HashSet::new());
    connection.stream((include_str!("sql/pull.sql"), params), 0, |row| {
        let (change, key, body): (i64, &[u8], Vec<u8>) =
            (row.try_get(1)?, row.try_get(2)?, row.try_get(3)?);
        let blob = || {
            let bad = |_| Error::Damaged("a content on the server has a bad id".into());
            key.try_into().map(BlobId).map_err(bad)
        };
        match row.try_get(0)? {
            "position" => position = Some(cursor::decode(&body)?),
            "change" => visit(Key::Record(ChangeNo(change.cast_unsigned())), body)?,
            "note" => visit(Key::note(&String::from_utf8_lossy(key)), body)?,
            "blob" => visit(Key::Blob(blob()?), body)?,
            _ => _ = kept.insert(blob()?),
        }
        Ok(())
    })?;
    Ok((position.ok_or_else(diverged)?, kept))
}

pub fn pull(connection: &Connection, cursor: &mut Cursor, cache: &Sqlite) -> Result<()> {
    let (old, mut contents, mut writes) = (cursor.position.clone(), Batch::default(), Vec::new());
    // Contents may arrive ahead of the changes that name them. The rest is written in one step.
    let (new, kept) = read(connection, cursor.id, &old, |key, body| {
        if !matches!(key, Key::Blob(_)) {
            writes.push((key, Some(body)));
        } else if let Some(full) = contents.push((key, Some(body))) {
            cache.write(full)?;
        }
        Ok(())
    })?;
    writes.extend(contents.take());
    let pruned = old.first.max(1)..new.first.min(old.head + 1);
    writes.extend(pruned.map(|change| (Key::Record(ChangeNo(change.cast_unsigned())), None)));
    let arrived = Position { sweeps: old.sweeps, scrubs: old.scrubs, ..new.clone() };
    if arrived != old || !writes.is_empty() {
        cursor.advance(cache, arrived, writes)?;
    }
    if new.sweeps != old.sweeps {
        cache.retain_blobs(ChangeNo(new.head.cast_unsigned()), &kept)?;
    }
    if new.scrubs != old.scrubs && old.head > 0 {
        cache.scrub()?;
    }
    if new == cursor.position { Ok(()) } else { cursor.advance(cache, new, Vec::new()) }
}

/// Hands `verify` every value on the server, and names the keys of `cached` that it lacks.
pub fn audit(
    connection: &Connection,
    cursor: &Cursor,
    mut cached: HashSet<Key>,
    verify: Verify<'_>,
) -> Result<Vec<Error>> {
    let (mut faults, known) = (Vec::new(), &cursor.position);
    let everything = Position { sweeps: known.sweeps, ..Position::default() };
    let (now, _) = read(connection, cursor.id, &everything, |key, body| {
        cached.remove(&key);
        faults.extend(verify(key, body).err());
        Ok(())
    })?;
    let first = ChangeNo(now.first.cast_unsigned());
    let lost = |key: &Key| match key {
        Key::Record(change) => *change >= first,
        Key::Blob(_) => now.sweeps == known.sweeps,
        Key::Note(_) => false,
    };
    faults.extend(cached.iter().filter(|key| lost(key)).map(Error::missing));
    let placed = |fault| match fault {
        Error::Damaged(what) => Error::Damaged(format!("on the server, {what}")),
        other => other,
    };
    Ok(faults.into_iter().map(placed).collect())
}
