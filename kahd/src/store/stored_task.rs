//! The layout of `task.json`. A change here is a change of format, which a change to [`Task`] need not be.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kah_proto::process::Process;
use kah_proto::{
    ArtifactKind, Cast, Criterion, EventKind, Flag, Judgement, Party, Policy, RepositoryFact, Run,
    SomePaths, State, TaskType,
};
use serde::{Deserialize, Serialize};

use crate::workflow::{
    Approval, Artifact, Design, Event, Evidence, Findings, Implementation, Stage, StageData, Task,
    Work,
};

#[derive(Serialize, Deserialize)]
pub struct StoredTask {
    id: String,
    title: String,
    #[serde(rename = "type")]
    kind: TaskType,
    slot: String,
    state: State,
    paused: bool,
    roles: Cast,
    policy: Policy,
    design: Option<StoredDesign>,
    approval: Option<StoredApproval>,
    review_rounds: u32,
    validation_rounds: u32,
    record: String,
    tree_hash: String,
    baseline: Option<String>,
    ignore: Vec<String>,
    outputs: Vec<String>,
    implementation: Option<StoredImplementation>,
    checking_before: Option<Process>,
    before: Option<Run>,
    evidence: Option<StoredEvidence>,
    judgements: Vec<Judgement>,
    verdict_is_stale: bool,
    reread_after: Option<usize>,
    events: Vec<StoredEvent>,
}

#[derive(Serialize, Deserialize)]
struct StoredDesign {
    version: u32,
    hash: String,
    criteria: Vec<Criterion>,
    facts: Vec<RepositoryFact>,
    planned_files: Vec<String>,
}

/// It names what was approved, and counts only for that.
#[derive(Serialize, Deserialize)]
struct StoredApproval {
    task: String,
    design_version: u32,
    design_hash: String,
    time: Timestamp,
    overruled_review: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredImplementation {
    version: usize,
    sha256: BTreeMap<String, String>,
    paths_sha256: String,
    files: SomePaths,
    unplanned: SomePaths,
    by_checks: SomePaths,
    flags: Vec<Flag>,
}

#[derive(Serialize, Deserialize)]
struct StoredEvidence {
    caller: Party,
    tree_hash: String,
    changed: Vec<String>,
    #[serde(flatten)]
    run: Run,
}

#[derive(Serialize, Deserialize)]
struct StoredEvent {
    time: Timestamp,
    actor: Party,
    #[serde(flatten)]
    kind: EventKind,
    from: Option<State>,
    to: State,
    design_version: u32,
    artifacts: Vec<StoredArtifact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    request: String,
}

#[derive(Serialize, Deserialize)]
struct StoredArtifact {
    kind: ArtifactKind,
    version: u32,
    sha256: String,
}

impl StoredTask {
    pub fn of(task: Task) -> Self {
        let approval = task.stage.work().map(|work| StoredApproval {
            task: task.id.clone(),
            design_version: task.design_version(),
            design_hash: task.design_hash().unwrap_or_default().into(),
            time: work.approval.time,
            overruled_review: work.approval.overruled_review,
        });
        Self {
            state: task.state(),
            approval,
            checking_before: task.checking_before(),
            evidence: task.evidence().cloned().map(Into::into),
            judgements: task.stage.judgements().to_vec(),
            verdict_is_stale: task.stage.findings() == Some(&Findings::Stale),
            id: task.id,
            title: task.title,
            kind: task.kind,
            slot: task.slot,
            paused: task.paused,
            roles: task.cast,
            policy: task.policy,
            design: task.design.map(Into::into),
            review_rounds: task.review_rounds,
            validation_rounds: task.validation_rounds,
            record: task.record,
            tree_hash: task.tree_hash,
            baseline: task.baseline,
            ignore: task.ignore,
            outputs: task.outputs,
            implementation: task.implementation.map(Into::into),
            before: task.before,
            reread_after: task.reread_after,
            events: task.events.into_iter().map(Into::into).collect(),
        }
    }

    /// Without a good seal, no approval, evidence or verdict is read.
    pub fn into_task(mut self, is_sealed: bool) -> Task {
        let mut data = StageData::default();
        if is_sealed {
            data.work = self.take_work();
            data.checking_before = self.checking_before;
            data.findings = self.take_findings();
        }
        Task {
            id: self.id,
            title: self.title,
            kind: self.kind,
            slot: self.slot,
            stage: Stage::new(self.state, data),
            paused: self.paused,
            cast: self.roles,
            policy: self.policy,
            design: self.design.map(Into::into),
            review_rounds: self.review_rounds,
            validation_rounds: self.validation_rounds,
            record: self.record,
            tree_hash: self.tree_hash,
            baseline: self.baseline,
            ignore: self.ignore,
            outputs: self.outputs,
            implementation: self.implementation.map(Into::into),
            before: self.before,
            reread_after: self.reread_after,
            events: self.events.into_iter().map(Into::into).collect(),
            unverified: false,
        }
    }

    fn take_work(&mut self) -> Option<Work> {
        let approval = self.approval.take()?;
        let design = self.design.as_ref()?;
        let is_of_this_design = approval.task == self.id
            && approval.design_version == design.version
            && approval.design_hash == design.hash;
        is_of_this_design.then(|| Work {
            approval: Approval {
                time: approval.time,
                overruled_review: approval.overruled_review,
            },
            evidence: self.evidence.take().map(Into::into),
        })
    }

    fn take_findings(&mut self) -> Option<Findings> {
        if self.verdict_is_stale {
            Some(Findings::Stale)
        } else if self.judgements.is_empty() {
            None
        } else {
            Some(Findings::Current(std::mem::take(&mut self.judgements)))
        }
    }
}

/// Converts both ways between two structs with the same fields. A field that one of them gains does not compile until
/// someone has decided whether the format changes with it.
macro_rules! same_fields {
    ($stored:ident, $live:ident: $($field:ident),+ $(; each of $list:ident)?) => {
        same_fields!(from $stored to $live: $($field),+ $(; $list)?);
        same_fields!(from $live to $stored: $($field),+ $(; $list)?);
    };
    (from $from:ident to $to:ident: $($field:ident),+ $(; $list:ident)?) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self {
                    $($field: value.$field,)+
                    $($list: value.$list.into_iter().map(Into::into).collect(),)?
                }
            }
        }
    };
}

same_fields!(StoredDesign, Design: version, hash, criteria, facts, planned_files);
same_fields!(StoredEvidence, Evidence: caller, tree_hash, changed, run);
same_fields!(StoredArtifact, Artifact: kind, version, sha256);
same_fields!(StoredImplementation, Implementation:
    version, sha256, paths_sha256, files, unplanned, by_checks, flags);
same_fields!(StoredEvent, Event:
    time, actor, kind, from, to, design_version, model, note, request; each of artifacts);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workflow::tests::fixtures::{TO_APPROVAL, after, new_task};

    const LIFE: &str =
        "approve-checking checked start implementer=eve report verify fail report fail override";

    #[test]
    fn a_task_comes_back_from_its_file_in_every_stage_but_without_a_seal_has_no_approval() {
        let mut task = after(new_task(), TO_APPROVAL);
        for step in LIFE.split(' ') {
            task = after(task, step);
            let text = serde_json::to_string(&StoredTask::of(task.clone())).unwrap();
            let read = |text: &str, is_sealed| {
                let stored: StoredTask = serde_json::from_str(text).unwrap();
                stored.into_task(is_sealed)
            };
            assert_eq!(read(&text, true), task, "{step}");
            assert_eq!(read(&text, false).stage.work(), None, "{step}");

            let of_another_task = text.replace("{\"task\":\"task_0", "{\"task\":\"task_1");
            assert_eq!(read(&of_another_task, true).stage.work(), None, "{step}");
        }
    }

    /// The small types in the file are shared with the wire, so a change to one of them shows here.
    #[test]
    fn the_layout_is_that_of_this_format() {
        let detours = "pause resume restore set-aside approve design-change design edit skip send-back ask answer note design skip";
        let task = after(new_task(), &format!("{TO_APPROVAL} {detours} {LIFE}"));
        let found = serde_json::json!(StoredTask::of(task));
        let pinned: serde_json::Value =
            serde_json::from_str(include_str!("stored_task.json")).unwrap();
        assert!(found == pinned, "task.json is now:\n{found:#}");
    }
}
