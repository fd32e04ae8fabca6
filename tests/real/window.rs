//! A client's terminal UI in the rig's private tmux.

use std::time::Duration;

use kah_testkit::eventually;

use crate::rig::Rig;

/// What the client that `command` starts shows once it takes input.
fn ready_text(command: &str) -> &'static str {
    for word in command.split_whitespace() {
        match word {
            "claude" => return "❯",
            "codex" => return " · ",
            "gemini" => return "Type your message",
            "opencode" => return "Ask anything",
            _ => {}
        }
    }
    panic!("{command:?} starts no known client");
}

pub struct Window<'a> {
    rig: &'a Rig,
    pub pane: String,
}

impl<'a> Window<'a> {
    /// Types `command` into a new shell, as a user would, and waits until the client takes input.
    pub fn open(rig: &'a Rig, command: &str) -> Self {
        let pane = rig.tmux(&[
            "new-session",
            "-d",
            "-P",
            "-F",
            "#D",
            "-x",
            "120",
            "-y",
            "40",
            "bash --norc",
        ]);
        let window = Self {
            rig,
            pane: pane.trim().into(),
        };
        window.keys(&[command, "Enter"]);
        window.await_text(ready_text(command));
        window
    }

    pub fn screen(&self) -> String {
        self.rig.tmux(&["capture-pane", "-p", "-t", &self.pane])
    }

    #[track_caller]
    pub fn await_text(&self, text: &str) {
        eventually(&format!("{text:?} is on screen"), || {
            self.screen().contains(text)
        });
    }

    pub fn keys(&self, keys: &[&str]) {
        self.rig
            .tmux(&[&["send-keys", "-t", &self.pane], keys].concat());
    }

    /// Leaves `text` in the input box.
    pub fn draft(&self, text: &str) {
        self.keys(&["-l", text]);
        self.await_text(text);
        // Codex and Gemini take an Enter that follows typing at once for part of a paste.
        std::thread::sleep(Duration::from_millis(400));
    }

    pub fn submit(&self, text: &str) {
        self.draft(text);
        self.keys(&["Enter"]);
    }
}
