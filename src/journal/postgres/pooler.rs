//! Finding a pooler that lends one session to several clients, before anything is left in it.
//! Our settings, prepared statements and LISTEN would all reach other applications there.

use super::URL_VARIABLE;
use super::fault::refused;
use crate::journal::Result;

/// Which of two connections asks next. A pool that hands out the session that was freed last shows
/// at the first switch, and one that takes them in turn at the first repeat. The rest is for a busy
/// pool, which would have to pick right by chance every time.
const ORDER: [usize; 10] = [0, 1, 1, 0, 0, 1, 0, 1, 1, 0];

/// No pooler tells its mode, so this watches whether each connection keeps a session to itself.
/// `query` runs a statement on connection 0 or 1.
pub fn require_own_sessions(query: impl Fn(usize, &'static str) -> Result<String>) -> Result<()> {
    let mut sessions = [None, None];
    for asker in ORDER {
        let session = query(asker, "SELECT pg_backend_pid() || ' ' || pg_postmaster_start_time()")?;
        let before = sessions[asker].replace(session);
        if before.is_some() && before != sessions[asker] || sessions[0] == sessions[1] {
            return Err(refused(format!(
                "{URL_VARIABLE} names a pooler in transaction mode, and memmount needs a session \
                 of its own; use the database's direct URL, or that of a pool in session mode (on \
                 Supabase, port 5432 and not 6543; on Neon, the host without `-pooler`)"
            )));
        }
    }
    Ok(())
}
