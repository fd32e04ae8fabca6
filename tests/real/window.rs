//! A client's terminal UI in the rig's private tmux.

use std::time::Duration;

use crate::past::Past;
use crate::rig::Rig;
use crate::waiting::eventually;

/// Each client's program, and what it shows once it takes input.
const CLIENTS: [(&str, &str); 4] = [
    ("claude", "❯"),
    ("codex", " · "),
    ("gemini", "Type your message"),
    ("opencode", "Ask anything"),
];

fn client_in(command: &str) -> (&'static str, &'static str) {
    let starts =
        |(program, _): &(&str, &str)| command.split_whitespace().any(|word| word == *program);
    let client = CLIENTS.into_iter().find(starts);
    client.unwrap_or_else(|| panic!("{command:?} starts no known client"))
}

pub struct Window<'a> {
    rig: &'a Rig,
    pub pane: String,
    pub agent: &'static str,
    ready_text: &'static str,
}

impl<'a> Window<'a> {
    /// Starts a client, and gives its window the rig's past.
    pub fn open(rig: &'a Rig, command: &str) -> Self {
        let window = Self::start(rig, command);
        match rig.past {
            Past::Nothing => window,
            Past::Cleared => {
                window.talk();
                window.clear();
                window
            }
            Past::Reopened => {
                window.talk();
                window.close();
                Self::start(rig, command)
            }
        }
    }

    /// Runs `kahctl up`, and gives the windows that it opens the rig's past.
    pub fn up(rig: &'a Rig, arguments: &[&str]) {
        let up = [&["up"], arguments].concat();
        let opened = rig.json(&up)["opened"].take();
        if rig.past == Past::Nothing {
            return;
        }
        for window in Self::opened_by_up(rig) {
            window.talk();
            match rig.past {
                Past::Cleared => window.clear(),
                _ => window.close(),
            }
        }
        if rig.past == Past::Reopened {
            assert_eq!(rig.json(&up)["opened"], opened);
        }
    }

    /// Waits until each takes input.
    pub fn opened_by_up(rig: &'a Rig) -> Vec<Self> {
        let panes = rig.tmux(&["list-panes", "-a", "-F", "#D #{@kah-agent}"]);
        let of_agents = panes.lines().filter_map(|line| line.trim().split_once(' '));
        of_agents
            .map(|(pane, agent)| Self::in_pane(rig, pane, agent))
            .collect()
    }

    /// Types `command` into a new shell, as a user would.
    fn start(rig: &'a Rig, command: &str) -> Self {
        let mut create = vec!["new-session", "-d", "-P", "-F", "#D"];
        create.extend(["-x", "120", "-y", "40", "bash --norc"]);
        let pane = rig.tmux(&create);
        rig.tmux(&["send-keys", "-t", pane.trim(), command, "Enter"]);
        Self::in_pane(rig, pane.trim(), command)
    }

    /// Waits until the client takes input.
    fn in_pane(rig: &'a Rig, pane: &str, command: &str) -> Self {
        let (agent, ready_text) = client_in(command);
        let window = Self {
            rig,
            pane: pane.into(),
            agent,
            ready_text,
        };
        window.await_text(ready_text);
        window
    }

    /// One turn, which uses no tool.
    pub fn talk(&self) {
        self.submit("Good morning");
        self.await_text("Done.");
        self.await_rest();
    }

    /// Waits until the window no longer shows a turn. No client takes `/clear` before that.
    pub fn await_rest(&self) {
        eventually("its turn has ended", || {
            let screen = self.screen();
            !["to interrupt", "esc interrupt", "esc to cancel"]
                .iter()
                .any(|hint| screen.contains(hint))
        });
    }

    /// The window must show the end of a turn.
    pub fn clear(&self) {
        self.submit("/clear");
        self.await_new_conversation();
    }

    pub fn await_new_conversation(&self) {
        eventually("the conversation has gone", || {
            let screen = self.screen();
            !screen.contains("Done.") && screen.contains(self.ready_text)
        });
    }

    /// As when the user closes the terminal. Returns once kah has noticed.
    pub fn close(self) {
        let mut before = 0;
        eventually("it has joined", || {
            before = self.rig.windows(self.agent);
            before > 0
        });
        // A server that has lost its last pane exits, and may take the next with it.
        self.rig.tmux(&["set-option", "-s", "exit-empty", "off"]);
        self.rig.tmux(&["kill-pane", "-t", &self.pane]);
        eventually("it has left", || self.rig.windows(self.agent) < before);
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
