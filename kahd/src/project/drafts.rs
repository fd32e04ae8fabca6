//! Keeping a refused design, and building the designer's next call on it.

use kah_proto::{Action, Party, Refusal, Result};

use super::Project;
use crate::workflow::{self, Artifact, KeptDraft, Task};

impl Project {
    /// If `action` submits a design, fills in what that leaves out, and returns what to keep if it is refused.
    pub(super) fn complete_draft(
        &self,
        action: &mut Action,
        task: &Task,
        actor: Party,
    ) -> Result<Option<KeptDraft>> {
        let (Action::SubmitDesign(draft), Some(author)) = (action, actor.agent()) else {
            return Ok(None);
        };
        workflow::check_number_of_edits(draft)?;
        let kept = self.store.kept_draft(&task.id);
        let read = |section: &Artifact| self.store.intact_artifact(&task.id, section);
        let submission = workflow::submission(task, author, std::mem::take(draft), kept, read);
        **draft = submission.draft;
        Ok(Some(submission.to_keep))
    }

    /// Keeps `draft` if this kind of refusal does that, and says so in the hint.
    pub(super) fn keep_draft(&self, task: &Task, draft: Option<KeptDraft>, refusal: &mut Refusal) {
        let (Some(draft), Some(hint)) = (draft, workflow::hint_for_kept_draft(refusal)) else {
            return;
        };
        refusal.hint += &match self.store.keep_draft(&task.id, draft) {
            Ok(()) => format!(" {hint}"),
            Err(failure) => format!(" This call is not kept, so give all of it again. {failure}"),
        };
    }
}
