//! The three tables of a SQLite journal, and the statements on them.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::journal::{BlobId, ChangeNo, Error, FORMAT, Key, Result, Write};

/// "memm", so that `file` and we can tell a store from any other database.
const APPLICATION_ID: u32 = 0x6d65_6d6d;
/// A commit writes about seven pages whole, however little it changes in each. Still smaller
/// pages would slow the passes over the whole store.
const PAGE_SIZE: u32 = 2 << 10;
/// How much one call of [`next_values`] reads.
const BYTES_PER_READ: usize = 1 << 20;

pub const TABLES: [&str; 3] = ["changes", "blobs", "notes"];

const SCHEMA: &str = "
    CREATE TABLE changes (change INTEGER PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE blobs (id BLOB NOT NULL UNIQUE, body BLOB NOT NULL);
    CREATE TABLE notes (name TEXT NOT NULL UNIQUE, body BLOB NOT NULL);";

pub fn create(db: &Connection) -> Result<()> {
    db.pragma_update(None, "page_size", PAGE_SIZE)?;
    db.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    raise_format(db)?;
    Ok(db.execute_batch(SCHEMA)?)
}

/// Fails unless this memmount can read the database.
pub fn format(db: &Connection) -> Result<u32> {
    let read = |pragma| db.pragma_query_value(None, pragma, |row| row.get::<_, u32>(0));
    match (read("application_id")?, read("user_version")?) {
        (APPLICATION_ID, format @ 1..=FORMAT) => Ok(format),
        (APPLICATION_ID, format) if format > FORMAT => Err(Error::Newer(format)),
        _ => Err(Error::Damaged("the file is not a memmount store".into())),
    }
}

pub fn raise_format(db: &Connection) -> Result<()> {
    Ok(db.pragma_update(None, "user_version", FORMAT)?)
}

/// The table that holds a key, that table's key column, and the value to look for.
fn locate(key: &Key) -> (&'static str, &'static str, ValueRef<'_>) {
    match key {
        Key::Record(change) => ("changes", "change", ValueRef::Integer(change.0.cast_signed())),
        Key::Blob(id) => ("blobs", "id", id.0.as_slice().into()),
        Key::Note(name) => ("notes", "name", name.as_str().into()),
    }
}

fn change_of(row: &Row<'_>) -> rusqlite::Result<ChangeNo> {
    Ok(ChangeNo(row.get::<_, i64>(0)?.cast_unsigned()))
}

/// [`Error::Stale`] if that change exists.
pub fn add_record(db: &Connection, change: ChangeNo, record: &[u8]) -> Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO changes VALUES (?1, ?2)")?;
    Ok(insert.execute(params![change.0.cast_signed(), record]).map(drop)?)
}

pub fn apply(db: &Connection, (key, body): &Write) -> Result<()> {
    let (table, column, key) = locate(key);
    match body {
        Some(body) => db
            .prepare_cached(&format!(
                "INSERT INTO {table} VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2"
            ))?
            .execute(params![key, body])?,
        None => db
            .prepare_cached(&format!("DELETE FROM {table} WHERE {column} = ?1"))?
            .execute([key])?,
    };
    Ok(())
}

pub fn get(db: &Connection, key: &Key) -> Result<Option<Vec<u8>>> {
    let (table, column, key) = locate(key);
    let mut query = db.prepare_cached(&format!("SELECT body FROM {table} WHERE {column} = ?1"))?;
    Ok(query.query_row([key], |row| row.get(0)).optional()?)
}

pub fn records_since(
    db: &Connection,
    change: ChangeNo,
    limit: usize,
) -> Result<Vec<(ChangeNo, Vec<u8>)>> {
    let mut query =
        db.prepare_cached("SELECT change, body FROM changes WHERE change > ?1 ORDER BY 1")?;
    let rows =
        query.query_map([change.0.cast_signed()], |row| Ok((change_of(row)?, row.get(1)?)))?;
    Ok(rows.take(limit).collect::<rusqlite::Result<_>>()?)
}

pub fn note_names(db: &Connection) -> Result<Vec<String>> {
    let mut query = db.prepare("SELECT name FROM notes ORDER BY 1")?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

pub fn blob_ids(db: &Connection) -> Result<Vec<BlobId>> {
    let mut query = db.prepare("SELECT id FROM blobs")?;
    Ok(query.query_map([], |row| row.get(0).map(BlobId))?.collect::<rusqlite::Result<_>>()?)
}

/// The next few values of `table` after the row `after`, which moves on to the last of them.
pub fn next_values(db: &Connection, table: &str, after: &mut i64) -> Result<Vec<(Key, Vec<u8>)>> {
    let sql = format!("SELECT *, rowid FROM {table} WHERE rowid > ?1 ORDER BY rowid");
    let mut query = db.prepare_cached(&sql)?;
    let (mut rows, mut values, mut bytes) = (query.query([*after])?, Vec::new(), 0);
    while bytes < BYTES_PER_READ
        && let Some(row) = rows.next()?
    {
        let key = match table {
            "changes" => Key::Record(change_of(row)?),
            "blobs" => Key::Blob(BlobId(row.get(0)?)),
            _ => Key::Note(row.get(0)?),
        };
        let body: Vec<u8> = row.get(1)?;
        (*after, bytes) = (row.get(2)?, bytes + body.len());
        values.push((key, body));
    }
    Ok(values)
}
