//! The daemon's log. It never holds a message body, an artifact or a secret.

use kah_proto::home::Home;
use kah_proto::{IoContext, Result};
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::fmt::writer::MakeWriterExt;

const KEPT_DAYS: usize = 7;

pub fn start(home: &Home, also_stderr: bool) -> Result<()> {
    std::fs::create_dir_all(home.logs()).cannot("create the log folder")?;
    let files = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(KEPT_DAYS);
    let files = files.filename_prefix("kahd").filename_suffix("log").build(home.logs());
    let files = files.map_err(std::io::Error::other).cannot("open the log")?;
    let writer = files.and(std::io::stderr.with_filter(move |_| also_stderr));
    tracing_subscriber::fmt().with_writer(writer).with_target(false).log_internal_errors(false).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(place = ?panic.location(), "panic")));
    Ok(())
}
