//! The task state machine, designs, and what each party is told to do next. No I/O: time, ids, hashes and the state
//! of the tree are arguments.

mod decide;
mod design;
mod distrust;
mod documents;
mod evidence;
mod facts;
mod file_kinds;
mod flags;
mod gates;
mod implementation;
mod negation;
mod next_action;
mod prevention;
mod roles;
pub mod runs;
mod script;
mod table;
mod task;
mod validation;
mod view;

#[cfg(test)]
mod tests;

pub use decide::{Decision, SAFETY_COPY, create, decide};
pub use design::{cited_by, make_paths_relative};
pub use distrust::{distrust, finished};
pub use evidence::{is_finished, notice_of_run};
pub use facts::{Facts, NewRecord, RunEffects, TreeFacts};
pub use gates::admit_verify;
pub use implementation::Implementation;
pub use prevention::edit_denial;
pub use roles::Role;
pub use script::{checks_script, script_file};
pub use table::{Needs, admit};
pub use task::{Artifact, Task, task_folder};
pub use view::{Handover, call_off, detail, handover, view};
