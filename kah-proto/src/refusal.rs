use std::fmt::{self, Display};

use bincode::{Decode, Encode};
use serde::Serialize;

use crate::{Change, Party, naming_task};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

named_enum! {
    /// The stable part of a refusal.
    Code {
        InvalidInput = "invalid_input",
        TooLarge = "too_large",
        NotInitialised = "not_initialised",
        WorkflowOff = "workflow_off",
        NoTask = "no_task",
        TaskActive = "task_active",
        WrongState = "wrong_state",
        WrongRole = "wrong_role",
        WrongModel = "wrong_model",
        StaleDesign = "stale_design",
        /// The user has added to the brief, and the refusal says what. The same step may then be repeated.
        UnreadNote = "unread_note",
        TreeChanged = "tree_changed",
        ArtifactChanged = "artifact_changed",
        EvidenceMissing = "evidence_missing",
        UserOnly = "user_only",
        StoreDamaged = "store_damaged",
        Io = "io_error",
        DaemonUnavailable = "daemon_unavailable",
        VersionMismatch = "version_mismatch",
        Unreachable = "agent_unreachable",
        Declined = "declined",
        CheckFailed = "check_failed",
        /// The run of the checks rewrote files. `kahctl` answers this by running them once more.
        RepeatNeeded = "repeat_needed",
    }
}

/// Why something was not done, and what to do next. A refused request has changed nothing.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    pub hint: String,
    #[serde(flatten)]
    pub changed: Option<Box<ChangedPaths>>,
}

/// The paths behind a `tree_changed` refusal.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct ChangedPaths {
    pub paths: Vec<Change>,
    pub path_count: usize,
    /// A file with the whole list, where `paths` had to be cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub all_paths: Option<String>,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            hint: hint.into(),
            changed: None,
        }
    }

    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Code::InvalidInput, message, hint)
    }

    /// Puts the task's id into the commands that the hint suggests.
    pub fn for_task(self, id: &str, reader: Party) -> Self {
        let hint = naming_task(&self.hint, id, reader);
        Self { hint, ..self }
    }

    pub fn with_paths(self, paths: Vec<Change>) -> Self {
        Self {
            changed: Some(Box::new(ChangedPaths {
                path_count: paths.len(),
                paths,
                all_paths: None,
            })),
            ..self
        }
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Turns a failed file operation into a refusal that says what was being done.
pub trait IoContext<T> {
    fn cannot(self, what: impl Display) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn cannot(self, what: impl Display) -> Result<T> {
        self.map_err(|error| {
            let hint = "Check that the path exists, its permissions and the free disk space, then try again.";
            Refusal::new(Code::Io, format!("Cannot {what}: {error}."), hint)
        })
    }
}
