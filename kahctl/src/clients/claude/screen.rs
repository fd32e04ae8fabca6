//! How to read Claude Code's window.

use kah_proto::process::Process;
use kah_proto::{ScreenPart, ScreenRules, StatusFile};

use super::files;
use crate::clients::common::screen::{box_between_rules, shell_mode, sign};

pub fn rules(process: Process) -> ScreenRules {
    ScreenRules {
        obstacles: vec![
            sign(ScreenPart::Footer, "esc to interrupt", "it is busy"),
            sign(
                ScreenPart::Footer,
                "-- NORMAL --",
                "it is in vim's normal mode",
            ),
            shell_mode(),
        ],
        status_file: status_file(process),
        ..box_between_rules('❯')
    }
}

/// What Claude itself says of its state. Unlike the hooks, this knows about Esc and menus.
fn status_file(process: Process) -> Option<StatusFile> {
    let folder = files::user_folder().ok()?;
    let path = folder.join(format!("sessions/{}.json", process.pid));
    Some(StatusFile {
        path: path.to_str()?.into(),
        key: "status".into(),
        idle: "idle".into(),
        in_dialog: "waiting".into(),
    })
}
