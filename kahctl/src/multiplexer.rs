//! tmux, or psmux on Windows.

use std::path::PathBuf;

use kah_proto::{Code, Refusal, Result};

pub fn program() -> Result<PathBuf> {
    let name = if cfg!(windows) { "psmux" } else { "tmux" };
    which::which(name)
        .or_else(|_| which::which("tmux"))
        .map_err(|_| {
            let hint =
                format!("Install {name}, or start `claude` and `codex` yourself in this project.");
            Refusal::new(Code::InvalidInput, format!("{name} is not on PATH."), hint)
        })
}
