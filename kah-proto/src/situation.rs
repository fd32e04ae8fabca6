//! The daemon's one answer to "what now?". Every view shows it, and none works it out again.

use bincode::{Decode, Encode};
use serde::Serialize;

use crate::{Action, Code, Party, Question};

/// Who must act on a task, why, and what the user can do.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct Situation {
    /// It is the user also where an agent has the turn and cannot go on. `None` once the task is finished.
    pub who: Option<Party>,
    pub cause: Cause,
    /// One sentence that holds nothing which an agent wrote, so that it can go into a notification.
    pub headline: String,
    /// The headline, then the details and the ways on.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// The likeliest of the choices that move the task towards its end, be it open or blocked.
    pub forward: Option<Choice>,
    /// The likeliest first.
    pub choices: Vec<Offer>,
}

impl Situation {
    pub fn needs_user(&self) -> bool {
        self.who == Some(Party::User)
    }

    pub fn offer(&self, choice: Choice) -> Option<&Offer> {
        self.choices.iter().find(|offer| offer.choice == choice)
    }

    /// The command that the user most likely wants.
    pub fn next_command(&self) -> Option<&str> {
        let open = self.choices.iter().find(|offer| offer.blocked.is_none())?;
        Some(&open.command)
    }
}

named_enum! {
    Cause {
        // The task waits for the user.
        Approval = "approval",
        DesignRejected = "design_rejected",
        Completion = "completion",
        ValidationFailed = "validation_failed",
        Question = "question",
        Paused = "paused",

        // An agent has the turn, and cannot go on.
        Absent = "not_connected",
        Dialog = "dialog",
        Blocked = "blocked",
        UsageLimit = "usage_limit",
        Login = "login",
        RequestFailed = "request_failed",
        Stalled = "stalled",
        Silent = "silent",
        Unreachable = "unreachable",
        ExchangeCap = "exchange_cap",

        // Nothing is known to be wrong.
        Working = "working",
        BeingWoken = "being_woken",
        WakeUpHeld = "wake_up_held",
        /// It has been told of its turn, and no hook says whether it works.
        Informed = "informed",
        CheckingBefore = "checking_before",
        Finished = "finished",
    }
}

impl Cause {
    /// Whether the user is to decide on a design or on the work.
    pub fn is_decision(self) -> bool {
        matches!(
            self,
            Self::Approval | Self::DesignRejected | Self::Completion | Self::ValidationFailed
        )
    }
}

/// One thing that the user can do.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct Offer {
    pub choice: Choice,
    /// It names the task or the slot. A word in capitals stands for what the user fills in.
    pub command: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<Hindrance>,
}

/// Why a step was refused, or would be.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct Hindrance {
    pub code: Code,
    pub message: String,
}

named_enum! {
    Choice {
        Review = "review",
        Approve = "approve",
        Revise = "revise",
        Rework = "rework",
        Complete = "complete",
        Override = "override",
        Answer = "answer",
        Note = "note",
        Verify = "verify",
        AcceptChanges = "accept-changes",
        Restore = "restore",
        Edit = "edit",
        Assign = "assign",
        Pause = "pause",
        Resume = "resume",
        Cancel = "cancel",
        Export = "export",
        Watch = "watch",
        Wake = "wake",
        Up = "up",
    }
}

impl Choice {
    /// The step of a choice that needs nothing from the user but `text`: a reason, a note or an answer.
    pub fn action(self, text: String) -> Option<Action> {
        let optional = |text: String| (!text.is_empty()).then_some(text);
        Some(match self {
            Self::Approve => Action::Approve {
                accept_changes: false,
                check_before: false,
                note: optional(text),
            },
            Self::Revise | Self::Rework => Action::RequestChanges {
                reason: text,
                implementation: self == Self::Rework,
            },
            Self::Complete | Self::Override => Action::Complete {
                override_reason: (self == Self::Override).then_some(text),
            },
            Self::Answer => Action::Answer {
                text,
                in_window: false,
            },
            Self::Note => Action::Note { text },
            Self::AcceptChanges => Action::AcceptChanges {
                ignore: Vec::new(),
                outputs: Vec::new(),
            },
            Self::Pause => Action::Pause,
            Self::Resume => Action::Resume,
            Self::Cancel => Action::Cancel {
                reason: optional(text),
                restore: false,
            },
            _ => return None,
        })
    }
}

/// Puts the id into each `kahctl task` command that `text` suggests, so that it works from any slot.
pub fn naming_task(text: &str, id: &str, reader: Party) -> String {
    const START: &str = "`kahctl task ";
    let mut parts = text.split(START);
    let mut named = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = part.split_at(part.find([' ', '`']).unwrap_or(0));
        // An agent's `verify` finds its own slot, and the user may have allowed it as just these words.
        let is_agents_own = name == "verify" && reader != Party::User;
        let takes_no_id = matches!(name, "create" | "list" | "");
        named += START;
        named += name;
        if !is_agents_own && !takes_no_id && !rest.starts_with(" task_") {
            named += &format!(" {id}");
        }
        named += rest;
    }
    named
}
