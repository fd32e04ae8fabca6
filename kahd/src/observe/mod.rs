//! Finding out what the workflow wants to know of the tree, with a task's records. It changes no task.
//!
//! All of this blocks, so it runs off the project's thread.

mod changes;
mod records;
mod runs;
mod undo;
mod undo_work;

use std::sync::Arc;

use kah_proto::{ArtifactKind, Result, SomePaths, WorkSoFar};

pub use runs::{OpenRun, RunEnding};

use crate::store::Store;
use crate::tree::{Snapshot, Workspace};
use crate::workflow::{RecordRules, Task, TreeFacts};

/// Looks at one working tree for one task, as that is before a step.
pub struct Observer {
    store: Arc<Store>,
    workspace: Workspace,
    task: Arc<Task>,
    /// The newest record that has been loaded or taken.
    loaded: Option<LoadedRecord>,
}

/// A record in memory. Loading one costs about as much as a scan, so it is kept from one step to the next.
#[derive(Clone)]
pub struct LoadedRecord {
    id: String,
    pub snapshot: Arc<Snapshot>,
}

impl Observer {
    pub fn new(
        store: Arc<Store>,
        workspace: Workspace,
        task: Arc<Task>,
        loaded: Option<LoadedRecord>,
    ) -> Self {
        Self {
            store,
            workspace,
            task,
            loaded,
        }
    }

    pub fn into_loaded_record(self) -> Option<LoadedRecord> {
        self.loaded
    }

    /// With `rules`, an unchanged tree is recorded anew.
    pub fn compare(&mut self, rules: Option<&RecordRules>) -> Result<TreeFacts> {
        let look = self.look(rules)?;
        let mut facts = TreeFacts {
            changes: self.for_people(&look.changes)?,
            ..TreeFacts::default()
        };
        if !facts.changes.is_empty() {
            facts.git_activity = self.git_activity(&look)?;
        } else if let Some(rules) = rules {
            facts.new_record = Some(self.take_record(look.into_present_tree(), rules)?);
        }
        Ok(facts)
    }

    pub fn accept(&mut self, rules: &RecordRules) -> Result<TreeFacts> {
        let Ok(look) = self.look(Some(rules)) else {
            let mut facts = self.record_present_tree(rules)?;
            facts.record_lost = true;
            return Ok(facts);
        };
        Ok(TreeFacts {
            changes: self.for_people(&look.changes)?,
            new_record: Some(self.take_record(look.into_present_tree(), rules)?),
            ..TreeFacts::default()
        })
    }

    pub fn record_present_tree(&mut self, rules: &RecordRules) -> Result<TreeFacts> {
        let tree = self.present_tree(rules)?;
        Ok(TreeFacts {
            new_record: Some(self.take_record(tree, rules)?),
            ..TreeFacts::default()
        })
    }

    pub fn list_work(&mut self) -> Result<TreeFacts> {
        let baseline = self.baseline()?;
        let now = self.present_tree(&RecordRules::of(&self.task))?;
        let files = self.code_changes(&baseline, &now, false)?.files;
        Ok(TreeFacts {
            work_so_far: Some(WorkSoFar {
                changed: SomePaths::of(files.iter().map(|file| &file.path)),
                tree_hash: now.content_hash(),
            }),
            ..TreeFacts::default()
        })
    }

    /// The design sections whose files no longer have their recorded hash.
    pub fn edited_sections(&self) -> Vec<ArtifactKind> {
        let mut edited = Vec::new();
        for artifact in self.task.design_artifacts() {
            let (_, is_intact) = self.store.artifact(&self.task.id, artifact);
            if !is_intact {
                edited.push(artifact.kind);
            }
        }
        edited
    }
}
