//! The design that was refused last, which the designer's next call builds on. It goes with the task's mark.

use kah_proto::{Agent, Criterion, Draft, RepositoryFact, Result, SectionEdit};
use serde::{Deserialize, Serialize};

use super::tasks::active_folder;
use super::{Store, damaged, format};
use crate::workflow::KeptDraft;

#[derive(Serialize, Deserialize)]
struct StoredDraft {
    author: Agent,
    since: usize,
    requirements: Option<String>,
    architecture: Option<String>,
    implementation_plan: Option<String>,
    test_plan: Option<String>,
    risks: Option<String>,
    acceptance_criteria: Option<Vec<Criterion>>,
    repository_facts: Option<Vec<RepositoryFact>>,
    planned_files: Option<Vec<String>>,
    edits: Option<Vec<SectionEdit>>,
}

impl StoredDraft {
    fn of(kept: KeptDraft) -> Self {
        let draft = kept.draft;
        Self {
            author: kept.author,
            since: kept.since,
            requirements: draft.requirements,
            architecture: draft.architecture,
            implementation_plan: draft.implementation_plan,
            test_plan: draft.test_plan,
            risks: draft.risks,
            acceptance_criteria: draft.acceptance_criteria,
            repository_facts: draft.repository_facts,
            planned_files: draft.planned_files,
            edits: draft.edits,
        }
    }

    fn into_kept(self) -> KeptDraft {
        KeptDraft {
            author: self.author,
            since: self.since,
            draft: Draft {
                requirements: self.requirements,
                architecture: self.architecture,
                implementation_plan: self.implementation_plan,
                test_plan: self.test_plan,
                risks: self.risks,
                acceptance_criteria: self.acceptance_criteria,
                repository_facts: self.repository_facts,
                planned_files: self.planned_files,
                edits: self.edits,
                faults: Vec::new(),
            },
        }
    }
}

fn draft_file(task: &str) -> String {
    format!("{}/refused-design.json", active_folder(task))
}

/// It names the task, so that one task's draft cannot pass for another's.
fn seal_purpose(task: &str) -> String {
    format!("refused design of {task}")
}

impl Store {
    /// The draft is sealed, because it will be submitted in its author's name.
    pub fn keep_draft(&self, task: &str, kept: KeptDraft) -> Result<()> {
        // The refusal names the damage. If the write below fails, that must not refuse the next call too.
        if self.kept_draft(task).is_err() {
            self.discard_draft(task);
        }
        let json = format::DRAFT.stamped(&StoredDraft::of(kept));
        let text = self.secret.sealed(&seal_purpose(task), json);
        self.write(&draft_file(task), text.as_bytes())
    }

    pub fn kept_draft(&self, task: &str) -> Result<Option<KeptDraft>> {
        let path = draft_file(task);
        let Some(json) = self.read_json(&path, format::DRAFT)? else {
            return Ok(None);
        };
        if !self.secret.verifies(&seal_purpose(task), &json) {
            return Err(damaged(&path, "its seal fails"));
        }
        let stored: StoredDraft =
            serde_json::from_value(json).map_err(|error| damaged(&path, error))?;
        Ok(Some(stored.into_kept()))
    }

    pub fn discard_draft(&self, task: &str) {
        self.discard(&draft_file(task));
    }
}
