//! tmux, or psmux on Windows.

use std::path::PathBuf;

use kah_proto::Pane;
use kah_proto::process::Process;

pub const NAME: &str = if cfg!(windows) { "psmux" } else { "tmux" };

/// `None` if it is not installed.
pub fn program() -> Option<PathBuf> {
    which::which(NAME).or_else(|_| which::which("tmux")).ok()
}

/// The pane that `window` claims to be in. `variable` reads the environment of that process.
pub fn pane_of(window: Process, variable: impl Fn(&str) -> Option<String>) -> Option<Pane> {
    let server = variable("TMUX")?;
    let id = variable("TMUX_PANE")?;
    Some(Pane {
        program: program()?.into_os_string().into_string().ok()?,
        server,
        id,
        window,
    })
}
