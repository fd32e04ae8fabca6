//! The daemon's log. It never holds a message body, an artifact or a secret.

use std::io::{self, Write};
use std::sync::Mutex;

use jiff::civil::Date;
use kah_proto::home::Home;
use kah_proto::{IoContext, Result};
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::fmt::writer::MakeWriterExt;

const KEPT_DAYS: usize = 7;
const BYTES_A_DAY: u64 = 8 << 20;

/// The appender bounds the number of files, and this the size of each.
struct Bounded<W> {
    files: W,
    day: Date,
    written: u64,
}

/// As the appender counts days.
fn today() -> Date {
    jiff::tz::TimeZone::UTC
        .to_datetime(jiff::Timestamp::now())
        .date()
}

impl<W: Write> Write for Bounded<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let day = today();
        if day != self.day {
            self.day = day;
            self.written = 0;
        }
        if self.written < BYTES_A_DAY {
            self.written += line.len() as u64;
            self.files.write_all(line)?;
            if self.written >= BYTES_A_DAY {
                self.files
                    .write_all(b"The log is full; it goes on tomorrow.\n")?;
            }
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.files.flush()
    }
}

pub fn start(home: &Home, also_stderr: bool) -> Result<()> {
    std::fs::create_dir_all(home.logs()).cannot("create the log folder")?;
    let files = RollingFileAppender::builder()
        .rotation(Rotation::DAILY)
        .max_log_files(KEPT_DAYS)
        .filename_prefix("kahd")
        .filename_suffix("log")
        .build(home.logs());
    let files = files.map_err(io::Error::other).cannot("open the log")?;
    // An earlier daemon may have written to today's file.
    let day = today();
    let file_of_today = home.logs().join(format!("kahd.{day}.log"));
    let written = file_of_today.metadata().map_or(0, |file| file.len());
    let bounded = Bounded {
        files,
        day,
        written,
    };
    let stderr = io::stderr.with_filter(move |_| also_stderr);
    let writer = Mutex::new(bounded).and(stderr);
    tracing_subscriber::fmt()
        .with_writer(writer)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    // A panic's message may quote a secret, so only its location is logged.
    std::panic::set_hook(Box::new(
        |panic| tracing::error!(place = ?panic.location(), "panic"),
    ));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_says_so_once_and_goes_on_the_next_day() {
        let mut log = Bounded {
            files: Vec::new(),
            day: today(),
            written: BYTES_A_DAY - 1,
        };
        ["a\n", "b\n"]
            .iter()
            .for_each(|line| log.write_all(line.as_bytes()).unwrap());
        log.day = log.day.yesterday().unwrap();
        log.write_all(b"c\n").unwrap();
        assert_eq!(log.files, b"a\nThe log is full; it goes on tomorrow.\nc\n");
    }
}
