//! Times as people read them.

/// A stored time, in the user's zone. A text that is not a time is returned as it is.
pub fn local_time(stored: &str) -> String {
    let Ok(time) = stored.parse::<jiff::Timestamp>() else {
        return stored.to_owned();
    };
    let local = time.to_zoned_datetime(jiff::tz::TimeZone::system());
    local.strftime("%Y-%m-%d %H:%M:%S").to_string()
}
