//! What Claude tells the status line's command.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;

use serde_json::Value;

use crate::clients::claude::files;

const LARGEST_INPUT: u64 = 1 << 20;

/// The JSON on standard input. Any field may be absent or null.
pub struct Input(Value);

impl Input {
    /// Input that cannot be read counts as empty, so that the rest of the line still shows.
    pub fn read() -> Self {
        let mut bytes = Vec::with_capacity(4096);
        let stdin = std::io::stdin();
        if !stdin.is_terminal() {
            let _ = stdin.take(LARGEST_INPUT).read_to_end(&mut bytes);
        }
        Self(serde_json::from_slice(&bytes).unwrap_or_default())
    }

    /// The folder from which to search for the project.
    pub fn folder(&self) -> Option<PathBuf> {
        let project = self.0["workspace"]["project_dir"].as_str();
        if let Some(folder) = project.or(self.0["cwd"].as_str()) {
            return Some(folder.into());
        }
        files::project_folder().or_else(|| std::env::current_dir().ok())
    }

    pub fn model(&self) -> Option<&str> {
        let model = &self.0["model"];
        model["display_name"].as_str().or(model["id"].as_str())
    }

    /// How full the context window is, in percent.
    pub fn context_used(&self) -> Option<f64> {
        percent_used(&self.0["context_window"])
    }

    /// How much of the rate limit for `period` is used, in percent.
    pub fn limit_used(&self, period: &str) -> Option<f64> {
        percent_used(&self.0["rate_limits"][period])
    }
}

fn percent_used(quota: &Value) -> Option<f64> {
    Some(quota["used_percentage"].as_f64()?.clamp(0.0, 100.0))
}
