//! What the rules need to know of the world. The caller finds it out.

use jiff::Timestamp;
use kah_proto::process::Process;
use kah_proto::{ArtifactKind, Change, Policy, Seen, WorkSoFar};

use super::Implementation;

/// What is known before the tree is observed.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub now: Timestamp,
    /// The id of the call.
    pub request: String,
    /// The caller's model, if its client has said.
    pub model: Option<String>,
    /// The caller's process.
    pub process: Option<Process>,
    pub seen: Seen,
    /// How many events the task had when its validator last read it.
    pub validator_has_read: usize,
    /// What the user has added to the brief, and the calling session has not been given.
    pub unread_notes: Option<String>,
    /// The project's present policy, for `create` and `resume`.
    pub policy: Policy,
    /// Design sections whose files no longer have their recorded hash.
    pub edited: Vec<ArtifactKind>,
    /// Citations in a new design that name no file or line of the project.
    pub false_citations: Vec<String>,
}

/// What an [`Observation`](super::Observation) found.
#[derive(Clone, Debug, Default)]
pub struct TreeFacts {
    /// How the tree differs from the task's record. After a run of the checks, only the files that kept changing.
    pub changes: Vec<Change>,
    /// The record is gone, so anything may have changed.
    pub record_lost: bool,
    /// A record of the present tree, where the step needs one.
    pub new_record: Option<NewRecord>,
    pub run: RunEffects,
    /// Where it was asked for, and the baseline is not lost.
    pub work_so_far: Option<WorkSoFar>,
    /// Why undoing every change would undo Git's work too, such as a pull.
    pub git_activity: Option<String>,
    /// Where what was undone is kept, relative to `KAH_HOME`.
    pub safety_copy: Option<String>,
    /// Another slot that is implementing in the same tree.
    pub implementing_slot: Option<String>,
}

impl TreeFacts {
    pub fn changed_paths(&self) -> impl ExactSizeIterator<Item = &String> {
        self.changes.iter().map(|change| &change.path)
    }
}

#[derive(Clone, Debug, Default)]
pub struct NewRecord {
    pub id: String,
    /// The hash of its content.
    pub tree_hash: String,
    /// How it differs from the baseline, once there is work to judge.
    pub implementation: Option<Implementation>,
}

/// The paths that a run of the checks wrote.
#[derive(Clone, Debug, Default)]
pub struct RunEffects {
    pub created: Vec<String>,
    /// Changed or deleted.
    pub rewritten: Vec<String>,
    pub outputs: Vec<String>,
    pub was_repeated: bool,
}
