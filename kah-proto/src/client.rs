//! What the daemon needs to know of a client. It knows none by name, so each shim describes its own with these.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::Agent;
use crate::process::Process;

/// The program that started a shim.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct ClientProfile {
    /// What it calls itself in MCP. This is only logged.
    pub name: String,
    pub process: Process,
    /// What its hooks pass as `--agent`. It is `None` for a client that kah does not know.
    pub hook_agent: Option<Agent>,
    pub marks: Vec<MarkRule>,
    /// Without these its window is never typed into.
    pub screen: Option<ScreenRules>,
}

impl ClientProfile {
    /// Whether it is a real agent's program that kah can tell by its name. Any other may be a script.
    pub fn is_recognised(&self) -> bool {
        self.hook_agent.is_some() || !self.marks.is_empty()
    }
}

/// A variable that a client sets for the commands which it runs.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct MarkRule {
    pub variable: String,
    pub value: MarkValue,
}

/// How the value of such a variable tells which session ran the command.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkValue {
    /// It is the client's process id.
    ProcessId,
    /// It is the session's thread.
    Thread,
    /// It does not tell: the command could be from any session of that client.
    Any,
}

/// The marks in one process's environment, as names and values.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Marks(pub Vec<(String, String)>);

impl Marks {
    pub fn get(&self, variable: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(name, _)| name == variable)?;
        Some(value)
    }
}

/// How to tell from a client's window that it is idle at its input box, and what the box holds.
///
/// Each pattern is a regular expression for one line of the screen, without its colours and trailing spaces.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct ScreenRules {
    /// The box begins below the nearest such line above the cursor.
    pub box_top: String,
    /// The box ends above the nearest such line below the cursor.
    pub box_bottom: String,
    /// What the box's first line starts with, before the text. Later lines may start with it too.
    pub prompt: String,
    /// How many columns lie between the prompt and the text. The cursor of an empty box stands after them.
    pub prompt_gap: u32,
    /// The hint that an empty box shows, unless that is dim. Dim text never counts as typed.
    pub placeholder: Option<String>,
    /// An empty box always shows a dim hint. So a box that shows nothing is the blank first line of a draft.
    pub always_has_hint: bool,
    /// Characters that the client draws in and around its box for their looks. They count as spaces.
    pub decoration: Option<String>,
    /// The first that is on the screen keeps all keys back.
    pub obstacles: Vec<ScreenSign>,
    /// For a client that draws its box before it takes input: a line below the box that shows only once it does.
    pub ready_footer: Option<String>,
    /// A pane title like this shows the client's state, and is believed before its hooks.
    pub title_with_state: Option<String>,
    /// A file that shows the client's state, and is believed before its hooks.
    pub status_file: Option<StatusFile>,
    /// For a client that takes an Enter as a part of a paste if it comes this soon after the text has appeared.
    pub enter_delay_ms: u32,
}

/// Something on the screen that means "do not type now".
#[derive(Clone, Debug, Encode, Decode)]
pub struct ScreenSign {
    pub part: ScreenPart,
    pub pattern: String,
    /// For the user, to follow "because": "it is busy".
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub enum ScreenPart {
    /// The pane's title.
    Title,
    /// The first line of the input box.
    Box,
    /// The lines below the box.
    Footer,
}

/// A JSON file in which a client keeps its state. Any value but these two means that it is busy.
#[derive(Clone, Debug, Encode, Decode)]
pub struct StatusFile {
    pub path: String,
    pub key: String,
    pub idle: String,
    pub in_dialog: String,
}
