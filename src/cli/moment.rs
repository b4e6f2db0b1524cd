//! A time as people type it.

use jiff::{Timestamp, civil, tz::TimeZone};

use crate::store::Time;

/// A day stands for its start.
pub fn moment(text: &str) -> Result<Time, &'static str> {
    let zone = TimeZone::system();
    let now = Timestamp::now().to_zoned_datetime(zone.clone());
    let ago = || match &*text.to_lowercase() {
        "today" => now.start_of_day(),
        "yesterday" => now.yesterday()?.start_of_day(),
        _ => now.checked_sub(text.parse::<jiff::Span>()?.abs()),
    };
    let local = || text.parse::<civil::DateTime>()?.to_zoned_datetime(zone);
    let time = text.parse().or_else(|_| ago().or_else(|_| local()).map(|time| time.timestamp()));
    let time: Timestamp =
        time.map_err(|_| "use a span like 2h, yesterday, or a date like 2026-03-01")?;
    Ok(time.into())
}
