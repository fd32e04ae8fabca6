//! What goes into a slot, and what comes out. A session is named by the number of its connection.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use kah_proto::process::Process;
use kah_proto::{
    Agent, HookReport, Party, Policy, Purpose, Refusal, Route, SessionMemory, WakeFailure,
    WakeTargets,
};

use super::{Given, Session};
use crate::workflow::{CallOff, FilesSeen, Task};

/// One moment by both clocks. `wall` is shown to the user, and decides only when a usage limit has ended.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    pub instant: Instant,
    pub wall: Timestamp,
}

#[derive(Clone, Debug)]
pub enum Event {
    // How things stand. The caller may repeat these at any time.
    Task(Option<Arc<Task>>),
    Inboxes(Vec<(Agent, Inbox)>),
    Policy(Box<Policy>),
    Rejoining(Vec<Agent>),
    /// Of the task as it is now.
    Looked(Box<FilesSeen>),

    // What a session did.
    Joined(Box<Session>),
    Left(u64),
    /// Its shim has learned more about it.
    Described {
        connection: u64,
        targets: Box<WakeTargets>,
        subagent: bool,
    },
    /// This window has gone to another slot, and left its earlier conversations behind.
    WindowMoved(Process),
    /// It sends or reads messages, which makes it the holder, unless the holder is at work on the task.
    Acted(u64),
    ReadTask(u64),
    ReadMessages(u64),
    /// A tool's result or a hook has passed this on to its model.
    WasGiven(u64, Given),
    /// Its client's status file says that its turn has ended, which no hook has reported.
    FoundIdle(u64),
    /// Its client cancelled a call that may have been handed messages.
    GaveBack(u64),
    Hook {
        connection: u64,
        report: HookReport,
    },

    // What has been stored, refused or tried.
    Spoke {
        sender: Party,
        to_user: bool,
    },
    /// It follows the [`Event::Task`] that has the step in it. `by` is the session that took the step, if one did.
    Stepped {
        by: Option<u64>,
    },
    CalledOff(CallOff),
    StepRefused {
        actor: Party,
        refusal: Refusal,
    },
    /// See [`Slot::is_look_outdated`](super::Slot::is_look_outdated).
    LookWanted,
    /// The user has looked at the conversation.
    UserRead,
    /// The user ran `kahctl wake`.
    WakeNow(Vec<Agent>),
    WakeTried {
        wake_up: WakeUp,
        result: Result<Woken, WakeFailure>,
    },
}

/// How an agent's messages stand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inbox {
    pub unread: usize,
    /// One of them has not been handed to a call.
    pub has_available: bool,
    /// The same for one that is no hand-over.
    pub has_unread_speech: bool,
    /// A call of the agent's waits for the next message.
    pub is_waiting: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Try it, and report with [`Event::WakeTried`].
    Wake(WakeUp),
    /// Compare the task's files with their records, and report with [`Event::Looked`].
    Look,
    /// Stop waiting for this session's background reply.
    DropReply(u64),
    /// Show this to the user.
    Tell(String),
    /// Give this to the session's shim to keep.
    Remember {
        connection: u64,
        memory: SessionMemory,
    },
}

/// One try at waking a session.
#[derive(Clone, Debug, PartialEq)]
pub struct WakeUp {
    /// Tells this try from any other in the slot.
    pub number: u64,
    pub agent: Agent,
    pub connection: u64,
    pub purpose: Purpose,
    /// Before any route, ask the shim to answer the messages in the background.
    pub reply_first: bool,
    /// To be tried in this order, each with its name for the user.
    pub routes: Vec<(Route, String)>,
}

/// How a try succeeded.
#[derive(Clone, Debug, PartialEq)]
pub enum Woken {
    /// The route of this name took the text. Only the agent's next call shows that it arrived.
    ByRoute(String),
    Replied,
}
