//! After the greetings a client sends one [`Opening`], then [`Call`]s; the daemon sends [`FromDaemon`] frames.

use bincode::{Decode, Encode};
use serde::Serialize;

use crate::*;

/// Says once, for a whole connection, who is calling and about which project.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Opening {
    /// The canonical path of the project, or `None` for requests about the daemon.
    pub project: Option<String>,
    /// Random, and kept across reconnects. With a call's number it makes the request id.
    pub origin: u64,
    pub marks: Marks,
    /// Of all the clients that the caller knows.
    pub client_files: crate::client_files::ClientFiles,
}

/// A request, with the number that its reply will carry.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Call {
    pub number: u64,
    pub request: Request,
}

#[derive(Clone, Debug, Encode, Decode)]
pub enum Request {
    DaemonInfo,
    Projects,
    Init(Init),
    /// Takes back what keeps `git clean` out of `.bridge/`, until the next `Init`.
    Deinit {
        /// Another project still needs the line in Git's `info/exclude`.
        shares_exclude_file: bool,
    },

    Join(Box<Join>),
    JoinSlot {
        slot: String,
    },
    Health,
    Send {
        /// `None` for the one other agent of the slot.
        to: Option<Party>,
        text: String,
        attachments: Vec<String>,
        /// With attachments: the global ignore file, as Git finds it in the caller's environment.
        ignore_file: Option<String>,
    },
    Receive {
        max_messages: u32,
        wait_ms: u64,
    },
    /// Ends the wait of that call, or takes back what it was handed. Not answered.
    CancelWait {
        number: u64,
    },
    /// Answered only for `DeliveryOutcome::Returned`, which must not be said twice.
    Settle(Receipt, DeliveryOutcome),
    /// The shim has learned more about its session. Not answered.
    Describe {
        targets: Box<WakeTargets>,
        subagent: bool,
    },
    /// What came of a [`FromDaemon::Wake`] or [`FromDaemon::AskForReply`], with any reply to the latter. Not answered.
    Woke {
        number: u32,
        result: Result<Option<String>, WakeFailure>,
    },
    Hook(HookReport),
    Status {
        slot: Option<String>,
        all: bool,
        /// Do not compare the tree with its record, but go by the last comparison.
        is_quick: bool,
    },
    Wake {
        slot: Option<String>,
        agent: Option<Agent>,
    },
    /// Refused unless the caller is the user; with `during_task`, only while a task is active.
    RequireUser {
        command: String,
        during_task: bool,
    },
    Reset,

    UserSend {
        slot: Option<String>,
        /// `None` for every agent of the slot.
        to: Option<Agent>,
        text: String,
    },
    History {
        slot: Option<String>,
        start: HistoryStart,
    },
    /// Answered once the project's revision is another than `seen`.
    Watch {
        seen: Option<u64>,
    },

    /// Names the global ignore file, as Git finds it in the user's environment. The daemon's may be another.
    UseIgnoreFile(String),
    CreateTask(NewTask),
    ListTasks,
    Task(Selector),
    TaskDetail(Selector),
    Artifact {
        task: Selector,
        kind: ArtifactKind,
        version: Option<u32>,
    },
    /// How the tree differs from the task's record. The next `TaskDetail` takes this into account.
    TreeChanges(Selector),
    /// The files that the implementation has changed, and with `diffs` how.
    CodeChanges {
        task: Selector,
        diffs: bool,
    },
    /// Notes the tree before a run of the checks, whose results come as [`Action::Verify`].
    BeginVerify(Selector),
    Policy,
    Step(Step),
}

#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Init {
    pub workflow: bool,
    pub designer_model: Option<String>,
    pub slot: Option<String>,
    /// For a new worktree: the policy of the project that it comes from.
    pub inherit: Option<Policy>,
    pub dry_run: bool,
}

named_enum! {
    Outcome { Created = "created", Adopted = "adopted", Updated = "updated", Removed = "removed", Unchanged = "unchanged" }
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct Initialised {
    pub outcome: Outcome,
    pub policy: Policy,
    /// Where files went that this version does not serve.
    pub set_aside: Option<String>,
}

#[derive(Clone, Debug, Encode, Decode)]
pub enum FromDaemon {
    Reply {
        number: u64,
        result: Box<Result<Reply>>,
    },
    /// The daemon was told to stop, so its clients should not start it again unasked.
    Stopping,
    /// For a shim: have your client's model answer these.
    AskForReply {
        number: u32,
        messages: Box<ToAnswer>,
    },
    /// For a shim: keep this, and give it back when you join again.
    Remember(Box<SessionMemory>),
    /// For a shim: you are in this slot now. Name it when you join again.
    MovedTo(String),
    /// For a shim: wake your client by its own route.
    Wake {
        number: u32,
        text: String,
        thread: Option<String>,
    },
}

macro_rules! replies {
    ($($variant:ident($payload:ty)),+ $(,)?) => {
        #[derive(Clone, Debug, Encode, Decode)]
        pub enum Reply {
            $($variant($payload)),+
        }

        $(impl From<$payload> for Reply {
            fn from(payload: $payload) -> Self {
                Self::$variant(payload)
            }
        }

        impl FromReply for $payload {
            fn from_reply(reply: Reply) -> Result<Self> {
                match reply {
                    Reply::$variant(payload) => Ok(payload),
                    _ => Err(Refusal::new(
                        Code::VersionMismatch,
                        "The daemon's reply is of another kind than expected.",
                        "Run `kahctl daemon restart`.",
                    )),
                }
            }
        })+
    };
}

pub trait FromReply: Sized {
    fn from_reply(reply: Reply) -> Result<Self>;
}

replies! {
    Done(()),
    Revision(u64),
    Projects(Vec<String>),
    DaemonInfo(DaemonInfo),
    Initialised(Initialised),
    Health(Health),
    Sent(Sent),
    Delivery(Delivery),
    History(HistoryPage),
    Task(TaskReply),
    Tasks(TaskList),
    TaskDetail(Box<TaskDetail>),
    Artifact(ArtifactText),
    Changes(Vec<Change>),
    CodeChanges(CodeChanges),
    CheckPlan(CheckPlan),
    Restoration(Box<Restoration>),
    Policy(Policy),
    Hook(HookReply),
    Status(Vec<SlotStatus>),
    Waking(Waking),
}
