//! The protocol of `codex app-server`, which both `doctor` and the shim speak.

use serde_json::{Value, json};

/// The parameters of `initialize`.
pub fn greeting() -> Value {
    json!({
        "clientInfo": {"name": "kah", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {"experimentalApi": true},
    })
}
