//! The rules of a task. No I/O: time, ids, hashes and the state of the tree are arguments.
//!
//! A step is taken in this order:
//!
//! 1. [`plan`] refuses all that can be refused without the tree, and says what to observe.
//! 2. The caller makes that [`Observation`], once.
//! 3. [`decide`] refuses what the tree forbids, or returns the next task.
//! 4. The caller stores the [`Decision`], and tells the agents with [`handover`] and [`call_off`].

mod decide;
mod design;
mod design_files;
mod distrust;
mod documents;
mod drafts;
mod evidence;
mod facts;
mod file_kinds;
mod flags;
mod gates;
mod handover;
mod history;
mod implementation;
mod negation;
mod next_action;
mod next_task;
mod not_passed;
mod notes;
mod observation;
mod offers;
mod own_work;
mod plan;
mod prevention;
pub mod runs;
mod script;
mod situation;
mod stage;
mod table;
mod task;
mod undoing;
mod validation;
mod view;

#[cfg(test)]
pub mod tests;

pub use decide::{decide, with_first_record};
pub use design::{cited_by, make_paths_relative};
pub use design_files::{design_diff_file, design_file, design_texts};
pub use distrust::{distrust, finished};
pub use drafts::{KeptDraft, check_number_of_edits, hint_for_kept_draft, submission};
pub use evidence::notice_of_run;
pub use facts::{Facts, NewRecord, RunEffects, TreeFacts};
pub use gates::{may_begin_run, model_may_act, tree_may_be_checked};
pub use handover::{CallOff, Handover, call_off, handover};
pub use history::{Artifact, Event, task_folder};
pub use implementation::Implementation;
pub use next_action::{Reader, Told, next_action, unread_notes, written_by_step};
pub use next_task::Decision;
pub use observation::{Observation, RecordRules, TreeUse};
pub use offers::{FilesSeen, offers, refusal_of, situation_with};
pub use plan::{Plan, create, plan};
pub use prevention::edit_denial;
pub use script::{checks_script, script_file};
pub use situation::{situation, ways_past};
pub use stage::{Approval, Evidence, Findings, Stage, StageData, Work};
pub use task::{Design, Task, Turn};
pub use undoing::{work_is_its_own, work_is_undone};
pub use view::{detail, user_view, view};
