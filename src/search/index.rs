//! The full-text index: SQLite's FTS5, in RAM, where it can leak nothing.

use std::collections::{BTreeSet, HashMap};

use rusqlite::{Connection, Result, params};

use super::words::spaced;
use crate::store::MemPath;

/// `notes` keeps no copy of the texts. `sheet` holds one at a time, to find its matching lines.
const SCHEMA: &str = "
    PRAGMA temp_store = MEMORY;
    CREATE VIRTUAL TABLE notes USING fts5(path, text, content = '', contentless_delete = 1,
        tokenize = 'porter unicode61 remove_diacritics 2');
    CREATE VIRTUAL TABLE sheet USING fts5(text, columnsize = 0,
        tokenize = 'porter unicode61 remove_diacritics 2');";
const MARKS: [char; 2] = ['\u{1}', '\u{2}'];

pub struct Index {
    db: Connection,
    rows: HashMap<MemPath, i64>,
    paths: HashMap<i64, MemPath>,
    last_row: i64,
}

/// Paths with their scores.
type Ranking = Vec<(MemPath, f64)>;

fn any_of(terms: &[String]) -> String {
    terms.join(" OR ")
}

impl Index {
    pub fn new() -> Result<Self> {
        let db = Connection::open_in_memory()?;
        db.execute_batch(SCHEMA)?;
        Ok(Self { db, rows: HashMap::new(), paths: HashMap::new(), last_row: 0 })
    }

    /// Gives each path its text, or with `None` removes it.
    pub fn update(
        &mut self,
        changes: impl Iterator<Item = (MemPath, Option<String>)>,
    ) -> Result<()> {
        let batch = self.db.transaction()?;
        for (path, text) in changes {
            if let Some(row) = self.rows.remove(&path) {
                self.paths.remove(&row);
                batch.prepare_cached("DELETE FROM notes WHERE rowid = ?1")?.execute([row])?;
            }
            let Some(text) = text else { continue };
            self.last_row += 1;
            batch
                .prepare_cached("INSERT INTO notes (rowid, path, text) VALUES (?1, ?2, ?3)")?
                .execute(params![self.last_row, spaced(path.relative()), spaced(&text)])?;
            self.rows.insert(path.clone(), self.last_row);
            self.paths.insert(self.last_row, path);
        }
        batch.commit()
    }

    /// The `limit` best files in `folder`, best first. A word in the path counts twice.
    pub fn rank(&self, terms: &[String], folder: &MemPath, limit: usize) -> Result<Ranking> {
        // BM25 gives no weight to a word that half of the files have, yet scoring them all is most
        // of the work. Such words are only needed to fill the list.
        let sql = "SELECT 1 FROM notes WHERE notes MATCH ?1 LIMIT 1 OFFSET ?2";
        let (mut common, mut telling) = (self.db.prepare_cached(sql)?, Vec::new());
        for term in terms {
            if !common.exists(params![term, self.rows.len() as i64 / 2])? {
                telling.push(term.clone());
            }
        }
        if (1..terms.len()).contains(&telling.len()) {
            let best = self.rank_by(&telling, folder, limit)?;
            if best.len() == limit {
                return Ok(best);
            }
        }
        self.rank_by(terms, folder, limit)
    }

    fn rank_by(&self, terms: &[String], folder: &MemPath, limit: usize) -> Result<Ranking> {
        let sql = "SELECT rowid, -bm25(notes, 2, 1) FROM notes WHERE notes MATCH ?1";
        let mut query = self.db.prepare_cached(sql)?;
        let mut found = Vec::new();
        for row in
            query.query_map([any_of(terms)], |row| Ok((row.get(0)?, row.get::<_, f64>(1)?)))?
        {
            let (row, score) = row?;
            found.extend(
                self.paths.get(&row).filter(|it| it.is_within(folder)).map(|path| (path, score)),
            );
        }
        let order = |a: &(&MemPath, f64), b: &(&MemPath, f64)| {
            b.1.total_cmp(&a.1).then_with(|| a.0.cmp(b.0))
        };
        if found.len() > limit {
            found.select_nth_unstable_by(limit, order);
            found.truncate(limit);
        }
        found.sort_by(order);
        Ok(found.into_iter().map(|(path, score)| (path.clone(), score)).collect())
    }

    /// The indexes of the lines that match, those with the most different words first.
    pub fn matching_lines(&self, terms: &[String], text: &str) -> Result<Vec<usize>> {
        // Rolled back when dropped, so the sheet stays empty.
        let batch = self.db.unchecked_transaction()?;
        let text = spaced(text).replace([MARKS[0], MARKS[1], '\0'], " ");
        batch.prepare_cached("INSERT INTO sheet VALUES (?1)")?.execute([text])?;
        let sql = "SELECT highlight(sheet, 0, char(1), char(2)) FROM sheet WHERE sheet MATCH ?1";
        let mut query = batch.prepare_cached(sql)?;
        let marked: Option<String> =
            query.query_map([any_of(terms)], |row| row.get(0))?.next().transpose()?;
        let variety = |line: &str| BTreeSet::from_iter(line.split(MARKS).skip(1).step_by(2)).len();
        let lines = marked.iter().flat_map(|marked| marked.split('\n')).map(variety).enumerate();
        let mut lines = Vec::from_iter(lines.filter(|(_, variety)| *variety > 0));
        lines.sort_by_key(|(_, variety)| std::cmp::Reverse(*variety));
        Ok(lines.into_iter().map(|(index, _)| index).collect())
    }
}
