//! How a local journal becomes a cache: by joining a store on the server, or by creating one.

use std::collections::HashSet;

use super::address::Address;
use super::append::Append;
use super::connection::{Connection, params};
use super::cursor::{Cursor, Position};
use super::fault::{diverged, not_upgraded, refused};
use super::pull;
use crate::journal::{Batch, Error, FORMAT, Journal, Key, LOCAL, Result, Sqlite, Write, random};

/// A connection to a database that has our tables.
pub struct Database(Connection);

/// Without it, two hosts that start at once would both make or upgrade the tables.
const BEGIN_EXCLUSIVE: &str = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('memmount'));";

/// The format of the tables, if there are any. Fails for one that this memmount cannot read.
fn format(connection: &Connection) -> Result<Option<u32>> {
    let exists = "SELECT WHERE to_regclass('memmount_format') IS NOT NULL";
    if connection.row((exists, params![]), 0)?.is_none() {
        return Ok(None);
    }
    let row = connection.row(("SELECT version FROM memmount_format ORDER BY 1", params![]), 0)?;
    match row.map(|row| row.try_get(0)).transpose()?.map(i32::cast_unsigned) {
        Some(format @ 1..=FORMAT) => Ok(Some(format)),
        Some(format) if format > FORMAT => Err(Error::Newer(format)),
        _ => Err(Error::Damaged("the table memmount_format names no known format".into())),
    }
}

/// Brings older tables to our format. Returns whether there are tables.
fn upgrade(connection: &Connection) -> Result<bool> {
    let format = format(connection)?;
    if format == Some(1) {
        let sql = format!("{BEGIN_EXCLUSIVE} {} COMMIT", include_str!("sql/from-format-1.sql"));
        connection.run(&sql).map_err(|error| match error {
            Error::Away { .. } => error,
            other => not_upgraded(&other),
        })?;
    }
    Ok(format.is_some())
}

/// For a host that has used the tables before.
pub(super) fn require_tables(connection: &Connection) -> Result<()> {
    let hidden = "SELECT FROM pg_class WHERE relname = 'memmount_format'
        AND NOT has_schema_privilege(relnamespace, 'USAGE') LIMIT 1";
    if upgrade(connection)? {
        Ok(())
    } else if connection.row((hidden, params![]), 0)?.is_some() {
        Err(refused(
            "the user lacks a privilege: grant USAGE on the schema of the memmount_ tables",
        ))
    } else {
        Err(diverged())
    }
}

/// Connects, and creates nothing.
pub fn probe(address: &Address) -> Result<()> {
    format(&Connection::open(address)?).map(drop)
}

impl Database {
    pub fn connect(address: &Address) -> Result<Self> {
        let connection = Connection::open(address)?;
        if !upgrade(&connection)? {
            connection.run(&format!(
                "{BEGIN_EXCLUSIVE} {}
                 INSERT INTO memmount_format VALUES ({FORMAT}) ON CONFLICT DO NOTHING; COMMIT",
                include_str!("sql/schema.sql")
            ))?;
        }
        Ok(Self(connection))
    }

    fn id_of(&self, name: &str) -> Result<Option<i64>> {
        let query = ("SELECT id FROM memmount_stores WHERE name = $1", params![name.to_owned()]);
        Ok(self.0.row(query, 0)?.map(|row| row.try_get(0)).transpose()?)
    }

    pub fn has(&self, name: &str) -> Result<bool> {
        Ok(self.id_of(name)?.is_some())
    }

    /// Fills the empty `cache` from the store `name`.
    pub fn join(&self, name: &str, cache: &Sqlite) -> Result<()> {
        let id = self.id_of(name)?.ok_or_else(diverged)?;
        let mut cursor = Cursor { name: name.to_owned(), id, position: Position::default() };
        pull::pull(&self.0, &mut cursor, cache)
    }

    /// Makes the store `name` from all that `journal` holds, in one transaction that is read back
    /// before it commits. Returns false if the name is taken.
    pub fn create_store(&self, name: &str, journal: &Sqlite) -> Result<bool> {
        let (connection, id) = (&self.0, i64::from_le_bytes(random()?) & i64::MAX);
        connection.run("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '1min'")?;
        let claim =
            "INSERT INTO memmount_stores VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id";
        if connection.row((claim, params![id, name.to_owned()]), 0)?.is_none() {
            return connection.run("ROLLBACK").map(|()| false);
        }
        let mut cursor = Cursor { name: name.to_owned(), id, position: Position::default() };
        let mut send = |writes: Vec<Write>| -> Result<()> {
            cursor.position = Append::new(&cursor, writes).send(connection)?;
            Ok(())
        };
        let (mut batch, mut keys) = (Batch::default(), HashSet::new());
        journal.each(&mut |key, body| {
            if matches!(&key, Key::Note(name) if name.ends_with(LOCAL)) {
                return Ok(());
            }
            keys.insert(key.clone());
            if let Some(full) = batch.push((key, Some(body))) {
                send(full)?;
            }
            Ok(())
        })?;
        send(batch.take())?;
        let mut same = |key: Key, body| match journal.get(&key)? == Some(body) {
            true => Ok(()),
            false => Err(Error::Damaged(format!("{key} is not what was sent"))),
        };
        pull::audit(connection, &cursor, keys, &mut same)?.pop().map_or(Ok(()), Err)?;
        connection.run("COMMIT")?;
        cursor.advance(journal, cursor.position.clone(), Vec::new()).map(|()| true)
    }
}
