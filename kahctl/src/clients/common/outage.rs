//! Reading a usage limit from a client's own words. No hook has the time of the reset as a number.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use kah_proto::text::excerpt;
use kah_proto::{HookEvent, Outage, OutageKind};
use regex_lite::{Captures, Regex};

const TEXT_BYTES: usize = 300;
const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
/// As in "resets Jan 8, 1:52pm (Asia/Seoul)", "resets 8pm" and "try again at Jan 8th, 2027 1:52 PM".
const RESET: &str = r"(?ix)
    (?:resets|try\ again\ at) \s+
    (?: (?<month>[a-z]{3}) \s+ (?<day>\d{1,2}) [a-z]* ,? \s+ (?:(?<year>\d{4}) ,? \s+)? (?:at\s+)? )?
    (?<hour>\d{1,2}) (?::(?<minute>\d\d))? [^a-z\d]? (?<half>[ap])m
    (?: \s* \( (?<zone>[^)]+) \) )?";
/// The time is rounded down, and the hook runs a moment after the request.
const JUST_PAST_SECONDS: i64 = 300;

pub fn failed(kind: OutageKind, text: &str) -> HookEvent {
    let text = excerpt(text.trim(), TEXT_BYTES).into();
    HookEvent::Failed(Outage { kind, text })
}

pub fn usage_limit(text: &str, goes_on_by_itself: bool) -> OutageKind {
    OutageKind::UsageLimit {
        resets_at: reset_time(text, Timestamp::now(), TimeZone::system()),
        goes_on_by_itself,
    }
}

/// In seconds since 1970. Without a day or a year, it is the next such time.
fn reset_time(text: &str, now: Timestamp, local: TimeZone) -> Option<i64> {
    let pattern = Regex::new(RESET).expect("the pattern is fixed");
    let found = pattern.captures(text)?;
    let zone = match found.name("zone") {
        Some(name) => TimeZone::get(name.as_str()).ok()?,
        None => local,
    };
    let is_afternoon = found["half"].eq_ignore_ascii_case("p");
    let hour = number::<i8>(&found, "hour")? % 12 + if is_afternoon { 12 } else { 0 };
    let minute = number(&found, "minute").unwrap_or(0);
    let time = jiff::civil::Time::new(hour, minute, 0, 0).ok()?;

    let today = now.to_zoned_datetime(zone.clone()).date();
    let mut seconds = Vec::new();
    for date in dates(&found, today)? {
        let zoned = date
            .to_datetime(time)
            .to_zoned_datetime(zone.clone())
            .ok()?;
        seconds.push(zoned.timestamp().as_second());
    }
    let earliest = now.as_second() - JUST_PAST_SECONDS;
    seconds.into_iter().find(|&second| second >= earliest)
}

/// The days that the text could mean, the nearest first.
fn dates(found: &Captures, today: Date) -> Option<Vec<Date>> {
    let Some(name) = found.name("month") else {
        return Some(vec![today, today.tomorrow().ok()?]);
    };
    let is_named = |month: &&str| month.eq_ignore_ascii_case(name.as_str());
    let month = MONTHS.iter().position(is_named)? as i8 + 1;
    let day = number(found, "day")?;
    let years = match number(found, "year") {
        Some(year) => year..=year,
        None => today.year()..=today.year() + 1,
    };
    Some(years.flat_map(|year| Date::new(year, month, day)).collect())
}

fn number<T: std::str::FromStr>(found: &Captures, name: &str) -> Option<T> {
    found.name(name)?.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reset_is_read_in_each_form_that_the_clients_use() {
        let now: Timestamp = "2026-12-30T14:30:00Z".parse().unwrap();
        let seoul = TimeZone::fixed(jiff::tz::offset(9));
        let read = |text| {
            let second = reset_time(text, now, seoul.clone())?;
            Some(Timestamp::from_second(second).unwrap().to_string())
        };
        for (text, time) in [
            (
                "You've hit your limit · resets 7:56pm (UTC)",
                "2026-12-30T19:56:00Z",
            ),
            ("resets 12am (UTC)", "2026-12-31T00:00:00Z"),
            ("resets 2:29pm (UTC)", "2026-12-30T14:29:00Z"),
            ("resets Jan 2, 1:52pm (UTC)", "2027-01-02T13:52:00Z"),
            ("or try again at 1:01 AM.", "2026-12-30T16:01:00Z"),
            (
                "try again at Jan 1st, 2027 12:52 PM.",
                "2027-01-01T03:52:00Z",
            ),
        ] {
            assert_eq!(read(text).as_deref(), Some(time), "{text}");
        }
        for text in [
            "try again later",
            "resets 7:99pm",
            "resets Feb 30, 1pm",
            "resets 1pm (Nowhere)",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
