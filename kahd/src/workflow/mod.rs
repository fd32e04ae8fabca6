//! The task state machine, designs, and what each party is told to do next. No I/O: time, ids, hashes and the state
//! of the tree are arguments.

mod decide;
mod design;
mod distrust;
mod documents;
mod evidence;
mod gates;
mod next_action;
mod prevention;
mod roles;
mod table;
mod task;
mod validation;
mod view;

#[cfg(test)]
mod tests;

pub use decide::{Decision, Facts, TreeFacts, create, decide};
pub use design::{cited_by, glob_set, make_paths_relative};
pub use distrust::distrust;
pub use gates::admit_verify;
pub use prevention::edit_denial;
pub use roles::Role;
pub use table::{Needs, admit};
pub use task::{Artifact, Implementation, Task, task_folder};
pub use view::{Handover, call_off, detail, handover, view};
